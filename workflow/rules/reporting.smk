rule table1:
    """Average each row's seeds, and set the paper's figures beside them."""
    input:
        plan.inputs(layout.TABLE1),
    output:
        *layout.TABLE1.outputs.values(),
    log:
        layout.TABLE1.log,
    params:
        job=plan.job(layout.TABLE1),
    shell:
        RUN_JOB


rule publish:
    """Add the config's finished rows to results/reference/, which no rule owns."""
    input:
        plan.inputs(layout.PUBLISH),
    log:
        layout.PUBLISH.log,
    params:
        job=plan.job(layout.PUBLISH),
    shell:
        RUN_JOB
