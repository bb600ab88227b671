"""What a rule hands to the process that it starts, and the hashes by which changes are noticed."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Job:
    """A job's text is a parameter of its rule, so Snakemake reruns the job when anything in it changes.

    Attributes:
        function: `module.name`, within llard.workflow.stages. It takes the job.
        code: A hash of the source that the function runs.
        untracked: Settings whose change reruns nothing, such as a spending cap. They are no part of the text.
    """

    function: str
    code: str
    inputs: dict[str, Path]
    outputs: dict[str, Path]
    settings: dict[str, Any]
    untracked: dict[str, Any]

    def to_text(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if name != "untracked"}, default=str)

    @classmethod
    def from_text(cls, text: str, untracked: str = "{}") -> Self:
        fields = json.loads(text)
        paths = {side: {name: Path(path) for name, path in fields[side].items()} for side in ("inputs", "outputs")}
        return cls(**fields | paths, untracked=json.loads(untracked))


def hash_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]


def hash_files(paths: Iterable[Path]) -> str:
    """Of the files' contents, in order."""
    return hash_values(*map(_hash_file, paths))


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
