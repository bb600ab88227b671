"""Run every LLM stage on a dense slice of MovieLens, train on the result, and print the figures of docs/llm.md."""

import sys

from llard.data.movielens import read_movielens
from llard.data.splits import split
from llard.evaluation import evaluate
from llard.knowledge import KnowledgeSettings, explain_user
from llard.knowledge.llm import llm_knowledge
from llard.knowledge.llm.asking import Asker
from llard.models import Run
from llard.training import fit_with_validation

USERS, FILMS, HISTORY = 50, 30, range(6, 10)


def dense_slice():
    """The first users who like a handful of the most liked films. A small slice needs few replies."""
    log, films = read_movielens()
    log = log[log["rating"] >= 3]
    log = log[log["item"].isin(log["item"].value_counts().index[:FILMS])]
    log = log[log.groupby("user")["item"].transform("size").isin(HISTORY)]
    return split(log[log["user"].isin(log["user"].unique()[:USERS])], items=films)


def main(base_url):
    dataset, test_pairs = dense_slice()
    llm = {"model": "SmolLM2-360M-Instruct-q8_0", "provider": "llama.cpp", "base_url": base_url, "domain": "films"}
    llm |= {"server_name": "llama.cpp", "picks": 1, "timeout_seconds": 1800}
    settings = KnowledgeSettings.parse({"preference": "llm", "relation": "llm", "candidates": 4, "llm": llm})
    ask = Asker(settings.llm)
    knowledge = llm_knowledge(dataset, settings, ask)
    users, items = dataset.shape
    print(explain_user(dataset, knowledge.relations, dataset.users["id"][0]))
    print(f"\n{users} users, {items} films, {len(dataset.train)} training pairs")
    print("stage,prompts,replies,valid replies,prompt tokens per user,reply tokens per user")
    for report in ask.reports:
        counts = report.prompts, report.replies, report.prompts - report.failed
        print(report.stage, *counts, *(round(tokens / users) for tokens in report.usage), sep=",")
    print("Ratings:", knowledge.relations.ratings["rating"].value_counts().to_dict())
    print("Edges:", {step: len(getattr(knowledge.relations, step)) for step in ("noise", "similar_users", "interests")})
    model = fit_with_validation(Run.of("llard", "lightgcn", {}, 0), dataset, knowledge, device="cpu")
    print(f"Trained for {model.epochs} epochs on {model.sources}:", evaluate(model, dataset, test_pairs).means)


if __name__ == "__main__":
    main(sys.argv[1])
