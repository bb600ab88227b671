# From data to the paper's tables and figures. Each rule calls one function. See docs/workflow.md.

from llard.workflow import FILES

# Snakemake would merge this file into one named by --configfile, which would inherit its dataset and epoch cap.
if not workflow.overwrite_configfiles:

    configfile: str(FILES / "config/config.yaml")


rule all:
    input:
        "results/table1.csv",


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/knowledge.smk"
include: "workflow/rules/llm.smk"
include: "workflow/rules/shards.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/reporting.smk"
include: "workflow/rules/comparing.smk"
