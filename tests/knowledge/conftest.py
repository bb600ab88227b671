import pytest

from llard.benchmarks.loopback import serving
from tests.knowledge.fakes import FakeLLM, topic_vectors


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    """No test may find the user's own server or key."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def encoded(monkeypatch):
    """Puts the topic encoder in the place of any local model, and lists the texts that it is given."""
    texts = []

    def encode(some):
        texts.extend(some)
        return topic_vectors(some)

    monkeypatch.setattr("llard.knowledge.encoder._load", lambda model: encode)
    return texts


@pytest.fixture
def llm():
    fake = FakeLLM()
    with serving(fake) as fake.url:
        yield fake
