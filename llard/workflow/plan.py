"""From experiments to jobs. A job's key holds a hash of its settings, so runs with other settings are never lost."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from llard.knowledge import KnowledgeSettings
from llard.knowledge.published import RELATION_FILES, VECTOR_FILES
from llard.models import METHODS, Run
from llard.workflow import layout
from llard.workflow.config import Config, NamedDataset, Protocol, experiments
from llard.workflow.datasets import OwnFiles, OwnSplit, Published, RlmrecFolder
from llard.workflow.job import Job, hash_values
from llard.workflow.layout import Stage

Files = dict[str, Path]


class Plan:
    """Every job of a config. Each method that adds one returns its outputs, which are the next job's inputs."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = Config.parse(values)
        self.jobs: dict[tuple[Stage, str], Job] = {}
        self._writers: dict[Path, Job] = {}
        self._hash_code = cache(layout.hash_code)
        rows = [
            [self._evaluate(experiment.dataset, run, experiment.protocol)["result"] for run in experiment.runs]
            for experiment in experiments(self.config)
        ]
        finished = [row for row in rows if all(result.exists() for result in row)]
        self._add(layout.TABLE1, "", _unnamed(result for row in rows for result in row))
        self._add(layout.PUBLISH, "", _unnamed(result for row in finished for result in row), to=self.config.publish_to)

    def inputs(self, stage: Stage) -> Callable[[Any], list[str]]:
        """A rule's input function."""
        return lambda wildcards: list(map(str, self._job(stage, wildcards).inputs.values()))

    def job(self, stage: Stage) -> Callable[[Any], str]:
        """A rule's parameter function."""
        return lambda wildcards: self._job(stage, wildcards).to_text()

    def _job(self, stage: Stage, wildcards: Any) -> Job:
        key = wildcards.get("key", "")
        if (stage, key) not in self.jobs:
            raise LookupError(f"{key} belongs to another config. Name that one with --configfile.")
        return self.jobs[stage, key]

    def _add(self, stage: Stage, key: str, inputs: Files, code: tuple[str, ...] = (), **settings: Any) -> Files:
        own_module = f"llard/workflow/stages/{stage.function.partition('.')[0]}.py"
        code_hash = self._hash_code((own_module, *stage.code, *code))
        job = self.jobs[stage, key] = Job(stage.function, code_hash, inputs, stage.files(key), settings)
        self._writers |= dict.fromkeys(job.outputs.values(), job)
        return dict(job.outputs)

    def _fetch(self, names: Iterable[str]) -> list[Path]:
        return [self._add(layout.FETCH, name, {}, name=name)["receipt"] for name in names]

    def _prepare(self, dataset: NamedDataset) -> tuple[Files, Path]:
        """The dataset's tables, and apart from them its test pairs."""
        data, key = dataset.data, _dataset_key(dataset)
        inputs = _unnamed(self._fetch(data.downloads()) + data.local_files())
        code = layout.READING_CODE if isinstance(data, OwnFiles) else ()
        tables = self._add(layout.PREPARE, key, inputs, code, data=data.identity())
        test = tables.pop("test")
        if isinstance(data, OwnSplit):
            test = self._add(layout.GIVEN_TEST, key, tables | _unnamed(data.test_files()), data=data.as_dict())["test"]
        return tables, test

    def _knowledge(self, dataset: NamedDataset, method: str, protocol: Protocol) -> Files:
        """Each part is built from only the settings that bear on it, so that no other setting redoes it."""
        asked, defaults = dataset.knowledge, KnowledgeSettings()
        files: Files = {}
        if METHODS[method].uses_vectors and asked.preference != "none":
            settings = replace(asked, relation="none", candidates=defaults.candidates)
            files |= self._knowledge_part(layout.VECTORS, dataset, asked.preference, settings, protocol)
        if METHODS[method].uses_relations and asked.relation != "none":
            settings = replace(defaults, relation="published") if asked.relation == "published" else asked
            settings = replace(settings, preference="none")
            files |= self._knowledge_part(layout.RELATIONS, dataset, asked.relation, settings, protocol)
        return files

    def _knowledge_part(
        self, stage: Stage, dataset: NamedDataset, source: str, settings: KnowledgeSettings, protocol: Protocol
    ) -> Files:
        # Only the encoder's knowledge, which is free, is built again from training and validation pairs together.
        merged = protocol == "refit" and source in ("auto", "encoder")
        key = f"{_dataset_key(dataset)}/{source}-{hash_values(settings.as_dict())}{'-refit' if merged else ''}"
        outside = _files_under(Path(settings.encoder))
        if source == "published":
            outside += self._published_files(stage, dataset)
        inputs = self._prepare(dataset)[0] | _unnamed(outside)
        return self._add(stage, key, inputs, data=dataset.data.identity(), knowledge=settings.as_dict(), merged=merged)

    def _published_files(self, stage: Stage, dataset: NamedDataset) -> list[Path]:
        if isinstance(dataset.data, RlmrecFolder):
            return dataset.data.present(RELATION_FILES if stage is layout.RELATIONS else VECTOR_FILES)
        if isinstance(dataset.data, Published) and stage is layout.RELATIONS:
            return self._fetch(f"{dataset.data.name}/{file}" for file in RELATION_FILES)
        return []

    def _evaluate(self, dataset: NamedDataset, run: Run, protocol: Protocol) -> Files:
        tables, test = self._prepare(dataset)
        knowledge = self._knowledge(dataset, run.method, "strict")
        identity = hash_values(run.settings.as_dict(), list(map(str, knowledge.values())), self.config.device)
        key = f"{_dataset_key(dataset)}/{run.backbone}-{run.method}-{identity}/seed-{run.seed}"
        training: dict[str, Any] = {"run": run.as_dict(), "device": self.config.device}
        trained = self._add(layout.TRAIN, key, tables | knowledge, **training)
        if protocol == "refit":
            knowledge = self._knowledge(dataset, run.method, "refit")
            trained = self._add(layout.REFIT, key, tables | knowledge | {"strict": trained["training"]}, **training)
        knowledge_settings = {part: self._writers[file].settings["knowledge"] for part, file in knowledge.items()}
        return self._add(
            layout.EVALUATE,
            f"{key}/{protocol}",
            tables | knowledge | trained | {"test": test},
            dataset=dataset.name,
            protocol=protocol,
            paper_dataset=dataset.data.name if isinstance(dataset.data, Published) else None,
            settings={"data": dataset.data.as_dict(), "knowledge": knowledge_settings},
        )


def _dataset_key(dataset: NamedDataset) -> str:
    return f"{dataset.name}-{hash_values(dataset.data.identity())}"


def _files_under(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _unnamed(paths: Iterable[Path]) -> Files:
    """Inputs that a stage does not look up by name."""
    return {f"file {number}": path for number, path in enumerate(paths)}
