"""Asking the person at the terminal. Ctrl-D leaves a question for later."""

import os
import subprocess
from pathlib import Path

from goalmake.console.screen import Screen, harmless, write
from goalmake.engine.display import Decision


class Conversation:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen

    def answer(self, question: str, proposal: str = "") -> str | None:
        with self._screen.quiet():
            write(f"\n{question}" + (f" [{proposal}; - for none]" if proposal else ""))
            typed = _read("> ")
            return typed if typed is None or not proposal else {"": proposal, "-": ""}.get(typed, typed)

    def decide(self, document: str, question: str, file: Path | None) -> Decision | None:
        choices = "[y]es, [c]hange, [e]dit, [l]ater" if file else "[y]es, [n]o, [l]ater"
        with self._screen.quiet():
            write("")
            write(document)  # As it is written: rendering would hide comments that an agent will read.
            write(f"\n{question}")
            while (typed := _read(f"Approve? {choices}: ")) is not None and typed.lower() not in ("l", "later"):
                if typed.lower() in ("y", "yes"):
                    return Decision("approve")
                if typed.lower() in ("c", "change", "n", "no") and (text := _read("What should change? ")):
                    return Decision("reject", text)
                if file and typed.lower() in ("e", "edit") and _edit(file):
                    return Decision("edited")
        return None


def _read(prompt: str) -> str | None:
    try:
        return input(harmless(prompt)).strip()
    except EOFError:
        write("")
        return None


def _edit(file: Path) -> bool:
    """The editor is the one child that gets the terminal, and no deadline. Like git, we take it as a shell command."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    code = subprocess.run(["sh", "-c", f'{editor} "$1"', "sh", file], check=False).returncode
    if code:
        write(f"{editor} exited {code}. Set EDITOR to another.")
    return code == 0
