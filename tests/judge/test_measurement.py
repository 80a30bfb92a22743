import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalmake.errors import Refused
from goalmake.judge.measurement import Baseline, Reading, Unreadable, check_pipes, compile_metric, read, show

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
finite = st.floats(allow_nan=False, allow_infinity=False)


def reading(stdout, metric=None, code=0, baseline=None, stderr=""):
    return read(code, stdout, stderr, metric and compile_metric(metric), baseline)


@pytest.mark.parametrize(
    ("stdout", "value", "unit"),
    [
        ("12\n3\n\n  \n", 3, ""),
        ("Found 3 errors.", 3, ""),
        ("score=-1.5e3", -1500, ""),
        ("\u22122", -2, ""),
        ("+.5", 0.5, ""),
        ("\x1b[1;31m7\x1b[0m", 7, ""),
        ("10%\r50%\r85.5%\r\n", 85.5, "%"),
        ("py311 E501 utf-8 v1.2 1.2.3 3fa9c1 2nd x86_64: 4", 4, ""),
        ("took 900 ms", 900, "ms"),
        ("1.2s", 1.2, "s"),
        ("real\t1m2.5s", 62.5, "s"),
        ("830 req/s", 830, "req/s"),
        ("12K\tbuild", 12, "K"),
        ("3 todo.txt", 3, ""),
        ("info: 3", 3, ""),
    ],
)
def test_the_last_line_gives_the_number(stdout, value, unit):
    assert reading(stdout) == Reading(value, unit)


@pytest.mark.parametrize(
    "stdout", ["3 of 4", "3/4", "1,234", "1,5", "1_000", "1 234", "0:03", "3-4", "nan", "loss: -inf", "1e999", "ok", ""]
)
def test_what_is_ambiguous_is_an_error_that_points_to_metric(stdout):
    with pytest.raises(Unreadable) as error:
        reading(stdout, code=1)
    assert "metric=" in error.value.remedy


@pytest.mark.parametrize(
    ("stdout", "metric", "expected"),
    [
        ("Found 9\nFound 2 in 5 files", r"Found (\d+)", Reading(2)),
        ("a 1 b 2", r"\d+", Reading(2)),
        ("TOTAL 10 2 80%\n3 passed", r"^TOTAL.* (\d+)%$", Reading(80, "%")),
        ("mean 1.2 s +- 3 ms", r"mean ([\d.]+)", Reading(1.2, "s")),
        ("mean 12 ms", r"mean (.*)", Reading(12, "ms")),
        ("Found 3.", r"Found ([\d.]+)", Reading(3)),
        ("1 failed, 20 passed", r"(\d+) failed", Reading(1)),
    ],
)
def test_metric_takes_its_last_match(stdout, metric, expected):
    assert reading(stdout, metric, stderr="Found 77") == expected


def test_metric_falls_back_to_stderr():
    assert reading("nothing", r"Found (\d+)", stderr="Found 4") == Reading(4)


@pytest.mark.parametrize(
    ("stdout", "metric"), [("Found 1,234", r"Found (\d+)"), ("1,234 bad", r"(\d+) bad"), ("85.5%", r"(\d+)%")]
)
def test_part_of_a_number_is_not_read(stdout, metric):
    with pytest.raises(Unreadable, match="part of a number"):
        reading(stdout, metric)


@pytest.mark.parametrize("metric", ["(", r"(\d)(\d)", " ", "a{99999999999999999999}"])
def test_a_bad_metric_is_refused(metric):
    with pytest.raises(Refused):
        compile_metric(metric)


@pytest.mark.parametrize(
    ("code", "baseline"), [(None, None), (126, None), (127, None), (137, None), (-9, None), (2, Baseline(1))]
)
def test_a_broken_tool_gives_no_measurement(code, baseline):
    with pytest.raises(Unreadable):
        reading("0", code=code, baseline=baseline)


