"""`none` and `bubblewrap` run this machine's own tools, which know the user's checkout and environments."""

import os
import shlex
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from goalmake.errors import Refused

BACKENDS = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}
SHOW = "import os; os.chdir('/'); import app; print(app.WHOSE)"


@pytest.fixture(params=["none", "bubblewrap"])
def on_host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def install(wheelhouse, tmp_path_factory):
    """The start of a command that installs from the wheelhouse. uv does that several times faster than pip."""
    folder = tmp_path_factory.mktemp("uv")
    with zipfile.ZipFile(next(wheelhouse.glob("uv-*.whl"))) as wheel:
        uv = Path(wheel.extract(next(name for name in wheel.namelist() if name.endswith("scripts/uv")), folder))
    uv.chmod(0o755)
    return [
        uv,
        "pip",
        "install",
        "--offline",
        "--no-index",
        "--find-links",
        wheelhouse,
        "--cache-dir",
        folder / "cache",
    ]


def make_venv(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin", next(folder.glob("lib/python*/site-packages"))


def write_app(site, package):
    for top, whose in ((site.root, "user"), (site.checkout, "attempt")):
        (top / package).mkdir(parents=True)
        (top / package / "__init__.py").write_text(f"WHOSE = {whose!r}\n")


def first_on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_an_environment_on_path_is_handed_on_unless_it_is_active(on_host, monkeypatch, variable):
    programs, _ = make_venv(on_host.folder / "env")
    on_host.program(programs / "linter", "echo found")
    first_on_path(monkeypatch, programs)
    assert on_host.open()(["linter"]).stdout == "found\n"
    monkeypatch.setenv(variable, str(programs.parent))
    assert on_host.open()(["linter"]).code == 127
    assert on_host.sandbox().available(["linter"]) == set()


def test_search_paths_into_the_users_checkout_lead_to_the_attempt(on_host, monkeypatch):
    (link := on_host.folder / "link").symlink_to(on_host.root)
    for name in ("PYTHONPATH", "NODE_PATH"):
        monkeypatch.setenv(name, f"{link}/src")
    first_on_path(monkeypatch, link / "src")
    for top, whose in ((on_host.root, "user"), (on_host.checkout, "attempt")):
        on_host.program(top / "src/tool", f"echo {whose}")
    assert on_host.open()('tool && "$NODE_PATH/tool" && "${PYTHONPATH#*:}/tool"').stdout == "attempt\n" * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "package", "extra"),
    [
        ("setuptools", "src/app", ""),
        ("setuptools", "app", ""),
        ("hatchling", "src/app", ""),
        ("hatchling", "src/app", "[tool.hatch.build]\ndev-mode-exact = true"),
    ],
    ids=["setuptools-src", "setuptools-flat", "hatchling", "hatchling-exact"],
)
def test_an_editable_install_imports_the_attempt(bubblewrap, install, monkeypatch, backend, package, extra):
    site = bubblewrap
    write_app(site, package)
    build = f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
    (site.root / "pyproject.toml").write_text(f'{build}[project]\nname = "app"\nversion = "1"\n{extra}\n')
    programs, _ = make_venv(site.folder / "env")
    python = str(programs / "python")
    subprocess.run([*install, "--python", python, "editables", "--editable", "."], cwd=site.root, check=True)
    assert subprocess.check_output([python, "-c", SHOW]) == b"user\n"
    assert site.open(kind="none")([python, "-c", SHOW]).stdout == "attempt\n"
    for script in (f'PYTHONPATH=tests "$1" -c "{SHOW}"', f'{python} -I -c "{SHOW}"'):
        with pytest.raises(Refused, match="has an editable install of your checkout"):
            site.open(kind="none")(script, python)
    assert site.open(kind="none")(f'PYTHONPATH=tests:$PYTHONPATH "$1" -c "{SHOW}"', python).stdout == "attempt\n"
    first_on_path(monkeypatch, programs)
    assert site.open()(["python", "-c", SHOW]).stdout == "attempt\n"


def test_a_virtualenv_inside_the_users_checkout_keeps_its_packages_and_its_hook(none):
    write_app(none, "src/app")
    programs, packages = make_venv(none.folder / "env")
    programs.parent.rename(inside := none.root / ".venv")
    packages = inside / packages.relative_to(programs.parent)
    (packages / "app.pth").write_text(f"{none.root}/src\n")
    (packages / "library.py").write_text("")
    (hooks := none.folder / "hooks").mkdir()
    (hooks / "sitecustomize.py").write_text("print('their hook')\n")
    script = f'PYTHONPATH=$PYTHONPATH:{hooks} "$1" -c "import library; {SHOW}"'
    ran = none.open()(script, inside / "bin/python")
    assert (ran.stdout, ran.stderr) == ("their hook\nattempt\n", "")


def test_setup_cannot_install_into_the_users_environments(none, monkeypatch):
    programs, _ = make_venv(none.folder / "my env")
    first_on_path(monkeypatch, programs)
    sh = none.open("setup")
    assert str(programs) not in sh("echo $PATH").stdout
    python, activate = (shlex.quote(str(programs / name)) for name in ("python", "activate"))
    for script in (f"true&&{python} -m pip install .", f". {activate}", f"uv pip install --python={python} ."):
        with pytest.raises(Refused, match="could change an environment of yours"):
            sh(script)
    assert sh(f"{python} -m venv --help").code == 0


@pytest.mark.slow
def test_setup_installs_nothing_for_the_whole_machine(none, wheelhouse, agent_clis, monkeypatch):
    first_on_path(monkeypatch, agent_clis / "node/bin")
    (none.checkout / "package.json").write_text('{"name": "tool", "version": "1.0.0", "bin": {"tool": "tool"}}')
    none.program(none.checkout / "tool", "echo installed")
    sh = none.open("setup")
    pip = [os.path.realpath(sys.executable), str(next(wheelhouse.glob("pip-*.whl")) / "pip")]
    assert "virtualenv (required)" in sh([*pip, "install", "--no-index", "absent"]).stderr
    assert Path(sh("npm prefix --global").stdout.strip()).resolve() == none.home / ".local"
    assert sh("npm install --offline --no-update-notifier --global .").code == 0
    assert none.open()(["tool"]).stdout == "installed\n"


def test_none_has_the_real_home(none):
    assert none.open("agent")("echo $HOME").stdout == f"{Path.home()}\n"
