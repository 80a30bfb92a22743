import pytest

from goalmake.errors import Refused
from goalmake.judge.measurement import Reading
from goalmake.judge.target import parse


@pytest.mark.parametrize(
    ("until", "baseline", "aim", "near_miss", "hit"),
    [
        ("<= 0", Reading(3), "<= 0", 1, 0),
        (">80", Reading(3), "> 80", 80, 81),
        ("== 0", Reading(3), "== 0", -1, 0),
        (">= 80%", Reading(50, "%"), ">= 80%", 79.9, 80),
        (">= 80%", Reading(50), ">= 80", 79.9, 80),
        ("< 200ms", Reading(1, "s"), "< 0.2 s", 0.2, 0.19),
        ("< -1.5", Reading(0), "< -1.5", -1.5, -2),
        ("-20%", Reading(100, "ms"), "<= 80 ms", 81, 80),
        ("-10%", Reading(1.1), "<= 0.99", 1, 0.99),
        ("-20%", Reading(-10), "<= -12", -11, -12),
        ("+5", Reading(70, "%"), ">= 75%", 74, 75),
    ],
)
def test_a_target_is_reached_at_its_threshold(until, baseline, aim, near_miss, hit):
    found = parse(until).at(baseline)
    assert (str(found), found.reached(near_miss), found.reached(hit)) == (aim, False, True)
    assert found.gain(hit, baseline.value) > 0


@pytest.mark.parametrize(("until", "gain"), [("min", 2), ("MAX", -2)])
def test_min_and_max_are_never_reached(until, gain):
    aim = parse(until).at(Reading(3))
    assert (parse(until).open_ended, aim.threshold, aim.reached(0), aim.gain(1, 3)) == (True, None, False, gain)


def test_overshooting_an_exact_target_is_no_gain():
    assert parse("== 10").at(Reading(8)).gain(15, 8) < 0


@pytest.mark.parametrize("until", ["", "0", "<", "<= nan", "< 1e999", "=> 3", "!= 0", "-0%", "< 1,000", "lowest"])
def test_a_bad_target_is_refused(until):
    with pytest.raises(Refused):
        parse(until)


@pytest.mark.parametrize(("until", "baseline"), [("< 1s", Reading(3, "MB")), ("< 1s", Reading(3)), ("+5%", Reading(0))])
def test_a_target_that_does_not_fit_the_baseline_is_refused(until, baseline):
    with pytest.raises(Refused):
        parse(until).at(baseline)
