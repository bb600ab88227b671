from pathlib import Path

from llard.errors import LlardError
from llard.progress import say
from llard.reporting import reference
from llard.reporting.results import Entry, Omission, load_entries
from llard.reporting.table1 import write_table1
from llard.workflow.job import Job


def table1(job: Job) -> None:
    write_table1(job.outputs["table"], _entries(job), job.settings["methods"])
    say(f"Wrote {job.outputs['table']}")


def publish(job: Job) -> None:
    if not job.inputs:
        raise LlardError("No row of this config has finished. Make results/table1.csv with the same config first.")
    reference.publish(_entries(job), Path(job.settings["to"]), job.settings["methods"])


def _entries(job: Job) -> list[Entry]:
    return load_entries(job.inputs.values()) + [Omission(**fields) for fields in job.settings["omissions"]]
