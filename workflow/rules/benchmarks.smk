rule benchmarks:
    """Time the kernels and whole jobs, with the machine to itself."""
    output:
        table="results/benchmarks.csv",
        plot="results/benchmarks.png",
    log:
        "results/logs/benchmarks.log",
    threads: all_cores(workflow)
    resources:
        gpu=ANY_GPU,
    params:
        code=layout.hash_code(layout.BENCHMARK_CODE),
    shell:
        "{PYTHON} -m llard.benchmarks --out {output.table:q} > {log:q} 2>&1"
