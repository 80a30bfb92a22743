"""Seats and calls for the tests of the agents package."""

import os
from dataclasses import replace

from goalmake import documents, process
from goalmake.agents import registry, seats
from goalmake.agents.call import Call
from goalmake.masking import Masker
from goalmake.model import Deadline, Exit
from goalmake.output import Output


def registry_with(name, fields):
    return registry.load(documents.wrap({"chain": [name], "harnesses": {name: fields}}, "goalmake.yaml", "agents"), {})


class Bench:
    """A user's home, an agent's private home, an inbox and a checkout."""

    def __init__(self, root):
        self.user, self.home, self.inbox, self.checkout = (root / name for name in ("user", "home", "inbox", "work"))
        for folder in (self.user, self.home, self.inbox, self.checkout):
            folder.mkdir()
        self.masker = Masker()
        self.activity = []

    def seats(self, name, environ=None, *, isolated=True, model=None, **fields):
        known = registry_with(name, fields)
        return seats.find(known, [name], environ or {}, self.user, set, isolated=isolated, model=model)[0]

    def any_seat(self, name, **fields):
        """A seat of a bundled harness, on a dummy credential."""
        variable = registry_with(name, {}).harness(name).credentials[0].name
        return self.seats(name, {variable: "a-dummy-credential"}, **fields)[0]

    def script(self, text, **fields):
        """A seat of a harness that is this shell script."""
        return self.seats("mine", binary="/bin/sh", argv=["-c", text, "mine", *fields.pop("argv", [])], **fields)[0]

    def call(self, seat, prompt="Do it.", **options):
        defaults = {"isolated": True, "deadline": Deadline(120), "on_activity": self.activity.append}
        return Call(seat, prompt, inbox=self.inbox, home=self.home, masker=self.masker, **defaults | options)

    def replay(self, seat, stdout="", stderr="", code=1, seconds=1.0, **options):
        with self.call(seat, **options) as call:
            with Output(masker=self.masker, watch=call.watch) as output:
                output.feed("stdout", stdout.encode())
                output.feed("stderr", stderr.encode())
            return call.result(Exit(code, seconds), output)

    def run(self, seat, prompt="Do it.", *, path=os.defpath, seconds=120, isolated=True, **options):
        """Really run the call, with an empty environment as a sandbox would."""
        deadline = Deadline(seconds)
        with self.call(seat, prompt, deadline=deadline, isolated=isolated, **options) as call:
            env = {"PATH": path, "HOME": str(self.home if isolated else self.user), **call.command.env}
            with Output(masker=self.masker, watch=call.watch) as self.output:
                command = replace(call.command, env=env)
                self.exit = process.run(command, cwd=self.checkout, deadline=deadline, output=self.output)
            return call.result(self.exit, self.output)
