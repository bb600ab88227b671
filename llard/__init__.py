"""Train a recommender on a noisy interaction log, and find the noise."""
