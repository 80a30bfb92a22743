#!/bin/sh
# Runs a task of dodo.py in .venv, which it makes or refreshes first. `./do list` names the tasks.
set -eu
cd "$(dirname "$0")"

if ! cmp -s pyproject.toml .venv/installed.toml || [ ! -x .venv/bin/python ]; then
  python3 -c 'import sys; sys.version_info >= (3, 11) or sys.exit("goalmake needs python3 to be 3.11 or newer.")'
  echo "Installing goalmake and its development tools into .venv" >&2
  [ -x .venv/bin/python ] && [ -x .venv/bin/pip ] || python3 -m venv .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
  cp pyproject.toml .venv/installed.toml
fi

PATH="$PWD/.venv/bin:$PATH" exec .venv/bin/python -m doit "$@"
