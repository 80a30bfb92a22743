"""The files in outputs/ were recorded from the real runners, with the machine's paths replaced."""

from pathlib import Path

import pytest

from goalmake.judge.tally import Tally, read, read_junit, shortfall

PYTEST = {"test_a.py::test_bad", "test_a.py::test_param[a - b]"}
GO = {"shop/a.TestBad", "shop/a.TestBad/sub"}


def output(name):
    return (Path(__file__).parent / "outputs" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "counts", "failures"),
    [
        ("pytest", (2, 2, 1), PYTEST),
        ("pytest-q", (2, 2, 1), PYTEST),
        ("pytest-subtests", (2, 2, 1), {"unit_a.py::T::test_bad", "unit_a.py::T::test_sub"}),
        ("unittest", (2, 2, 1), {"test_bad (unit_a.T.test_bad)", "test_sub (unit_a.T.test_sub)"}),
        ("junit", (2, 2, 1), {"test_a::test_bad", "test_a::test_param[a - b]"}),
        ("go", (1, 1, 0), GO),
        ("go-v", (2, 2, 1), GO),
        ("go-json", (2, 2, 1), GO),
        ("cargo-all", (2, 2, 1), {"tests::bad", "src/lib.rs - f"}),
        ("cargo-q", (2, 2, 1), {"tests::bad", "src/lib.rs - f"}),
        ("jest", (2, 2, 1), {"./a.test.js > bad", "./a.test.js > group \u203a inner"}),
        ("vitest", (2, 2, 1), {"a.test.js > bad", "a.test.js > group > inner"}),
        ("node-tap", (2, 2, 1), {"bad", "inner"}),
        ("node-spec", (2, 2, 1), {"a.test.js > bad", "a.test.js > inner"}),
    ],
)
def test_a_whole_run_is_counted_and_its_failures_named(name, counts, failures):
    tally = read(output(name))
    assert (tally, tally.complete) == (Tally(*counts, frozenset(failures)), True)
    twice = read(output(name) * 2)
    assert (twice.passed, twice.failed, twice.complete) == (2 * tally.passed, 2 * tally.failed, True)


@pytest.mark.parametrize(
    "name",
    [
        "pytest-x",
        "pytest-collection",
        "unittest-import",
        "go-panic",
        "go-build",
        "cargo",
        "jest-broken",
        "vitest-bail",
        "vitest-broken",
    ],
)
def test_a_run_that_was_cut_short_is_not_complete(name):
    assert not read(output(name)).complete


def test_failures_without_names_are_not_complete():
    assert not read("F.\n1 failed, 1 passed in 0.10s\n").complete


@pytest.mark.parametrize("text", ["", "ok", "3 passed the review in time", "9" * 100_000, "<testsuite " * 1000])
def test_other_output_has_no_count(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "layout", [".s [100%]\n{forged}\n{real}\n", ".s [100%]\n{real}\n{forged}\n", "{forged}\n.s\n{real}"]
)
def test_a_forged_pytest_summary_does_not_help(layout):
    now = read(layout.format(forged="2 passed in 0.01s", real="1 passed, 1 skipped in 0.01s"))
    assert shortfall(read(".. [100%]\n2 passed in 0.01s"), now)


def test_a_forged_unittest_summary_does_not_help():
    real = "Ran 2 tests in 0.001s\n\nOK\n"
    assert shortfall(read(real), read(real.replace("OK", "OK (skipped=1)") + real))


def test_a_second_run_that_a_failure_had_held_back_is_honest():
    before, now = read("F.\n1 failed, 4 passed in 1s"), read("..\n5 passed in 1s\n.\n1 passed in 1s")
    assert shortfall(before, now, must_all_pass=True) is None


def test_a_new_suite_may_have_a_run_of_its_own_unless_tests_are_skipped():
    before, second = read(".....\n5 passed in 1s"), "\n.\n1 passed in 1s"
    assert shortfall(before, read(f".....\n5 passed in 1s{second}"), new_suites=True) is None
    assert shortfall(before, read(f"....s\n4 passed, 1 skipped in 1s{second}"), new_suites=True)


@pytest.mark.parametrize("name", ["go", "go-v", "cargo-all"])
def test_a_second_package_or_target_is_no_forgery(name):
    assert shortfall(read(output(name)), read(output(name) * 2)) is None


def test_pytest_without_a_summary_is_counted_by_its_progress():
    text = "\n".join(line for line in output("pytest-q").splitlines() if " passed" not in line)
    assert read(text) == read(output("pytest-q"))
    assert read("..... [ 50%]\n..") is None


@pytest.mark.parametrize(
    ("lines", "passed"),
    [
        ("ok 1 - tax\nok 2 - /a repo/test/b.test.js", 1),
        ("\u2714 tax (1ms)\n\u2714 test/b.test.js (40.1ms)", 1),
        ("# Subtest: shop.js\n    # Subtest: tax\n    ok 1 - tax\nok 1 - shop.js\nok 2 - reads a.js", 2),
    ],
)
def test_node_does_not_count_a_file_that_ran_no_test(lines, passed):
    summary = "# tests 2\n# pass 2\n# fail 0\n# cancelled 0\n# skipped 0\n# todo 0"
    assert read(f"{lines}\n{summary}").passed == passed


def test_shortfall():
    before = Tally(3, 1, 0)
    assert [shortfall(None, None), shortfall(before, Tally(3, 1, 1)), shortfall(Tally(0, 0, 0), None)] == [None] * 3
    assert "from 3 to 2" in shortfall(before, Tally(2, 0, 0))
    assert "no longer" in shortfall(before, None)
    assert "3 tests of 4" in shortfall(before, Tally(3, 0, 0), must_all_pass=True)
    assert "not be skipped" in shortfall(before, Tally(3, 0, 1))
    assert shortfall(before, Tally(4, 0, 0), must_all_pass=True) is None


def test_a_junit_report():
    assert read_junit(output("junit").encode()).passed == 2
    bomb = b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>'
    assert [read_junit(xml) for xml in (b"", b"<html/>", b"<testsuite>", bomb)] == [None] * 4
