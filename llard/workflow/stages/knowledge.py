"""Where the source `auto` finds no text there is no knowledge, and the job's output is an empty file."""

from pathlib import Path

from llard.data.dataset import Dataset
from llard.data.knowledge import Relations, TextVectors
from llard.knowledge import KnowledgeSettings, build_relations, build_vectors, encoder
from llard.knowledge.shards import Shard
from llard.knowledge.vectors import own_user_texts
from llard.progress import say


def text_vectors(dataset: Path, settings: KnowledgeSettings, refit: bool, out: Path, folder: Path | None) -> None:
    _save(build_vectors(Dataset.load(dataset, merged=refit), settings, folder), out)


def relations(
    dataset: Path, settings: KnowledgeSettings, refit: bool, out: Path, folder: Path | None, name: str | None
) -> None:
    _save(build_relations(Dataset.load(dataset, merged=refit), settings, folder or name), out)


def encode_shard(dataset: Path, settings: KnowledgeSettings, shard: str) -> None:
    pairs = Dataset.load(dataset)
    encoder.encode_shard(
        settings.encoder, own_user_texts(pairs, settings) + pairs.items["text"].tolist(), Shard.named(shard)
    )


def _save(built: TextVectors | Relations | None, out: Path) -> None:
    say(f"Wrote {built.source} knowledge to {out}" if built else "There is no text to build this knowledge from.")
    built.save(out) if built else out.touch()
