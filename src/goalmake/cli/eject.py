"""`goalmake eject`: copy a bundled pipeline, with its prompts and templates, to where it overrides the bundled one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from goalmake import files, resources
from goalmake.cli import here
from goalmake.console.screen import write
from goalmake.engine import validation
from goalmake.errors import Refused, nearest


def add_arguments(parser: ArgumentParser, verb: str) -> None:
    parser.add_argument("name", metavar="NAME", help="a bundled pipeline, such as goal")


def run(arguments: Namespace) -> int:
    project = here.project()
    bundled = {path.stem: path for path in (resources.BUNDLED / "pipelines").glob("*.yaml")}
    if arguments.name not in bundled:
        raise Refused(f'there is no bundled pipeline "{arguments.name}".', remedy=nearest(arguments.name, bundled))
    wanted = {Path("pipelines", f"{arguments.name}.yaml"): None}
    for stage in project.catalog.load(arguments.name).every_stage:
        sources = [source for _, source in validation.sources(project, stage)]
        if stage.kind.changes_code:
            sources.append(project.templates.find("templates", validation.DEVELOPMENT_LOG))
        for source in (each for top in sources for each in project.analyst.uses(top).sources if not each.inline):
            wanted[Path(source.folder, Path(source.place).name)] = None
    for relative in (relative for relative in wanted if (resources.BUNDLED / relative).exists()):
        own = project.root / resources.OWN / relative
        if own.exists():
            write(f"Kept your {resources.shown(own, project.root)}")
        else:
            files.replace(own, (resources.BUNDLED / relative).read_bytes())
            write(f"Wrote {resources.shown(own, project.root)}")
    write("Edit them, and delete any that you leave as it is. `goalmake check` finds mistakes.")
    return 0
