"""From a config to jobs. A job's key holds a hash of its settings, so runs with other settings are never lost.

Each function that adds jobs returns their outputs, which are the next job's inputs.
"""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import chain
from typing import Any

from llard.models import METHODS
from llard.workflow import layout
from llard.workflow.config import Config, experiments
from llard.workflow.plan.jobs import Jobs, unnamed
from llard.workflow.plan.runs import add_run


class Plan(Jobs):
    """Every job of a config."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__()
        self.config = config = Config.parse(values)
        rows, omissions = [], []
        for experiment in experiments(config):
            if reason := experiment.obstacle():
                omissions.append(asdict(experiment.entry()) | {"reason": reason})
            else:
                rows.append([add_run(self, experiment, run, config.device)["result"] for run in experiment.runs])
        finished = [row for row in rows if all(result.exists() for result in row)]
        table = {"methods": list(METHODS), "omissions": omissions}
        self.add(layout.TABLE1, "", unnamed(chain(*rows)), table)
        self.add(layout.PUBLISH, "", unnamed(chain(*finished)), table | {"to": config.publish_to})
