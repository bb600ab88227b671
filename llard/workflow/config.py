"""From a config to the experiments that it asks for. Whatever can be refused without data is refused here."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import yaml

from llard.comparison.settings import split_settings
from llard.data.downloads import CHECKSUMS
from llard.data.reading.sources import files_of
from llard.errors import LlardError
from llard.evaluation.metrics import parse_metrics
from llard.knowledge import KnowledgeSettings
from llard.knowledge.llm import check_settings
from llard.knowledge.published import RELATION_FILES
from llard.models import METHODS, Run
from llard.pipeline import knowledge_in
from llard.reporting.results import Entry
from llard.reporting.variants import FALSE_PAIRS
from llard.settings import REQUIRED, SettingError, Settings, require_known, setting
from llard.workflow import FILES
from llard.workflow.datasets import DataSource, Published, RlmrecFolder

Protocol = Literal["strict", "refit"]
Section = dict[str, Any]

_EVERY_ROW = "all"
_REPEATS = ("seeds", "protocols")


@dataclass(frozen=True, kw_only=True)
class Repeats(Settings):
    seeds: tuple[int, ...] = setting((0,), "Each row is the mean over these seeds.", at_least=0)
    protocols: tuple[Protocol, ...] = setting(("strict",), "Each gives its own rows.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_distinct(self, *_REPEATS)


def _require_distinct(settings: Settings, *names: str) -> None:
    for name in names:
        values = getattr(settings, name)
        if values is not None and (not values or len(set(values)) < len(values)):
            raise SettingError(f"must list one value or more, each once, not {list(values)}", name)


@dataclass(frozen=True, kw_only=True)
class Study(Settings):
    """Which of the config's rows to vary."""

    datasets: tuple[str, ...] | None = setting(None, "By default, all.")
    backbone: Literal["gmf", "lightgcn"] = setting("lightgcn", "Of the rows.")
    seeds: tuple[int, ...] | None = setting(None, "By default, each row's own.", at_least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_distinct(self, "datasets", "seeds")


@dataclass(frozen=True, kw_only=True)
class NoiseStudy(Study):
    methods: tuple[str, ...] = setting(("normal", "t-ce", "simgcl", "bod", "llard", "llard-plus"), "Those to compare.")
    shares: tuple[float, ...] = setting((0, 0.05, 0.1, 0.15, 0.2), "False per true pairs.", at_least=0, at_most=1)
    noise_seed: int = setting(0, "Seed of the false pairs.", at_least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_distinct(self, "methods", "shares")
        known = [name for name, kind in METHODS.items() if {self.backbone, "none"} & set(kind.backbones)]
        for method in self.methods:
            require_known(method, known, f"method on {self.backbone}")


@dataclass(frozen=True, kw_only=True)
class DetectionStudy(Settings):
    datasets: tuple[str, ...] | None = setting(None, "By default, all.")
    share: float = setting(0.1, "False per true pairs.", at_least=0.001, at_most=1)
    noise_seed: int = setting(0, "Seed of the false pairs.", at_least=0)
    epochs: int = setting(20, "For which the training loss and the gate are followed.", at_least=1)


@dataclass(frozen=True, kw_only=True)
class Example(Settings):
    dataset: str | None = setting(None, "By default, the first that has text.")
    user: str | None = setting(None, "An id. By default, a user with a short history and a pick in every step.")


@dataclass(frozen=True, kw_only=True)
class Config(Repeats):
    """A selector, such as `amazon/llard`, picks the rows that have all the datasets, backbones and methods it names."""

    datasets: dict[str, Section] = setting(REQUIRED, "It gives each dataset's name and source.")
    knowledge: Section = setting({}, "Knowledge settings, which a dataset's own `knowledge` section may change.")
    only: tuple[str, ...] = setting((_EVERY_ROW,), "Selectors of the rows to run.")
    settings: dict[str, Section] = setting({}, "By selector: method settings, `seeds` and `protocols`.")
    metrics: tuple[str, ...] = setting((), "Further columns of Table 1, such as `hit_rate@10`.")
    tuned: bool = setting(True, "Start from the values in config/tuned.yaml.")
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "Where to train. auto is cuda if there is a GPU.")
    publish_to: str = setting("results/reference", "The folder that the `publish` rule adds to.")
    trials: int = setting(4, "The budget of each method's search.", at_least=1)
    shards: int = setting(1, "The jobs that share the text encoding, and each LLM stage.", at_least=1, at_most=1000)
    table2: Study = setting({}, "The ablations, of LLaRD and of llard-plus.")
    figure3: NoiseStudy = setting({}, "The runs with false pairs.")
    noise_detection: DetectionStudy = setting({}, "The runs that look for false pairs.")
    comparisons: dict[str, Section] = setting({}, "By name: `log`, `items`, `test` and settings, as for `compare`.")
    figure5: Example = setting({}, "The user whose steps are shown.")

    def __post_init__(self) -> None:
        super().__post_init__()
        with _within("metrics"):
            parse_metrics(self.metrics)
        example = [self.figure5.dataset] if self.figure5.dataset else []
        for section, names in {
            "table2": self.table2.datasets,
            "figure3": self.figure3.datasets,
            "noise_detection": self.noise_detection.datasets,
            "figure5": example,
        }.items():
            for name in names or ():
                with _within(section):
                    require_known(name, self.datasets, "dataset")


@dataclass(frozen=True)
class NamedDataset:
    """`false_pairs` is how many are added for each true training pair."""

    name: str
    data: DataSource
    knowledge: KnowledgeSettings
    false_pairs: float = 0
    noise_seed: int = 0

    def noise(self) -> dict[str, Any]:
        return {FALSE_PAIRS: self.false_pairs, "noise_seed": self.noise_seed} if self.false_pairs else {}

    def from_the_log_alone(self) -> Self:
        """Knowledge or user text that was made from the clean log would give planted noise away."""
        return replace(self, knowledge=replace(self.knowledge, preference="auto", relation="auto", user_text=False))


@dataclass(frozen=True)
class Experiment:
    """One row of Table 1. Its runs differ by seed alone."""

    dataset: NamedDataset
    protocol: Protocol
    runs: tuple[Run, ...]

    def entry(self) -> Entry:
        data, run = self.dataset.data, self.runs[0]
        return Entry(
            dataset=self.dataset.name,
            backbone=run.backbone,
            method=run.method,
            protocol=self.protocol,
            paper_dataset=data.name if isinstance(data, Published) else None,
        )

    def knowledge_parts(self) -> list[str]:
        """Those that the method reads and the dataset may have."""
        reads = {"preference": self.runs[0].kind.uses_vectors, "relation": self.runs[0].kind.uses_relations}
        return [part for part in reads if reads[part] and getattr(self.dataset.knowledge, part) != "none"]

    def obstacle(self) -> str | None:
        """Why the row cannot be run, if it cannot."""
        source = self.dataset.knowledge.preference
        lacks_vectors = source == "none" or (source == "auto" and not self.dataset.data.has_text())
        if lacks_vectors and self.runs[0].kind.needs_vectors:
            return "needs preference knowledge, and this dataset has none"
        return None


@dataclass(frozen=True)
class Compared:
    """One of the config's comparisons. `values` are the arguments of `compare`."""

    values: Section
    files: list[Path]
    methods: list[str]

    @classmethod
    def of(cls, name: str, values: Section) -> Self:
        with _within("comparisons", name):
            if not re.fullmatch(r"\w[\w-]*", name) or "log" not in values:
                raise SettingError("needs a `log`, and a name that is made of letters, digits, _ and -")
            sources = {key: str(values[key]) for key in ("log", "items", "test") if key in values}
            settings, options = split_settings({key: values[key] for key in values.keys() - sources.keys()})
        files = [path for source in sources.values() for path in files_of(source)]
        date = {"test_from": settings.test_from} if settings.test_from else {}
        return cls(values | sources | date, files, settings.entrants(options.run.method))


def rows_of(config: Config) -> list[Experiment]:
    datasets = [_dataset(name, values, config.knowledge) for name, values in config.datasets.items()]
    rows = [(dataset, backbone, method) for dataset in datasets for backbone, method in _models()]
    _check_selectors(config, [(dataset.name, backbone, method) for dataset, backbone, method in rows])
    tuned = _tuned_settings() if config.tuned else {}
    found: list[Experiment] = []
    for dataset, backbone, method in rows:
        row = dataset.name, backbone, method
        selectors = [each for each in config.only if METHODS[method].is_in_table or method in each.split("/")]
        if any(_selects(selector, row) for selector in selectors):
            values = _values_for(row, tuned) | _values_for(row, config.settings)
            with _within("settings", "/".join(row)):
                repeats = Repeats(**{name: values.pop(name, getattr(config, name)) for name in _REPEATS})
                runs = tuple(Run.of(method, backbone, values, seed) for seed in repeats.seeds)
            found += [Experiment(dataset, protocol, runs) for protocol in repeats.protocols]
    if not found:
        raise SettingError("`datasets` and `only` must each list something.")
    return found


def _models() -> list[tuple[str, str]]:
    """Every backbone and method, grouped by backbone as in the paper."""
    backbones = dict.fromkeys(backbone for kind in METHODS.values() for backbone in kind.backbones)
    return [(backbone, name) for backbone in backbones for name, kind in METHODS.items() if backbone in kind.backbones]


def _dataset(name: str, values: Section, shared_knowledge: Section) -> NamedDataset:
    with _within("datasets", name):
        if not re.fullmatch(r"\w[\w-]*", name) or name in {_EVERY_ROW}.union(*_models()):
            raise SettingError("a name is made of letters, digits, _ and -, and is not `all`, a method or a backbone")
        values = {"name": name, **values} if values.get("source") == "published" else dict(values)
        own_knowledge = values.pop("knowledge", None) or {}
        data = DataSource.parse(values)
        for path in data.local_files() + data.test_files():
            if not path.is_file():
                raise SettingError(f"there is no file {path}")
    with _within(*(("datasets", name) if own_knowledge else ()), "knowledge"):
        if not isinstance(own_knowledge, Mapping):
            raise SettingError(f"expected a section with `preference` and `relation`, not {own_knowledge!r}")
        knowledge = KnowledgeSettings.parse(_layered(shared_knowledge, own_knowledge))
        knowledge = knowledge_in(data.path, knowledge) if isinstance(data, RlmrecFolder) else knowledge
        _check_knowledge(data, knowledge)
    return NamedDataset(name, data, knowledge)


def _layered(lower: Any, upper: Any) -> Any:
    if isinstance(lower, Mapping) and isinstance(upper, Mapping):
        return {**lower, **{key: _layered(lower.get(key), value) for key, value in upper.items()}}
    return upper


def _check_knowledge(data: DataSource, knowledge: KnowledgeSettings) -> None:
    was_published = isinstance(data, RlmrecFolder)
    if isinstance(data, Published):
        was_published = f"{data.name}/{RELATION_FILES[0]}" in CHECKSUMS
        for part, without_text in [("preference", ()), ("relation", ("published",))]:
            if not data.profiles and getattr(knowledge, part) not in ("auto", "none", *without_text):
                raise SettingError("this source needs text. Set it to none, or set `profiles: true`", part)
    if knowledge.relation == "published" and not was_published:
        raise SettingError("none was published for this dataset. Use encoder, llm or none", "relation")
    if "llm" in (knowledge.preference, knowledge.relation):
        check_settings(knowledge)


def _check_selectors(config: Config, rows: list[tuple[str, str, str]]) -> None:
    """Every selector must pick some row, and every key under it must be a setting of some row that it picks."""
    for section, selectors in [("only", config.only), ("settings", config.settings)]:
        for selector in selectors:
            with _within(section, selector):
                for name in selector.split("/"):
                    require_known(name, sorted({_EVERY_ROW}.union(*rows)), "dataset, backbone or method")
                known = [key for row in rows if _selects(selector, row) for key in _keys_of(row[-1])]
                if not known:
                    raise SettingError("no row has all of these")
                for key in config.settings.get(selector, {}) if section == "settings" else ():
                    require_known(key, dict.fromkeys(known), "setting")


def _tuned_settings() -> dict[str, Section]:
    """These cover all the project's datasets, so here a selector may pick nothing."""
    tuned = yaml.safe_load((FILES / "config" / "tuned.yaml").read_text()) or {}
    known = dict.fromkeys(key for method in METHODS for key in _keys_of(method))
    for selector, values in tuned.items():
        with _within("config/tuned.yaml", selector):
            for key in values:
                require_known(key, known, "setting")
    return tuned


def _values_for(row: tuple[str, str, str], sections: dict[str, Section]) -> Section:
    """The selector that names more wins, and of equals the later one. Keys that the method lacks are for others."""
    values, spellings = Section(), METHODS[row[-1]].settings_type.spellings()
    for selector in sorted(sections, key=lambda selector: len(_names_in(selector))):
        if _selects(selector, row):
            values |= {spellings.get(key, key): value for key, value in sections[selector].items()}
    return {key: value for key, value in values.items() if key in (*spellings, *_REPEATS)}


def _keys_of(method: str) -> list[str]:
    return [*METHODS[method].settings_type.spellings(), *_REPEATS]


def _selects(selector: str, row: tuple[str, str, str]) -> bool:
    return _names_in(selector) <= set(row)


def _names_in(selector: str) -> set[str]:
    return set(selector.split("/")) - {_EVERY_ROW}


@contextmanager
def _within(*path: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise SettingError(error.problem, *path, *error.path) from None
    except LlardError as error:
        raise SettingError(str(error), *path) from None
