"""What the test runners' own settings bring in: set-up files, plugins and other names for test files."""

import posixpath
import re

from goalmake.judge.guards.reach import Reach

_PYTEST = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_JAVASCRIPT = (
    "package.json",
    ".mocharc.json",
    *(
        f"{tool}.config.{end}"
        for tool in ("jest", "vitest", "vite")
        for end in ("js", "ts", "mjs", "cjs", "mts", "json")
    ),
)
_VALUE = r"""["']?\s*[:=]\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)"""
_SETUP = r"\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|reporters|runner|testResultsProcessor)"


def take_in(reach: Reach) -> list[str]:
    """Add what the settings load to `reach`, and return further patterns of test files."""
    patterns = []
    for folder in sorted(reach.folders):

        def read(names: tuple[str, ...], folder: str = folder) -> str:
            return "\n".join(reach.read(posixpath.join(folder, name)) or "" for name in names)

        if "pytest" in reach.words:
            settings = read(_PYTEST)
            options = " ".join(re.findall(rf"\baddopts{_VALUE}", settings))
            reach.mention(options)
            declared = " ".join(re.findall(rf"\bpytest_plugins{_VALUE}", read(("conftest.py", "tests/conftest.py"))))
            for plugin in re.findall(r"""-p["', ]+([\w.]+)""", options) + re.findall(r"""["']([\w.]+)""", declared):
                reach.module(plugin, folder)
            named = re.findall(r"[\w*?/-]+\.py", " ".join(re.findall(rf"\bpython_files{_VALUE}", settings)))
            patterns += [pattern for pattern in named if pattern != "*.py"]
        if reach.words & {"jest", "vitest", "mocha"}:
            for value in re.findall(rf"""{_SETUP}["']?\s*:\s*(\[[^\]]*\]|["'][^"']*["'])""", read(_JAVASCRIPT)):
                for path in re.findall(r"""["'](?:<rootDir>/)?([^"']+\.[cm]?[jt]sx?)["']""", value):
                    reach.script(path, folder)
    return patterns
