import json
import shutil
from pathlib import Path

from llard.benchmarks.loopback import Response, invented_completion, serving
from llard.knowledge import Relations, TextVectors
from llard.knowledge.llm.prompts import BUILT_IN
from llard.workflow import run
from tests.workflow.project import SPLIT, by_rule, pending, pending_jobs, word_counts, write_split

STAGES = ["item_profiles", "user_profiles", "keywords", "vectors", "ratings", "relations"]
FINAL_RULES = {"llm_vectors", "llm_relations"}


def invented(request):
    body = json.loads(request.content)
    if not request.path.endswith("/embeddings"):
        return Response(invented_completion(body))
    rows = [{"index": row, "embedding": word_counts(text).tolist()} for row, text in enumerate(body["input"])]
    return Response({"data": rows, "usage": {"prompt_tokens": 1}})


def test_shards_make_every_call_once_and_leave_none_to_their_stage():
    requests = []
    write_split(users=8, items=16, topics=2, history=4)
    with serving(lambda request: requests.append(request.content) or invented(request)) as url:
        llm = {"model": "chat", "embedding_model": "embed", "base_url": url}
        knowledge = {"preference": "llm", "relation": "llm", "llm": llm}
        config = {"datasets": {"tiny": SPLIT}, "knowledge": knowledge, "only": "gmf/llard", "shards": 2}
        Path("llm.yaml").write_text(json.dumps(config))
        assert run(["--until", *FINAL_RULES, "--configfile", "llm.yaml"]) == 0

    assert len(requests) == len(set(requests))
    calling = [log for log in Path("results/logs").rglob("*.log") if "about to make" in log.read_text()]
    assert {log.parts[2] for log in calling} == {f"llm_{stage}_shard" for stage in STAGES}
    assert {log.stem for log in calling} == {"1-of-2", "2-of-2"}


def test_each_stage_runs_once_and_reruns_for_its_own_changes_alone(capfd):
    estimated_before_call = []

    def respond(request):
        estimated_before_call.append(any(Path("results").rglob("estimate.json")))
        return invented(request)

    def config(**changes):
        knowledge = {"preference": "llm", "relation": "llm", "llm": llm | changes}
        return {"datasets": {"tiny": SPLIT}, "knowledge": knowledge, "only": "gmf/llard", "protocols": "refit"}

    def pending_llm_rules(**changes):
        return {rule for rule in pending(config(**changes)) if rule.startswith("llm_")}

    write_split(users=8, items=16, topics=2, history=4)
    shutil.copytree(BUILT_IN, "prompts")
    with serving(respond) as url:
        llm = {"model": "chat", "embedding_model": "embed", "base_url": url, "prompts": "prompts"}
        Path("llm.yaml").write_text(json.dumps(config()))
        assert run(["--until", *FINAL_RULES, "--configfile", "llm.yaml"]) == 0

    assert set(estimated_before_call) == {True}
    assert "Estimate for chat" in capfd.readouterr().err
    (refit,) = by_rule(pending_jobs(config()))["refit"]
    assert (
        TextVectors.load(Path(refit.input.vectors)).source
        == Relations.load(Path(refit.input.relations)).source
        == "llm"
    )

    assert pending_llm_rules() == set()
    assert pending_llm_rules(concurrency=1, max_spend=5, input_price=1, output_price=1, embedding_price=1) == set()
    assert pending_llm_rules(picks=1) == {"llm_relations"}
    assert len(pending_llm_rules(model="other")) == 7
    Path("prompts/ratings.txt").write_text("Rate each item, in JSON.")
    assert pending_llm_rules() == {"llm_ratings", "llm_relations"}
    Path("prompts/user_profile.txt").write_text("Describe the user, in JSON.")
    assert pending_llm_rules() == {f"llm_{stage}" for stage in STAGES[1:]}
    next(Path("results").rglob("estimate.shown")).touch()
    assert "llm_item_profiles" not in pending_llm_rules()
