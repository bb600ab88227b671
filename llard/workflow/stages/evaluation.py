from llard import evaluation
from llard.data.dataset import load_test_pairs
from llard.progress import say
from llard.reporting.results import Result, save_results
from llard.training import TrainedModel
from llard.workflow.job import Job
from llard.workflow.stages.data import load_dataset
from llard.workflow.stages.knowledge import load_knowledge
from llard.workflow.stages.training import TRAINING


def evaluate(job: Job) -> None:
    model = TrainedModel.load(job.inputs["model"])
    dataset = load_dataset(job, merged=job.settings["protocol"] == "refit")
    scores = evaluation.evaluate(model, dataset, load_test_pairs(job.inputs["test"]), load_knowledge(job))
    scores.save(job.outputs["evaluation"])
    result = Result(
        dataset=job.settings["dataset"],
        backbone=model.run.backbone,
        method=model.run.method,
        protocol=job.settings["protocol"],
        seed=model.run.seed,
        paper_dataset=job.settings["paper_dataset"],
        settings=job.settings["settings"] | {"method": model.run.settings.as_dict()},
        sources=list(model.sources),
        metrics=dict(scores.means),
        proposed_test_pairs=scores.proposed_test_pairs,
        **TRAINING.read_json(job.inputs["training"]),
    )
    save_results(job.outputs["result"], [result])
    say(", ".join(f"{metric} {value:.4f}" for metric, value in result.metrics.items()))
