import pytest

from llard import Recommender
from tests.knowledge.conftest import encoded, llm, no_account  # noqa: F401
from tests.shop import QUICK, shop


@pytest.fixture(scope="package")
def model():
    return Recommender(epochs=12, **QUICK).fit(shop()[0])
