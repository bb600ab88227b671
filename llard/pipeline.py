"""The one path from a log to a model: split, knowledge, train, refit.

`fit` takes all the steps in memory, for `Recommender` and the commands. The workflow takes them a job at a time.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.knowledge import KnowledgeSettings, build_knowledge, build_relations, build_vectors
from llard.knowledge.published import has_vectors
from llard.models import Learner, Method, MethodSettings, Run, StagedLearner
from llard.progress import say
from llard.training import TrainedModel, choose_device, train
from llard.training.memory import require_memory
from llard.training.validation import STOPPING_CUTOFF, fit_with_validation

# With fewer held-out pairs Recall@20 is chance, and with fewer items it is near 1 from the start.
_LEAST_HELD_OUT, _LEAST_ITEMS = 50, 2 * STOPPING_CUTOFF
_SMALL_LOG_LEAST_EPOCHS = 10


def knowledge_needed(method: type[Method[Any]], settings: KnowledgeSettings) -> KnowledgeSettings:
    """Knowledge that the method would not read is not built, and so not paid for."""
    is_shown = method.shows_relations and settings.relation != "auto"
    sources = settings.preference, settings.relation
    return replace(
        settings,
        preference=settings.preference if method.uses_vectors else "none",
        relation=settings.relation if method.uses_relations or is_shown else "none",
        user_text=settings.user_text and (method.uses_user_vectors or "llm" in sources or "published" in sources),
    )


def knowledge_in(folder: Path, settings: KnowledgeSettings) -> KnowledgeSettings:
    """For an RLMRec folder that brings text vectors, `auto` means those. They are made of the users' text too."""
    is_given = settings.preference == "auto" and settings.user_text and has_vectors(folder)
    return replace(settings, preference="published") if is_given else settings


def is_rebuilt(source: str) -> bool:
    """Whether a refit builds such knowledge again, from training and validation pairs. Only the encoder's is free."""
    return source in ("auto", "encoder")


def select(
    run: Run, dataset: Dataset, knowledge: Knowledge, device: str = "auto", checkpoint: Path | None = None
) -> TrainedModel:
    """The strict protocol: train on the training pairs, and keep the epoch that is best on the validation pairs."""
    model = fit_with_validation(run, dataset, knowledge, device=device, checkpoint=checkpoint)
    if issubclass(run.kind, StagedLearner):
        say(f"The validation Recall@{STOPPING_CUTOFF} is {model.validation:.4f}. Nothing was learned from those pairs.")
    else:
        say(f"The best validation Recall@{STOPPING_CUTOFF} was {model.validation:.4f}, at epoch {model.epochs}.")
    return model


def refit(
    selected: TrainedModel, whole: Dataset, knowledge: Knowledge, device: str = "auto", checkpoint: Path | None = None
) -> TrainedModel:
    """The refit protocol: train afresh on all pairs, for as many epochs as were chosen."""
    say(f"Training on all {len(whole.train):,} interactions.")
    is_planned = issubclass(selected.run.kind, StagedLearner) and selected.stopped_by != "patience"
    epochs = None if is_planned else selected.epochs
    return train(selected.run, whole, knowledge, epochs=epochs, device=device, checkpoint=checkpoint)


def fit(
    run: Run,
    dataset: Dataset,
    sources: KnowledgeSettings,
    *,
    on_all_pairs: bool,
    epochs: int | None = None,
    published: Path | None = None,
    device: str = "auto",
    checkpoints: Path | None = None,
) -> tuple[TrainedModel, Dataset, Knowledge]:
    """The model, and the dataset and the knowledge that it was trained on.

    Args:
        sources: What `knowledge_needed` gives.
        on_all_pairs: Whether to refit. Pairs are then held out only if there are epochs to choose.
        epochs: Exactly so many in a refit, and otherwise the most.
        published: Where published knowledge lies.
        checkpoints: A folder, from which the same call resumes if it was killed.
    """
    method = run.kind

    def build(pairs: Dataset) -> Knowledge:
        require_memory(run, pairs, choose_device(device))  # Before any text is encoded or paid for.
        knowledge = build_knowledge(pairs, sources, published, user_vectors=method.uses_user_vectors)
        say("Knowledge: preference from {}, relation from {}.".format(*knowledge.sources))
        return knowledge

    def place(step: str) -> dict[str, Any]:
        return {"device": device, "checkpoint": checkpoints and checkpoints / f"{step}.safetensors"}

    if not on_all_pairs:
        if epochs and isinstance(run.settings, MethodSettings):
            run = replace(run, settings=replace(run.settings, max_epochs=epochs))
        return select(run, dataset, knowledge := build(dataset), **place("validated")), dataset, knowledge
    whole = dataset.merged()
    has_use = issubclass(method, Learner) and not issubclass(method, StagedLearner) and not epochs
    if not has_use or len(dataset.valid) < _LEAST_HELD_OUT or len(dataset.items) < _LEAST_ITEMS:
        if has_use:
            say("The log is too small to hold any of it out.")
            epochs = _epochs_for_small_log(run, len(whole.train))
        whole = replace(whole, train=whole.train.sort_values(["user", "item"], ignore_index=True))
        knowledge = build(whole)
        say(f"Training on all {len(whole.train):,} interactions.")
        return train(run, whole, knowledge, epochs=epochs, **place("final")), whole, knowledge
    say(f"Holding out {len(dataset.valid):,} interactions to choose the epochs.")
    first = build(dataset)
    selected = select(run, dataset, first, **place("validated"))
    # A refit needs none of the users' vectors, which are most of a ranker.
    selected = replace(selected, ranker=replace(selected.ranker, user_vectors=selected.ranker.user_vectors[:0].copy()))
    preference, relation = first.sources
    knowledge = Knowledge(
        build_vectors(whole, sources) if is_rebuilt(preference) and method.uses_user_vectors else first.vectors,
        build_relations(whole, sources) if is_rebuilt(relation) else first.relations,
    )
    return refit(selected, whole, knowledge, **place("final")), whole, knowledge


def _epochs_for_small_log(run: Run, pairs: int) -> int:
    assert issubclass(run.kind, Learner)
    enough = run.kind.least_patience_steps // -(-pairs // run.settings.batch_size)
    return min(max(enough, _SMALL_LOG_LEAST_EPOCHS), run.settings.max_epochs)
