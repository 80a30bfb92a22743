"""Trees in memory, and attempts on them."""

from goalmake.judge.guards import Guards, Policy
from goalmake.model import Change


class Link(str):
    mode = "120000"


class Submodule(str):
    mode = "160000"


class Files(dict):
    def __init__(self, files):
        super().__init__(files)
        self.reads = []

    def paths(self):
        return list(self)

    def read(self, path):
        self.reads.append(path)
        return self[path].encode() if path in self else None

    def edited(self, edits):
        """An edit is the new text, None to delete, (old, new) to replace, or (..., more) to append."""
        files = dict(self)
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                assert edit[0] is ... or edit[0] in files[path], f"{path} lacks {edit[0]}"
                edit = files[path] + edit[1] if edit[0] is ... else files[path].replace(*edit, 1)
            files[path] = edit
        return Files({path: text for path, text in files.items() if text is not None})


def changes(before, after):
    def mode(files, path):
        return getattr(files[path], "mode", "100644") if path in files else None

    paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    return [Change(path, mode(before, path), mode(after, path)) for path in paths]


def violations(files, edits, greenfield=False, **policy):
    base = Files(files)
    after = base.edited(edits)
    assert changes(base, after)
    return Guards(Policy(**policy), base, greenfield=greenfield).check(base, after, changes(base, after))
