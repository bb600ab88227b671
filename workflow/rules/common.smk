from llard.errors import LlardError
from llard.workflow import layout
from llard.workflow.failures import show_failures
from llard.workflow.machine import PYTHON, all_cores, gpus_per_job, share_of_cores
from llard.workflow.plan import Plan

try:
    plan = Plan(config)
    TRAINING_GPUS = gpus_per_job(workflow, plan.config.device)
except LlardError as error:
    raise WorkflowError(f"Bad config: {error}") from None

# The text encoder and the benchmarks use a GPU wherever there is one.
ANY_GPU = gpus_per_job(workflow, "auto")
RUN_JOB = "{PYTHON} -m llard.workflow.stages <<< {params.job:q} > {log:q} 2>&1"


onerror:
    show_failures(workflow)
