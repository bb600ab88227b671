from llard.benchmarks import serving
from llard.benchmarks.measurement import Options
from llard.benchmarks.timing import race
from tests.planted import planted_dataset


def test_the_suite_reads_every_row_and_times_both_kinds_of_request(monkeypatch):
    monkeypatch.setattr(serving, "LOG_ROWS", 2000)
    monkeypatch.setattr(serving, "dataset_named", lambda name: planted_dataset()[0])
    monkeypatch.setattr(serving, "race", lambda case, size, calls, seconds: race(case, size, calls, seconds=1e-9))
    found = list(serving.run(Options(None, ("planted",), False)))
    assert [each.size for each in found] == ["2,000 CSV rows", "planted", "planted"]
    assert all(each.seconds > 0 for each in found)
