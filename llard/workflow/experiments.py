"""The runs behind each table and figure, and the folders that they are kept in.

A folder's name ends in a hash of the settings that shape its content, so runs with other settings are never lost. The
rules' wildcards are these names, and `Experiments.of` turns them back into settings.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from llard.knowledge.llm.endpoint import Endpoint
from llard.pipeline import is_rebuilt
from llard.provenance import hash_values
from llard.reporting.variants import PLAIN, ablations_of, noise_variant
from llard.workflow.config import Compared, Config, Experiment, NamedDataset, Study, rows_of

# Every knowledge setting shapes every part, but for these. `llm` is the stages from the profiles to the ratings.
_IRRELEVANT = {
    "preference": {"relation", "candidates", "picks"},
    "relation": {"preference", "embedding_model"},
    "llm": {"preference", "relation", "encoder", "candidates", "picks", "embedding_model"},
}


class Experiments:
    """
    Attributes:
        table1, noise: Rows, each with its variant.
        ablations: Likewise by method, with the full rows that they are set against.
        omitted: The rows of Table 1 that cannot be run.
        searches: A search starts from no earlier search's values, so that every method has had the same budget.
        detections: By dataset, the rows whose settings the audit's rivals train with.
        example: The dataset of Figure 5, with a source of relation knowledge that gives reasons.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = config = Config.parse(values)
        self._rows, self._named = rows_of(config), dict[tuple[str, ...], Any]()
        self.comparisons = {name: Compared.of(name, values) for name, values in config.comparisons.items()}
        self.datasets = {row.dataset.name: row.dataset for row in self._rows}
        self.table1 = [(PLAIN, row) for row in self._rows if not row.obstacle()]
        self.omitted = [row for row in self._rows if row.obstacle()]
        self.ablations = {method: list(self._ablations(method)) for method in ("llard", "llard-plus")}
        self.noise = [point for point in self._noise_points() if not point[1].obstacle()]
        untuned = {row.entry().row[:3]: row for row in rows_of(replace(config, tuned=False))}.values()
        self.searches = [row for row in untuned if row.runs[0].kind.search_space and not row.obstacle()]
        rivals = rows_of(replace(config, only=("lightgcn/normal", "lightgcn/llard")))
        studied = sorted(self.datasets.keys() & (config.noise_detection.datasets or self.datasets))
        self.detections = {name: [row for row in rivals if row.dataset.name == name] for name in studied}
        self.example = next(self._examples(), None)

    def of(self, *names: str) -> Any:
        """What a dataset's folder stands for, or a folder inside it."""
        if names not in self._named:
            raise LookupError(f"{'/'.join(names)} belongs to another config. Name that one with --configfile.")
        return self._named[names]

    def dataset_folder(self, dataset: NamedDataset) -> str:
        noise = f"-noise-{dataset.false_pairs}-{dataset.noise_seed}" if dataset.false_pairs else ""
        self._named[(name := f"{dataset.name}-{hash_values(dataset.data.identity())}{noise}",)] = dataset
        return name

    def folder(self, dataset: NamedDataset, name: str, meaning: Any) -> str:
        """A folder inside the dataset's."""
        self._named[self.dataset_folder(dataset), name] = meaning
        return f"{self.dataset_folder(dataset)}/{name}"

    def knowledge_folder(self, dataset: NamedDataset, part: str, *, refit: bool = False) -> str:
        source = getattr(dataset.knowledge, part) if part != "llm" else "shared"
        name = f"{source}-{hash_values(shaping(dataset, part))}{'-refit' if refit and is_rebuilt(source) else ''}"
        return self.folder(dataset, name, dataset)

    def model_folder(self, row: Experiment) -> str:
        run, knowledge = row.runs[0], [shaping(row.dataset, part) for part in row.knowledge_parts()]
        identity = hash_values(run.settings.as_dict(), knowledge, self.config.device)
        for part in row.knowledge_parts():  # So that a file of knowledge can be a target too.
            for name, refit in ((part, False), (part, True), ("llm", False))[
                : 2 + (getattr(row.dataset.knowledge, part) == "llm")
            ]:
                self.knowledge_folder(row.dataset, name, refit=refit)
        return self.folder(row.dataset, f"{run.backbone}-{run.method}-{identity}", row)

    def _ablations(self, method: str) -> Iterator[tuple[str, Experiment]]:
        for full, row in self._studied(self.config.table2, [method]):
            yield PLAIN, full
            for variant, ablation in ablations_of(method).items():
                off = {ablation.setting: ablation.off}
                yield (
                    variant,
                    replace(row, runs=tuple(replace(run, settings=replace(run.settings, **off)) for run in row.runs)),
                )

    def _noise_points(self) -> Iterator[tuple[str, Experiment]]:
        study = self.config.figure3
        for _, row in self._studied(study, study.methods):
            for share in study.shares:
                dataset = replace(row.dataset.from_the_log_alone(), false_pairs=share, noise_seed=study.noise_seed)
                yield noise_variant(share), replace(row, dataset=dataset)

    def _examples(self) -> Iterator[NamedDataset]:
        for dataset in (each for name, each in self.datasets.items() if self.config.figure5.dataset in (None, name)):
            if dataset.knowledge.relation in ("llm", "encoder"):
                yield dataset
            elif dataset.data.has_text():
                yield replace(dataset, knowledge=replace(dataset.knowledge, relation="auto"))

    def _studied(self, study: Study, methods: Collection[str]) -> Iterator[tuple[Experiment, Experiment]]:
        """Each row as it is, and with the study's seeds. One that has both protocols is studied under strict."""
        strict = {row.entry().row[:3] for row in self._rows if row.protocol == "strict"}
        for row in self._rows:
            name, backbone, method, protocol = row.entry().row
            is_chosen = (
                method in methods and backbone in (study.backbone, "none") and name in (study.datasets or [name])
            )
            if is_chosen and (protocol == "strict" or (name, backbone, method) not in strict):
                yield (
                    row,
                    replace(row, runs=tuple(replace(row.runs[0], seed=seed) for seed in study.seeds or ()) or row.runs),
                )


def shaping(dataset: NamedDataset, part: str) -> dict[str, Any]:
    """The settings that can change one part of the knowledge."""
    knowledge, skipped = dataset.knowledge, _IRRELEVANT[part]
    source, values = getattr(knowledge, part) if part != "llm" else "llm", knowledge.as_dict()
    if (part, source) == ("relation", "published"):
        return {part: source}
    if source == "llm":  # The server counts by the name that the reply cache gives it, wherever its address came from.
        llm = knowledge.llm.shaping_results() | {"server_name": Endpoint(knowledge.llm).name}
        values["llm"] = {name: value for name, value in llm.items() if name not in {*skipped, "base_url"}}
        skipped = skipped | ({"encoder"} if part == "relation" else set())
    return {name: value for name, value in values.items() if name not in skipped and (name != "llm" or source == "llm")}
