from llard import benchmarks, cli
from llard.reporting import exhibits
from llard.workflow.stages import reporting


# A part is a kind, a name, and files that are of use only together, such as the seeds of a row.
def rows(variants):
    return [("results", variant, result_files(row)) for variant, row in variants]


def example():
    if not (dataset := experiments.example):
        return []
    name = hash_values(knowledge_file(dataset, "relation"), settings.figure5.user)
    return [("reasoning", "", [f"results/reasoning/{experiments.folder(dataset, name, dataset)}.json"])]


def files_of(parts):
    return [file for _, _, files in parts for file in files]


def finished(parts):
    return [part for part in parts if all(Path(file).exists() for file in part[2])]


def found(parts):
    omissions = [asdict(row.entry()) | {"reason": row.obstacle()} for row in experiments.omitted]
    return {"parts": parts, "omissions": omissions, "labels": {name: kind.label for name, kind in METHODS.items()}}


TABLE1 = rows(experiments.table1)
SIZES = [
    ("dataset", name, [f"results/datasets/{experiments.dataset_folder(dataset)}", test_pairs(dataset)])
    for name, dataset in experiments.datasets.items()
]
DETECTIONS = [
    ("detection", "", [file]) for rivals in experiments.detections.values() for file in detection_files(rivals)
]
SEARCHES = [
    ("trials", "", [f"results/searches/{experiments.model_folder(row)}/trials.csv"]) for row in experiments.searches
]
# What each table or figure is made from, and what a config must have for it.
EXHIBITS = {
    "table1": (TABLE1, "one that can be run"),
    "table2": (rows(experiments.ablations["llard"]), "LLaRD on the backbone and datasets that `table2` names"),
    "table3": (SIZES, "a dataset"),
    "table4": (TABLE1, "one that can be run"),
    "figure3": (rows(experiments.noise), "a method, on the backbone and datasets that `figure3` names"),
    "figure4": (TABLE1, "one that can be run"),
    "figure5": (example(), "a dataset whose items have text"),
    "plus_ablation": (
        rows(experiments.ablations["llard-plus"]),
        "llard-plus on the backbone and datasets that `table2` names",
    ),
    "noise_detection": (DETECTIONS, "a dataset that `noise_detection` names"),
}
EVERYTHING = list({str(part): part for parts, _ in EXHIBITS.values() for part in parts}.values())


rule table1:
    """Average each row's seeds, and set the paper's figures beside them."""
    input:
        files_of(TABLE1),
    output:
        table="results/table1.csv",
    log:
        "results/logs/table1.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(reporting.table1, found=found(TABLE1)),
    shell:
        RUN


# The rules table1_text, table2 to table4, figure3 to figure5, plus_ablation and noise_detection.
for exhibit, (parts, needs) in EXHIBITS.items():
    rule_name = "table1_text" if exhibit == "table1" else exhibit

    rule:
        name:
            rule_name
        input:
            files_of(parts),
        output:
            files=[f"results/{file}" for file in exhibits.FILES[exhibit]],
        log:
            f"results/logs/{rule_name}.log",
        threads: machine.threads(LIGHT)
        resources:
            **machine.resources(LIGHT),
        params:
            **call(reporting.exhibit, name=exhibit, needs=needs, found=found(parts)),
        shell:
            RUN


rule reasoning:
    """Take one user's four steps from the relation knowledge, for Figure 5."""
    input:
        dataset=DATASET,
        relations=lambda wildcards: knowledge_file(experiments.of(wildcards.dataset, wildcards.knowledge), "relation"),
    output:
        out="results/reasoning/{dataset}/{knowledge}.json",
    log:
        "results/logs/reasoning/{dataset}/{knowledge}.log",
    threads: machine.threads(READING)
    resources:
        **machine.resources(READING),
    params:
        **call(reporting.reasoning, name=lambda wildcards: dataset_of(wildcards).name, user=settings.figure5.user),
    shell:
        RUN


rule tuned:
    """Gather the trials, and each search's best values."""
    input:
        searches=files_of(SEARCHES),
    output:
        best="results/tuned.yaml",
        trials="results/tuning.csv",
    log:
        "results/logs/tuned.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(reporting.tuned),
    shell:
        RUN


rule html_report:
    """Put every table and figure on one page."""
    input:
        files_of(EVERYTHING + finished(SEARCHES)),
    output:
        page="results/report.html",
    log:
        "results/logs/html_report.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(reporting.html_report, found=found(EVERYTHING + finished(SEARCHES))),
    shell:
        RUN


rule publish:
    """Add what has finished to results/reference/, which no rule owns."""
    input:
        files_of(finished(EVERYTHING + SEARCHES)),
    log:
        "results/logs/publish.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(reporting.publish, found=found(finished(EVERYTHING + SEARCHES)), folder=settings.publish_to),
    shell:
        RUN


rule benchmarks:
    """Time the kernels and whole jobs, with the machine to itself."""
    output:
        table="results/benchmarks.csv",
        plot="results/benchmarks.png",
    log:
        "results/logs/benchmarks.log",
    threads: machine.threads(BENCHMARKS)
    resources:
        **machine.resources(BENCHMARKS),
    params:
        code=lambda wildcards: source.hash(benchmarks.main, cli.main, *sum(map(METHODS.origin, METHODS), [])),
    shell:
        "{PYTHON} -m llard.benchmarks --out {output.table:q} > {log:q} 2>&1"
