from llard.data.noise import BY_POPULARITY, DISLIKED, UNIFORM
from llard.evaluation.metrics import METRICS, parse_metrics
from llard.evaluation.scoring import longest_list
from llard.models import METHODS
from llard.workflow.datasets import MovieLens
from llard.workflow.stages import detection, evaluation, training, tuning

SEED = "results/runs/{dataset}/{model}/seed-{seed}"
KEPT_LENGTH = 100  # Of each ranked list, so that a metric at any k up to this ranks nothing again.


def row_of(wildcards):
    return experiments.of(wildcards.dataset, wildcards.model)


def run_of(wildcards):
    """A search has seed 0."""
    return replace(row_of(wildcards).runs[0], seed=int(wildcards.get("seed", 0)))


def method_of(wildcards):
    return METHODS.origin(run_of(wildcards).method)


def knowledge_files(wildcards, refit=False):
    row, names = row_of(wildcards), {"preference": "vectors", "relation": "relations"}
    return {names[part]: knowledge_file(row.dataset, part, refit) for part in row.knowledge_parts()}


def about_run(wildcards):
    row, run = replace(row_of(wildcards), protocol=wildcards.protocol), run_of(wildcards)
    knowledge = {
        "vectors" if part == "preference" else "relations": shaping(row.dataset, part) for part in row.knowledge_parts()
    }
    used = {
        "data": row.dataset.data.as_dict() | row.dataset.noise(),
        "knowledge": knowledge,
        "method": run.settings.as_dict(),
    }
    return asdict(row.entry()) | {"seed": run.seed, "settings": used}


def result_files(row):
    folder = experiments.model_folder(row)
    return [f"results/runs/{folder}/seed-{run.seed}/{row.protocol}/result.json" for run in row.runs]


def detection_files(rivals):
    dataset = rivals[0].dataset.from_the_log_alone()
    name = hash_values(
        settings.noise_detection.as_dict() | {"datasets": None},
        shaping(dataset, "relation"),
        [row.runs[0].as_dict() for row in rivals],
        settings.device,
    )
    folder = experiments.folder(
        dataset,
        name,
        replace(rivals[0], dataset=dataset, runs=tuple({row.runs[0].method: row.runs[0] for row in rivals}.values())),
    )
    noises = sorted([UNIFORM, BY_POPULARITY] + [DISLIKED] * isinstance(dataset.data, MovieLens))
    return expand("results/detection/{folder}/{noise}.csv", folder=folder, noise=noises)


rule train:
    """Fit on the training pairs and stop on the validation pairs."""
    input:
        unpack(knowledge_files),
        dataset=DATASET,
    output:
        model=f"{SEED}/strict/model.safetensors",
        record=f"{SEED}/strict/training.json",
    log:
        "results/logs/train/{dataset}/{model}/seed-{seed}.log",
    threads: machine.threads(TRAINING)
    resources:
        **machine.resources(TRAINING),
    params:
        **call(training.train, run=run_of, runs=method_of, device=settings.device),
    shell:
        RUN


# Fit on training and validation pairs, for the epochs that `train` chose.
use rule train as refit with:
    input:
        unpack(partial(knowledge_files, refit=True)),
        dataset=DATASET,
        strict=f"{SEED}/strict/model.safetensors",
    output:
        model=f"{SEED}/refit/model.safetensors",
        record=f"{SEED}/refit/training.json",
    log:
        "results/logs/refit/{dataset}/{model}/seed-{seed}.log",


rule rank:
    """Keep the model's best items for each test user."""
    input:
        dataset=DATASET,
        model=f"{SEED}/{{protocol}}/model.safetensors",
        test=lambda wildcards: test_pairs(dataset_of(wildcards)),
    output:
        lists=f"{SEED}/{{protocol}}/lists.safetensors",
    log:
        "results/logs/rank/{dataset}/{model}/seed-{seed}/{protocol}.log",
    threads: machine.threads(RANKING)
    resources:
        **machine.resources(RANKING),
    params:
        **call(
            evaluation.rank,
            runs=method_of,
            refit=lambda wildcards: wildcards.protocol == "refit",
            length=max(KEPT_LENGTH, longest_list(settings.metrics)),
        ),
    shell:
        RUN


rule evaluate:
    """Measure those lists against the test pairs."""
    input:
        unpack(lambda wildcards: knowledge_files(wildcards, wildcards.protocol == "refit")),
        dataset=DATASET,
        lists=f"{SEED}/{{protocol}}/lists.safetensors",
        record=f"{SEED}/{{protocol}}/training.json",
        test=lambda wildcards: test_pairs(dataset_of(wildcards)),
    output:
        evaluation=f"{SEED}/{{protocol}}/evaluation.parquet",
        result=f"{SEED}/{{protocol}}/result.json",
    log:
        "results/logs/evaluate/{dataset}/{model}/seed-{seed}/{protocol}.log",
    threads: machine.threads(READING)
    resources:
        **machine.resources(READING),
    params:
        **call(
            evaluation.evaluate,
            about=about_run,
            metrics=settings.metrics,
            runs=[
                root for name in parse_metrics(settings.metrics) for root in METRICS.origin(name.rpartition("@")[0])
            ],
        ),
    shell:
        RUN


rule tune:
    """Search one method's settings on the validation pairs. Its journal is no output, so it is never deleted."""
    input:
        unpack(knowledge_files),
        dataset=DATASET,
    output:
        trials="results/searches/{dataset}/{model}/trials.csv",
    log:
        "results/logs/tune/{dataset}/{model}.log",
    threads: machine.threads(SEARCHING)
    resources:
        **machine.resources(SEARCHING),
    params:
        **call(
            tuning.tune,
            run=run_of,
            runs=method_of,
            name=lambda wildcards: dataset_of(wildcards).name,
            device=settings.device,
            budget=settings.trials,
        ),
    shell:
        RUN


rule detect_noise:
    """Score one kind of known noise by the audit, popularity, training loss and LLaRD's gate."""
    input:
        # The job encodes for itself, but finds the items' text in the cache by then.
        lambda wildcards: knowledge_file(row_of(wildcards).dataset, "preference"),
        dataset=DATASET,
    output:
        scores="results/detection/{dataset}/{model}/{noise}.csv",
    log:
        "results/logs/detect_noise/{dataset}/{model}/{noise}.log",
    threads: machine.threads(TRAINING)
    resources:
        **machine.resources(TRAINING),
    params:
        **call(
            detection.detect_noise,
            name=lambda wildcards: dataset_of(wildcards).name,
            noise=lambda wildcards: wildcards.noise,
            share=settings.noise_detection.share,
            seed=settings.noise_detection.noise_seed,
            epochs=settings.noise_detection.epochs,
            rivals=lambda wildcards: [run.as_dict() for run in row_of(wildcards).runs],
            runs=lambda wildcards: [run.kind for run in row_of(wildcards).runs],
            untracked={"settings": lambda wildcards: row_of(wildcards).dataset.knowledge},
            device=settings.device,
        ),
    shell:
        RUN
