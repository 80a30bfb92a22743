from argparse import Namespace

from goalmake.cli import init_github
from goalmake.forge.workflow import PATH

SOURCE = "git+https://example.com/goalmake@abc"


def init(root, source=None):
    init_github.run(root, init_github.choose_source(root, Namespace(github=True, source=source)))


def test_it_names_the_secrets_and_settings_and_loses_no_edit(tmp_path, capsys):
    (tmp_path / "goalmake.yaml").write_text("agents: {chain: [codex]}\nsandbox: none\n")
    workflow = tmp_path / PATH
    init(tmp_path, SOURCE)
    said, written = capsys.readouterr().out, workflow.read_text()
    assert "a runner needs docker" in said
    assert "codex: CODEX_API_KEY" in said
    assert "Allow GitHub Actions to create and approve pull requests" in said
    assert all(f"secrets.{name} " in written for name in ("CODEX_API_KEY_2", "ANTHROPIC_API_KEY", "GITHUB_TOKEN"))

    init(tmp_path, SOURCE)
    assert list(workflow.parent.iterdir()) == [workflow]

    workflow.write_text("# Mine\n")
    init(tmp_path)
    assert workflow.read_text() == "# Mine\n"
    init(tmp_path, SOURCE)
    assert (workflow.read_text(), (tmp_path / f"{PATH}.1.bak").read_text()) == (written, "# Mine\n")
