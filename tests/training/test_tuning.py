import pytest

from llard.models import Run
from llard.training import TrainedModel
from llard.training.tuning import tune


class Fitter:
    def __init__(self, dies_at=None):
        self.runs, self.dies_at = [], dies_at

    def __call__(self, run):
        if len(self.runs) == self.dies_at:
            raise KeyboardInterrupt
        self.runs.append(run)
        return TrainedModel(run, None, ("none", "none"), [{"validation": len(str(run))}], 1, "patience")


def test_a_resumed_search_repeats_no_trial_and_ends_as_an_unbroken_one(tmp_path):
    run, second = Run.of("normal", None, {"learning_rate": 0.007, "dim": 8}), Fitter()
    with pytest.raises(KeyboardInterrupt):
        tune(run, Fitter(dies_at=2), 5, tmp_path / "broken")
    trials = tune(run, second, 5, tmp_path / "broken")

    assert trials == tune(run, Fitter(), 5, tmp_path / "unbroken")
    assert trials[0].values["learning_rate"] == 0.007
    assert [(tried.settings.l2, tried.settings.dim) for tried in second.runs] == [
        (t.values["l2"], 8) for t in trials[2:]
    ]


@pytest.mark.parametrize(("method", "points"), [("normal", 12), ("popular", 1)])
def test_a_small_space_is_searched_whole_with_no_point_twice(method, points, tmp_path):
    fitter = Fitter()
    assert len(tune(Run.of(method), fitter, 50, tmp_path / "journal")) == len(set(fitter.runs)) == points
