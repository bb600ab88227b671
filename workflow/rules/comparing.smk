from llard.workflow.stages import comparison


def compared(wildcards):
    return experiments.comparisons[wildcards.name]


def compared_files(wildcards):
    return compared(wildcards).files


rule compare:
    """Score a method beside tuned simple ones on a log, as `llard compare` does."""
    input:
        compared_files,
    output:
        table="results/comparisons/{name}.csv",
        page="results/comparisons/{name}.html",
    log:
        "results/logs/compare/{name}.log",
    threads: machine.threads(SEARCHING)
    resources:
        **machine.resources(SEARCHING),
    params:
        **call(
            comparison.compare,
            reads=compared_files,
            name=lambda wildcards: wildcards.name,
            values=lambda wildcards: compared(wildcards).values,
            runs=lambda wildcards: sum(map(METHODS.origin, compared(wildcards).methods), []),
            device=settings.device,
        ),
    shell:
        RUN


rule comparisons:
    """Put the config's comparisons in one table."""
    input:
        tables=expand("results/comparisons/{name}.csv", name=experiments.comparisons),
    output:
        out="results/comparisons.csv",
    log:
        "results/logs/comparisons.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(comparison.gather),
    shell:
        RUN


rule publish_comparisons:
    """Add that table to results/reference/."""
    input:
        table="results/comparisons.csv",
    log:
        "results/logs/publish_comparisons.log",
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(comparison.publish, folder=settings.publish_to),
    shell:
        RUN
