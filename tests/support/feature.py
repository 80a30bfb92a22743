"""A project whose scripted agent takes a feature from its request to its delivery."""

from tests.support.project import Project, qa_reply, reply

REQUEST = "request=Add a greeting"
GREET = "echo hello > hello.txt; echo Added the greeting."
APPROVED = reply("Sound.\n\nVerdict: APPROVED")


def spec(description="Greet the user.", more=""):
    return (
        f"# Spec: greeting\n\n### Feature Description\n{description}\n\n### Implementation Scope\n- hello.txt\n\n"
        f"### Acceptance Criteria\n- [ ] hello.txt says hello\n\n### Out of Scope\n- Other languages\n{more}"
    )


def objection(text):
    return reply(f"{text}\n\nVerdict: CHANGES REQUIRED")


def question(text):
    return reply(f"{text}\n\nVerdict: QUESTION")


class Feature(Project):
    def __init__(self, *args, **settings):
        super().__init__(*args, **settings)
        self.script("clarify", reply("A greeting in hello.txt.\n\nVerdict: READY"))
        self.script("spec", reply(spec()))
        self.script("gate", APPROVED)
        self.script("develop", GREET)
        self.script("review", APPROVED)
        self.script("qa", qa_reply("grep -q hello hello.txt"))

    def feature(self, *words, code=0):
        return self.run("doit", "feature", "task=t", *words, code=code)

    def approved(self, *words):
        """Go as far as an approved spec, and give all that was printed."""
        return self.feature(REQUEST, *words, code=75) + self.run("goalmake", "approve", "t")

    def text(self, name):
        return self.artifact(name).read_text()

    def counts(self, *stages):
        return [self.calls(stage) for stage in stages]
