from llard.workflow.stages import data


def data_of(wildcards):
    return dataset_of(wildcards).data


def data_files(wildcards):
    return fetched(data_of(wildcards).downloads()) + data_of(wildcards).local_files()


def test_files(wildcards):
    return data_of(wildcards).test_files()


rule fetch:
    """Download one published file, or find it in LLARD_MIRROR, and check it."""
    output:
        receipt="results/fetched/{file}.json",
    log:
        "results/logs/fetch/{file}.log",
    # Compute nodes often cannot reach the internet.
    localrule: True
    threads: machine.threads(LIGHT)
    resources:
        **machine.resources(LIGHT),
    params:
        **call(data.fetch, name=lambda wildcards: wildcards.file),
    shell:
        RUN


rule prepare:
    """Read, filter and split a dataset."""
    input:
        data_files,
    output:
        dataset=directory("results/datasets/{clean}"),
        test="results/tests/{clean}.parquet",
    log:
        "results/logs/prepare/{clean}.log",
    threads: machine.threads(READING)
    resources:
        **machine.resources(READING),
    params:
        **call(
            data.prepare,
            reads=data_files,
            data=lambda wildcards: data_of(wildcards).identity(),
            runs=lambda wildcards: [type(data_of(wildcards))],
        ),
    shell:
        RUN


rule given_test:
    """Read the test file of a split that the user has made."""
    input:
        test_files,
        dataset="results/datasets/{clean}",
    output:
        test="results/given_tests/{clean}.parquet",
    log:
        "results/logs/given_test/{clean}.log",
    threads: machine.threads(READING)
    resources:
        **machine.resources(READING),
    params:
        **call(data.given_test, data=data_of, reads=test_files),
    shell:
        RUN


rule add_noise:
    """Add false pairs to the training pairs, for Figure 3."""
    input:
        clean="results/datasets/{clean}",
    output:
        noisy=directory("results/datasets/{clean}-noise-{share,[^/]+}-{seed}"),
    log:
        "results/logs/add_noise/{clean}-noise-{share}-{seed}.log",
    threads: machine.threads(READING)
    resources:
        **machine.resources(READING),
    params:
        **call(data.add_noise, share=lambda wildcards: wildcards.share, seed=lambda wildcards: wildcards.seed),
    shell:
        RUN
