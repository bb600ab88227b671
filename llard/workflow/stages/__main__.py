"""Run the job whose text is on standard input. An argument gives its untracked settings."""

import sys
from importlib import import_module

from llard.errors import LlardError
from llard.workflow.job import Job


def main() -> None:
    job = Job.from_text(sys.stdin.read(), *sys.argv[1:])
    module, name = job.function.split(".")
    try:
        getattr(import_module(f"llard.workflow.stages.{module}"), name)(job)
    except LlardError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
