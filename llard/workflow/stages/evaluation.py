from llard import evaluation
from llard.data.dataset import load_test_pairs
from llard.progress import say
from llard.reporting.results import Result, save_entries
from llard.training import TrainedModel
from llard.workflow.job import Job
from llard.workflow.stages.data import load_dataset
from llard.workflow.stages.knowledge import load_knowledge
from llard.workflow.stages.training import TRAINING


def evaluate(job: Job) -> None:
    model = TrainedModel.load(job.inputs["model"])
    dataset = load_dataset(job, merged=job.settings["entry"]["protocol"] == "refit")
    scores = evaluation.evaluate(model, dataset, load_test_pairs(job.inputs["test"]), load_knowledge(job))
    scores.save(job.outputs["evaluation"])
    result = Result(
        **job.settings["entry"],
        seed=model.run.seed,
        settings={part: job.settings[part] for part in ("data", "knowledge")}
        | {"method": model.run.settings.as_dict()},
        sources=list(model.sources),
        metrics=dict(scores.means),
        proposed_test_pairs=scores.proposed_test_pairs,
        **TRAINING.read_json(job.inputs["training"]),
    )
    save_entries(job.outputs["result"], [result])
    say(", ".join(f"{metric} {value:.4f}" for metric, value in result.metrics.items()))
