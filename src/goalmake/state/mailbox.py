"""What people tell a task. Only the runner writes the record, so they leave messages, even while it runs."""

import json
import os
import time
from typing import Any

from goalmake import files
from goalmake.state.layout import Layout
from goalmake.state.record import Note, Reply, TaskState


class Mailbox:
    def __init__(self, layout: Layout) -> None:
        self._folder = layout.records / "mail"

    def reply(self, stage: str, reply: Reply) -> None:
        self._post({"stage": stage, "reply": vars(reply)})

    def note(self, text: str) -> None:
        self._post({"note": text})

    def pause(self) -> None:
        self._post({"pause": True})

    def deliver(self, state: TaskState) -> list[str]:
        """Apply the unread messages to a state, and describe each. Save the state, then call `discard`."""
        told = []
        for name in self._names():
            if name not in state.mail_read:
                told.append(_apply(json.loads((self._folder / name).read_text()), state))
                state.mail_read.append(name)
        return told

    def discard(self, state: TaskState) -> None:
        while state.mail_read:
            (self._folder / state.mail_read.pop()).unlink(missing_ok=True)

    def _names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("[0-9]*.json"))

    def _post(self, message: dict[str, Any]) -> None:
        name = f"{time.time_ns():020}-{os.getpid()}.json"
        files.replace(self._folder / name, json.dumps({"version": 1, **message}), durable=True)


def _apply(message: dict[str, Any], state: TaskState) -> str:
    if "note" in message:
        state.notes.append(Note(message["note"]))
        return f"Steering note: {message['note']}"
    if "reply" in message:
        reply = Reply(**message["reply"])
        state.stage(message["stage"]).replies.append(reply)
        said = {"approve": "approved", "reject": "rejected", "answer": "answered"}[reply.verb]
        return f"{message['stage']}: a person {said}{f': {reply.text}' if reply.text else '.'}"
    state.paused = True
    return "A person asked for a pause."
