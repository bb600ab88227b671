"""Table 1's CSV is the default target, so its job loads as little as it can."""

from llard.progress import say
from llard.reporting.results import Omission, load_entries
from llard.reporting.table1 import write_table1
from llard.workflow.job import Job


def table1(job: Job) -> None:
    entries = load_entries(job.inputs.values()) + [Omission(**fields) for fields in job.settings["omissions"]]
    write_table1(job.outputs["table"], entries, list(job.settings["labels"]))
    say(f"Wrote {job.outputs['table']}")
