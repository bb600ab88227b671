"""From a user's own log to a model that speaks in their ids: the Python API, on which the commands are built."""

from llard.recommender.api import Recommender
from llard.recommender.ids import UnknownIdWarning
from llard.recommender.options import DEFAULT_METHOD

__all__ = ["DEFAULT_METHOD", "Recommender", "UnknownIdWarning"]