@pytest.mark.parametrize(("code", "baseline"), [(16, None), (0, Baseline(16)), (1, Baseline(0)), (16, Baseline(16))])
def test_exit_codes_that_may_come_with_a_number(code, baseline):
    assert reading("5", code=code, baseline=baseline) == Reading(5)


@pytest.mark.parametrize("metric", [None, r"Found (\d+)"])
def test_silence_is_zero_only_when_a_failing_command_now_passes(metric):
    assert reading("All checks passed!", metric, baseline=Baseline(1)) == Reading(0)
    for code, baseline in ((1, Baseline(1)), (0, Baseline(0))):
        with pytest.raises(Unreadable):
            reading("All checks passed!", metric, code, baseline)
    with pytest.raises(Unreadable) as error:
        reading("All checks passed!", metric)
    assert "already be met" in error.value.remedy


@pytest.mark.parametrize("metric", [None, r"loss ([\d.]+)", r"loss (\S+)"])
def test_nan_is_never_zero(metric):
    with pytest.raises(Unreadable, match="finite"):
        reading("loss NaN", metric, baseline=Baseline(1))


@pytest.mark.parametrize(
    ("stdout", "unit", "value"),
    [("1.2 s", "ms", 1200), ("2 MiB", "KiB", 2048), ("1 GB/s", "MB/s", 1000), ("2k", "", 2000)],
)
def test_units_are_converted_into_the_baselines(stdout, unit, value):
    assert reading(stdout, baseline=Baseline(0, unit)) == Reading(value, unit)


@pytest.mark.parametrize(("stdout", "unit"), [("3 MB", "ms"), ("3", "ms"), ("3 s", ""), ("3 ms/op", "ms")])
def test_units_that_do_not_compare_are_an_error(stdout, unit):
    with pytest.raises(Unreadable, match="baseline"):
        reading(stdout, baseline=Baseline(0, unit))


@pytest.mark.parametrize("filler", ["9", "\x1b[", "1.", "a"])
def test_a_huge_line_ends(filler):
    line = filler * (2_000_000 // len(filler)) + "z"
    assert reading(f"{line}\n5 failed", r".*?(\d+) failed") == Reading(5)
    with pytest.raises(Unreadable):
        reading(line, code=1)


def test_a_match_in_the_middle_of_a_long_line_is_found():
    for padding in range(5000, 5330, 7):
        assert reading(f"{'x' * 900} 123456 ms {'y' * padding}", r"(\d+) ms") == Reading(123456, "ms")


@seeded
@given(finite, st.text(), st.sampled_from(["{}", "value: {}", "\x1b[32m{}\x1b[0m\r\n"]))
def test_any_printed_number_is_read_back(value, earlier, layout):
    assert reading(f"{earlier}\n{layout.format(repr(value))}").value == value


@seeded
@given(st.text("0123456789.,-+e%ms \n\r\x1b[nai\u0663"), st.sampled_from([None, r"(\S+)", r"\d*", r"(x)?\d"]))
def test_any_output_is_a_finite_number_or_unreadable(stdout, metric):
    try:
        assert math.isfinite(reading(stdout, metric, baseline=Baseline(1, "ms")).value)
    except Unreadable as error:
        assert error.problem


def test_show():
    assert [show(3.0), show(-0.0), show(0.1 + 0.2, "s"), show(80, "%"), show(1e7)] == [
        "3",
        "0",
        "0.3 s",
        "80%",
        "10000000",
    ]


@pytest.mark.parametrize("complaint", ["sh: 1: lint: not found", "/bin/sh: line 1: lint: command not found"])
def test_a_missing_tool_is_no_measurement_only_where_the_criterion_pipes_from_it(complaint):
    with pytest.raises(Unreadable, match="pipes from lint"):
        check_pipes("cd src && lint . | wc -l", complaint)
    for script in ("lint || echo 100", "make lint-all | wc -l", "./run-tests | tail -1", "lint; ls | wc -l"):
        check_pipes(script, complaint)
