"""Settings that aim the bundled harnesses, and so the real CLIs, at a `ModelServer`."""

from tests.support.model_server import KEY_VARIABLES, pointed_at

REAL_AGENTS = tuple(KEY_VARIABLES)


def aimed_at(name, url, key="dummy-key-for-tests"):
    """The value for `agents.harnesses.<name>` in goalmake.yaml, and the environment with a dummy credential."""
    aim = pointed_at(name, url)
    fields = {"env": aim["env"], "extra_argv": aim["argv"], "files": aim["files"]}
    return fields, {KEY_VARIABLES[name]: key}
