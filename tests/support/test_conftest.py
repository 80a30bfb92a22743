import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def run_suite(tmp_path, pytestconfig):
    def run(source, *options, **env):
        (tmp_path / "test_it.py").write_text(textwrap.dedent(source))
        env = {**os.environ, "PYTHONPATH": str(pytestconfig.rootpath), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
        argv = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", "-o", "markers=slow", *options]
        argv.append(f"--basetemp={tmp_path / 'temp'}")
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    return run


def test_even_a_session_fixture_sees_only_the_contributors_toolchains(run_suite, tmp_path, monkeypatch):
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    (tmp_path / "theirs/.rustup").mkdir(parents=True)
    source = """
        import os, pytest

        @pytest.fixture(scope="session")
        def early():
            return dict(os.environ)

        def test_it(early):
            for env in early, os.environ:
                assert [name for name, value in env.items() if "theirs" in value] == ["RUSTUP_HOME"]
    """
    names = "HOME XDG_CONFIG_HOME GIT_CONFIG_GLOBAL SSH_AUTH_SOCK GH_TOKEN CLAUDE_CONFIG_DIR CODEX_HOME SOME_API_KEY"
    theirs = dict.fromkeys(names.split(), str(tmp_path / "theirs"))

    assert "1 passed" in run_suite(source, **theirs)


@pytest.mark.parametrize(
    ("options", "summary"),
    [((), "1 skipped, 1 deselected, 1 xfailed"), (("--all", "--no-skips"), "1 failed, 1 passed, 1 xfailed")],
)
def test_options_add_slow_tests_and_forbid_skips(run_suite, options, summary):
    source = """
        import pytest

        def test_skips(tool):
            tool("no-such-program")

        @pytest.mark.slow
        def test_slow():
            pass

        @pytest.mark.xfail
        def test_known_fault():
            raise ValueError
    """

    assert summary in run_suite(source, *options)
