"""Make Python import the checkout under test where an editable install points at the user's own.

goalmake puts this folder on PYTHONPATH when it runs the machine's own interpreters, which may be old ones. Python
imports this module after it has read the `.pth` files. It costs every start, so it imports nothing new.
"""

import os
import sys

ROOT = os.path.realpath(os.environ.get("GOALMAKE_ROOT", os.sep))
CHECKOUT = os.environ.get("GOALMAKE_CHECKOUT")


def inside(path, folder):
    return (path + os.sep).startswith(folder + os.sep)


def repointed(path):
    """The same place in the checkout, unless it is an interpreter's own, as in a virtualenv inside the repository."""
    if not isinstance(path, str) or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if not inside(real, ROOT) or any(inside(real, folder) for folder in LEFT_ALONE):
        return path
    below = real[len(ROOT) :]
    return path if "site-packages" in below.split(os.sep) else CHECKOUT + below


def repoint_table(table):
    for name, value in table.items():
        table[name] = [repointed(path) for path in value] if isinstance(value, list) else repointed(value)


def listed_in_pth_files():
    """Python skips a listed folder that does not exist, and bubblewrap hides the user's checkout."""
    for folder in sys.path:
        names = os.listdir(folder) if folder.endswith("-packages") and os.path.isdir(folder) else []
        for name in sorted(names):
            path = os.path.join(folder, name)
            if name.endswith(".pth") and os.access(path, os.R_OK):
                with open(path, "rb") as file:
                    yield from map(os.fsdecode, file.read().splitlines())


def repoint_editable_installs():
    skipped = [entry for entry in listed_in_pth_files() if entry not in sys.path and repointed(entry) != entry]
    sys.path[:] = [repointed(entry) for entry in sys.path + skipped]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            repoint_table(getattr(module, "MAPPING", {}))
            repoint_table(getattr(module, "NAMESPACES", {}))
        elif name == "editables.redirector":  # hatchling and pdm
            repoint_table(getattr(module.RedirectingFinder, "_redirections", {}))


def run_the_hidden_sitecustomize():
    """Import the module of this name that would have run without this one."""
    here = os.path.dirname(__file__)
    path = list(sys.path)
    this = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in path if entry != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if CHECKOUT:
    folders = map(os.path.realpath, (sys.prefix, sys.base_prefix, CHECKOUT, os.path.dirname(__file__)))
    LEFT_ALONE = [folder for folder in folders if folder != ROOT and inside(folder, ROOT)]
    repoint_editable_installs()
run_the_hidden_sitecustomize()
