"""Preference knowledge (text vectors) and relation knowledge (edges to drop and add), from any source."""
