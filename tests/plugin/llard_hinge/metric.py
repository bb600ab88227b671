def misses(lists):
    """How many places of each user's list are no hit."""
    return (~lists.hits).sum(axis=1)
