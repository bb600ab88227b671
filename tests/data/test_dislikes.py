from llard.data.movielens import read_movielens
from llard.data.noise import DISLIKED, with_known_noise


def test_the_dislikes_are_the_ratings_of_two_or_less_and_the_dataset_shows_no_rating():
    dataset, is_disliked = with_known_noise(None, DISLIKED, 0, 0)
    user, item = dataset.train.to_numpy().T
    pairs = zip(dataset.users["id"].array[user], dataset.items["id"].array[item], strict=True)
    ratings = read_movielens()[0].set_index(["user", "item"])["rating"].loc[list(pairs)]
    assert ((ratings <= 2) == is_disliked).all()
    assert len(ratings) == 100_004
