"""A real Dask scheduler and worker processes on loopback. Each worker has a HOME of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.project import COMMANDS, wait_for

_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def need_loopback_only():
    if any(name != "lo" and not name.startswith(("br-", "veth")) for _, name in socket.if_nameindex()):
        pytest.skip("Dask looks for a route out, so it runs only on loopback alone (use `.ci/rig exec`)")


def tls_settings(folder, openssl):
    """Dask's variables for a new certificate, which is its own authority."""
    folder.mkdir()
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", key]
    subprocess.run([openssl, "req", "-x509", *new_key, "-subj", "/CN=test", "-out", certificate], check=True)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}


class DaskCluster:
    def __init__(self, folder, settings=None):
        need_loopback_only()
        self.folder, self.settings, self.processes = folder, settings or {}, {}
        file = folder / "scheduler.json"
        protocol = ["--protocol", "tls"] if settings else []
        self._start("scheduler", ["scheduler", "--port", "0", "--scheduler-file", file, *protocol])
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, *names, threads=1, **variables):
        """The agents that a worker runs can tell it by their `$HOME`, which ends in its name."""
        for name in names:
            self._start(name, ["worker", self.address, "--no-nanny", "--nthreads", str(threads)], variables)
        wait_for(lambda: all("Registered to" in (self.home(name) / "log").read_text() for name in names))

    def add_worker_without_goalmake(self, name):
        installed, packages = sysconfig.get_path("purelib"), self.folder / f"{name}-packages"
        packages.mkdir()
        for package in Path(installed).iterdir():
            if "goalmake" not in package.name:
                (packages / package.name).symlink_to(package)
        (packages / "sitecustomize.py").write_text(f"import sys\nsys.path.remove({installed!r})\n")
        self.add_workers(name, PYTHONPATH=str(packages))

    def home(self, name):
        return self.folder / name

    def kept_by(self, name, pattern):
        return list((self.home(name) / ".local/state/goalmake/cluster").glob(pattern))

    def kill(self, name):
        process = self.processes.pop(name)
        os.kill(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def _start(self, name, argv, variables=None):
        home = self.home(name)
        home.mkdir(parents=True)
        env = {"PATH": f"{COMMANDS}:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
        with (home / "log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *argv, *_QUIET],
                cwd=home,
                env=env | self.settings | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
