from pathlib import Path

from llard.errors import LlardError
from llard.progress import say
from llard.reporting import reference
from llard.reporting.results import load_results
from llard.reporting.table1 import write_table1
from llard.workflow.job import Job


def table1(job: Job) -> None:
    write_table1(job.outputs["table"], load_results(job.inputs.values()))
    say(f"Wrote {job.outputs['table']}")


def publish(job: Job) -> None:
    if not job.inputs:
        raise LlardError("No row of this config has finished. Make results/table1.csv with the same config first.")
    reference.publish(load_results(job.inputs.values()), Path(job.settings["to"]))
