from dataclasses import dataclass
from typing import Literal

import pytest

from llard.models import Run
from llard.settings import SettingError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class Inner(Settings):
    rate: float = setting(0.5, "", above=0, at_most=1)


@dataclass(frozen=True, kw_only=True)
class Outer(Settings):
    count: int | None = setting(None, "", at_least=1)
    flag: bool = setting(True, "")
    mode: Literal["fast", "slow"] = setting("fast", "")
    seeds: tuple[int, ...] = setting((0,), "", at_least=0)
    inner: Inner = setting(Inner(), "")


def test_text_from_yaml_or_a_command_line_is_converted():
    parsed = Outer.parse({"count": "8", "flag": "False", "seeds": 3, "inner": {"rate": "1e-3"}})
    assert parsed == Outer(count=8, flag=False, seeds=(3,), inner=Inner(rate=0.001))
    assert Outer.parse(parsed.as_dict()) == parsed


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"cuont": 1}, "unknown setting 'cuont'. Did you mean 'count'"),
        ({"count": 0}, "count: must be at least 1, not 0"),
        ({"count": 2.5}, "count: expected a whole number"),
        ({"count": True}, "count: expected a whole number"),
        ({"flag": "maybe"}, "flag: expected true or false"),
        ({"mode": "fats"}, "mode: .* Did you mean 'fast'"),
        ({"seeds": [1, -1]}, "seeds: must be at least 0"),
        ({"inner": {"rate": "nan"}}, "inner.rate: expected a number"),
        ({"inner": 3}, "inner: expected a section"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(SettingError, match=message):
        Outer.parse(values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["LLaRD"], "Did you mean 'llard'"),
        (["sgl", "gmf"], "sgl backbone 'gmf'"),
        (["normal", None, {"beta": 1}], "beta"),
    ],
)
def test_a_bad_run_is_refused(arguments, message):
    with pytest.raises(SettingError, match=message):
        Run.of(*arguments)
