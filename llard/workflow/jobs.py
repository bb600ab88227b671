"""How a rule calls a function: `call` gives the rule's params, and `python -m llard.workflow.jobs` runs the function.

The function takes, by name, any of the rule's inputs, outputs and settings, converted to the types that it declares.
It may also take `shard`, `code` (the hash of the code that it runs) and `identity` (of that and its inputs' bytes).
"""

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

from llard.errors import LlardError
from llard.provenance import Source, hash_files, hash_values
from llard.settings import convert
from llard.workflow.gpus import on_free_gpu

_MOST_HASHED_BYTES = 2**24


def call(
    source: Source,
    seats: list[str],
    function: Callable[..., None],
    *,
    runs: Any = (),
    reads: Callable[[Any], Iterable[str | Path]] | None = None,
    untracked: Mapping[str, Any] | None = None,
    **settings: Any,
) -> dict[str, Callable[..., str]]:
    """The job is run again when its `settings` change, or any code that it can reach.

    Args:
        runs: What the function will pick from a registry, such as a method's class. Its code counts too.
        reads: The rule's function for its inputs from outside results/. Snakemake alone misses one that is replaced
            by an older file, as `mv` and unzipping do.
        untracked: Settings whose change reruns nothing, since they only cost money or their folder's name covers them.
        settings: Like those above, each may be a function of the wildcards.
    """

    def plain(values: Mapping[str, Any], wildcards: Any) -> dict[str, Any]:
        given = {name: value(wildcards) if callable(value) else value for name, value in values.items()}
        return {name: value.as_dict() if hasattr(value, "as_dict") else value for name, value in given.items()}

    def job(wildcards: Any) -> str:
        paths = map(Path, reads(wildcards) if reads else ())
        stamps = [_stamp(path) for path in paths if path.parts[0] != "results"]
        code = source.hash(function, *(runs(wildcards) if callable(runs) else runs))
        return json.dumps(
            [
                f"{function.__module__}:{function.__name__}",
                plain(settings, wildcards) | {"code": code, "stamps": stamps},
            ]
        )

    def files(wildcards: Any, input: Any, output: Any, resources: Any) -> str:
        """Snakemake reruns no job for a parameter whose function takes `input`."""
        named = {name: paths for name, paths in (*input.items(), *output.items()) if paths}
        own = plain(untracked or {}, wildcards) | {"shard": wildcards.get("shard")}
        return json.dumps([named | own, list(input), seats if resources.get("gpu") else []])

    return {"job": job, "files": files}


def _stamp(file: Path) -> str:
    status = file.stat()
    return hash_files([file]) if status.st_size < _MOST_HASHED_BYTES else f"{status.st_size} {status.st_mtime_ns}"


def run_job(job: str, files: str) -> None:
    (name, settings), (named, inputs, seats) = json.loads(job), json.loads(files)
    with on_free_gpu(seats) if seats else nullcontext():
        function = resolve_name(name)
        types, given = get_type_hints(function), named | settings
        if "identity" in types:
            given["identity"] = hash_values(settings["code"], hash_files(map(Path, inputs)))
        arguments = {
            key: convert(types[key], given[key]) for key in inspect.signature(function).parameters if key in given
        }
        function(**arguments)


if __name__ == "__main__":
    try:
        run_job(*sys.stdin.read().splitlines())
    except LlardError as error:
        sys.exit(f"Error: {error}")
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # Every file is closed, and taking torch apart would cost a short job a fifth of its time.
