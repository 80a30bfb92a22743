"""What some commands execute: their scripts, followed through one another, and the tools that they name."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from goalmake.judge.guards import conventions, recipes, shell
from goalmake.judge.guards.edit import decode, language_of
from goalmake.model import Tree

_SHELLS = re.compile(r"(ba|da|z|k|a)?sh|source|\.")
_PYTHONS = re.compile(r"(python|pypy)[\d.]*|py|\$\{?PY\w*\}?")
_INTERPRETERS = re.compile(r"node(js)?|tsx|ts-node|deno|ruby|perl|php|lua|Rscript|bats|pwsh")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_WRAPPERS = re.compile(
    r"env|time|timeout|nice|nohup|exec|command|eval|sudo|xargs|stdbuf|setsid|taskset|flock|xvfb-run|perf|valgrind"
    r"|npx|bunx|uvx?|poetry|pipenv|pipx|pdm|hatch|rye|conda|pixi|bundle|cross-env|dotenv|c8|nyc|coverage|cProfile"
)
_WRAPPED = re.compile(r"(.*/)?(python[\d.]*|node|sh|bash|make|npm)")
_SEARCHERS = ("grep", "egrep", "rg", "ag", "ls", "wc", "find", "du")
_FILLER = re.compile(r"-.*|run|exec|stat|tool|[\d.]+[smh]?|\w+=.*|\{\}", re.DOTALL)
_TAKES_VALUE = re.compile(r"--(with|extra|group|python|package|from|env-file|source|include|omit|signal)|-[WXuo]")
_CONFIG_FLAG = re.compile(
    r"--(config(-file)?|cov-config|rcfile|ignore-path|require|import|loader|test-reporter|project)"
)
_RUNNERS = ("pytest", "py.test", "unittest", "jest", "vitest", "mocha", "doctest")
_MAKEFILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_MOST_COMMANDS = 5000


class Reach:
    def __init__(self, tree: Tree, commands: Iterable[str]) -> None:
        self.scripts: set[str] = set()  # Absent ones too, since creating them changes what runs.
        self.globs: set[str] = set()  # Scripts that are run by pattern.
        self.tests: set[str] = set()  # Files that are handed to a test runner.
        self.arguments: set[str] = set()  # Whatever else is handed to a tool.
        self.package_scripts: set[str] = set()
        self.programs: set[str] = set()
        self.installed_modules: set[str] = set()  # Run by `python -m`, and not from the repository.
        self.words: set[str] = set()  # Programs, their flags, and every name in the scripts that are not shell.
        self.folders: set[str] = {""}  # Where commands run.
        self.read = cache(lambda path: decode(content) if path and (content := tree.read(path)) is not None else None)
        self._seen: set[tuple[str, ...]] = set()
        for command in commands:
            self.follow(command)

    def runs(self, path: str) -> bool:
        return path in self.scripts or any(fnmatchcase(path, glob) for glob in self.globs)

    def follow(self, text: str, cwd: str = "", home: str = "") -> None:
        """Take in shell text that runs in `cwd`, from a script in the folder `home`."""
        for words in shell.commands(text):
            if words[0] in ("cd", "pushd") and words[1:]:
                cwd = next(iter(self._places(words[1], cwd, home)), home if "$" in words[1] else cwd)
                self.folders.add(cwd)
            else:
                self._command(words, cwd, home)

    def mention(self, text: str) -> None:
        """Note the names in some text, which may be those of tools."""
        self.words.update(re.findall(r"\w+", text), re.findall(r"\w[\w-]*", text))

    def script(self, word: str, cwd: str = "", home: str = "", language: str = "") -> None:
        places = self._places(word, cwd, home)
        if "*" in word:
            self.globs.update(places)
            return
        # A `cd` may have been in a subshell, so the script is looked for from the top as well.
        candidates = [*places, *self._places(word, "", home), *self._places(word, home, home)]
        found = [path for path in candidates if self.read(path) is not None][:1]
        for path in filter(None, found or places[:1]):
            if path not in self.scripts:
                self.scripts.add(path)
                self._look_inside(path, cwd, language)

    def _look_inside(self, path: str, cwd: str, language: str) -> None:
        text, home = self.read(path) or "", posixpath.dirname(path)
        shebang = text.partition("\n")[0] if text.startswith("#!") else ""
        language = language_of(path) or language
        language = language or ("python" if "python" in shebang else "javascript" if "node" in shebang else "shell")
        if re.fullmatch(r"[\w./-]+", text) and self._exists(text, home):
            self.script(text, home, home, language)  # A symbolic link.
        elif language == "shell":
            self.follow("" if "\0" in text else text, cwd, home)
        else:
            self.mention(re.sub(r"(?m)^\s*(#|//).*", "", text))
            for command in recipes.of_python(text) if language == "python" else recipes.of_javascript(text):
                self.follow(command, cwd, home)
            if home.partition("/")[0] in conventions.words("script_folders"):
                for neighbour in recipes.imported(text, language):
                    if self._exists(neighbour, home):
                        self.script(neighbour, home, home)

    def _exists(self, word: str, cwd: str) -> bool:
        return any(self.read(place) is not None for place in self._places(word, cwd, cwd))

    def _places(self, word: str, cwd: str, home: str) -> list[str]:
        """The paths in the repository that a word may mean. `$HERE/x` is beside the script, or at the top."""
        prefix = re.match(r".*\$(?:\{[^}]*\}|\w+)/", word)
        rest = word[prefix.end() :] if prefix else word
        if not rest or "$" in rest or rest.startswith(("/", "~", "-")) or re.search(r"[\0\n]", rest) or len(rest) > 500:
            return []
        paths = [posixpath.normpath(posixpath.join(folder, rest)) for folder in ((home, "") if prefix else (cwd,))]
        return ["" if path == "." else path for path in paths if path.partition("/")[0] != ".."]

    def _command(self, words: Sequence[str], cwd: str, home: str) -> None:
        if not words or (cwd, home, *words) in self._seen or len(self._seen) > _MOST_COMMANDS:
            return
        self._seen.add((cwd, home, *words))
        program, arguments = posixpath.basename(words[0]), words[1:]
        if program in ("echo", "printf"):
            return
        self.programs.add(program)
        self.words.update((program, f"{program}-{_first(arguments)}"))
        self.mention(" ".join(word for word in arguments if word.startswith("-")))
        if "/" in words[0] or language_of(program):
            self.script(words[0], cwd, home)
        self._configuration(program, arguments, cwd, home)
        if any(names.fullmatch(program) for names in (_SHELLS, _PYTHONS, _INTERPRETERS)):
            self._interpreter(program, arguments, cwd, home)
        elif program in _MAKEFILES:
            self._make(program, arguments, cwd)
        elif program in _MANAGERS:
            self._package_script(arguments, cwd, home)
        elif _WRAPPERS.fullmatch(program):
            self._wrapped(arguments, cwd, home)
        else:
            self._tool(program, arguments, cwd, home)

    def _configuration(self, program: str, arguments: Sequence[str], cwd: str, home: str) -> None:
        known = program in _RUNNERS or conventions.in_play([program])
        for flag, value in _options(arguments):
            if flag == "-p" and program == "pytest":
                self.module(value, cwd)
            elif (
                _CONFIG_FLAG.fullmatch(flag)
                or (flag in ("-c", "-p", "-r") and (known or program == "node"))
                or (flag == "-f" and program in ("awk", "gawk", "sed", "jq"))
            ) and posixpath.basename(value) not in ("pyproject.toml", "setup.cfg", "package.json"):
                self.scripts.update(place for place in self._places(value, cwd, home) if self.read(place) is not None)

    def module(self, name: str, cwd: str = "") -> None:
        """A Python module that is run or loaded, if the repository holds it."""
        stem = name.replace(".", "/")
        paths = [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__main__.py")]
        found = [path for path in paths if self._exists(path, cwd)]
        if found:
            self.script(found[0], cwd)
        elif "." not in name:
            self.installed_modules.add(name)

    def _interpreter(self, program: str, arguments: Sequence[str], cwd: str, home: str) -> None:
        language = "shell" if _SHELLS.fullmatch(program) else "python" if _PYTHONS.fullmatch(program) else "other"
        if "--test" in arguments or (program == "deno" and "test" in arguments):
            return self._tool("mocha", arguments, cwd, home)
        for index, word in enumerate(arguments):
            rest, before = arguments[index + 1 :], arguments[index - 1] if index else ""
            if language == "python" and (module := re.fullmatch(r"-[A-Za-z]*?m(.*)", word)):
                command = [*filter(None, [module[1]]), *rest]
                self.module(_first(command), cwd)
                return self._command(command, cwd, home)
            if re.fullmatch(r"-[pe]|--eval" if language == "other" else r"-[A-Za-z]*c", word):
                return self._inline(_first(rest), language, cwd, home)
            if (word, language) in (("-n", "shell"), ("--check", "other"), ("-c", "other")):
                return None  # Only the syntax is checked.
            is_value = re.fullmatch(r"-[a-z]*o|-[WXr]|--(require|import|loader)", before)
            if not word.startswith("-") and word not in (shell.STDIN, "run") and not is_value:
                return self.script(word, cwd, home, language)
        return None

    def _inline(self, code: str, language: str, cwd: str, home: str) -> None:
        if language != "shell":
            self.mention(code)
            code = "\n".join(recipes.of_python(code) if language == "python" else recipes.of_javascript(code))
        self.follow(code, cwd, home)

    def _wrapped(self, arguments: Sequence[str], cwd: str, home: str) -> None:
        for index, word in enumerate(arguments):
            before = arguments[index - 1] if index else ""
            if before in ("--directory", "-C"):
                cwd = next(iter(self._places(word, cwd, home)), cwd)
            elif not _FILLER.fullmatch(word) and not _TAKES_VALUE.fullmatch(before):
                if " " in word and index == len(arguments) - 1:
                    return self.follow(word, cwd, home)
                return self._command([re.sub(r"(?<=\w)@.*", "", word), *arguments[index + 1 :]], cwd, home)
        return None

    def _make(self, program: str, arguments: Sequence[str], cwd: str) -> None:
        options = dict(_options(arguments))
        folder = options.get("-C") or options.get("--directory") or "."
        cwd = next(iter(self._places(folder, cwd, "")), cwd)
        given = options.get("-f") or options.get("--file") or options.get("--justfile")
        names, text = [given] if given else list(_MAKEFILES[program]), ""
        for name in names:
            for path in self._places(name, cwd, ""):
                (self.globs if "*" in path else self.scripts).add(path)
                text += f"{self.read(path) or ''}\n"
                names += [other for other in recipes.includes(self.read(path) or "") if other not in names]
        targets = [word for word in arguments if re.fullmatch(r"[^-\d][^=]*", word) and word not in (folder, given)]
        for line in recipes.of_targets(text, targets, just=program == "just"):
            self.follow(line, cwd, cwd)

    def _package_script(self, arguments: Sequence[str], cwd: str, home: str) -> None:
        options = dict(_options(arguments))
        folder = next(filter(None, map(options.get, ("--prefix", "-C", "--dir", "--cwd", "-w", "--workspace"))), ".")
        cwd = next(iter(self._places(folder, cwd, home)), cwd)
        words = [word for word in arguments if word not in (folder, "run", "run-script", "exec", "dlx", "--")]
        name = {"t": "test"}.get(_first(words), _first(words))
        try:
            scripts = dict(json.loads(self.read(posixpath.join(cwd, "package.json")) or "{}").get("scripts", {}))
        except (ValueError, TypeError, AttributeError, RecursionError):
            scripts = {}
        self.package_scripts.add(name)
        for key, command in scripts.items():
            if key in (f"pre{name}", f"post{name}") or fnmatchcase(key, name):
                self.follow(str(command), cwd, cwd)
        self.mention(" ".join(words))
        if name not in scripts:
            self._wrapped(words, cwd, home)

    def _tool(self, program: str, arguments: Sequence[str], cwd: str, home: str) -> None:
        plain = [word for word in arguments if not word.startswith("-")]
        places = [place for word in plain for place in self._places(word.partition("::")[0], cwd, home)]
        self.arguments.update(places)
        self.words.update(plain[:1] if program not in _SEARCHERS else ())
        if program in _RUNNERS and not (program == "doctest" or "--doctest-modules" in arguments):
            values = {value for flag, value in _options(arguments) if re.search("cov|Related|related|From", flag)}
            self.tests.update(place for place in places if language_of(place) and place not in values)
        elif program == "doctest":
            self.tests.update(place for place in places if not language_of(place))
        elif program in ("hyperfine", "concurrently", "watch"):
            self.follow("\n".join(plain), cwd, home)
        elif program in ("run-s", "run-p", "npm-run-all", "turbo"):
            self.follow("\n".join(f"npm run '{name}'" for name in plain), cwd, home)
        elif program == "find" and "-exec" in arguments:
            self._command(arguments[arguments.index("-exec") + 1 :], cwd, home)
        elif program in ("go", "cargo"):
            self._toolchain(arguments, places, cwd)
        elif plain and _WRAPPED.fullmatch(plain[0]) and program not in _SEARCHERS:  # A wrapper that we do not know.
            self._command(arguments[arguments.index(plain[0]) :], cwd, home)
        else:
            self._task_runner(program, cwd)

    def _toolchain(self, arguments: Sequence[str], places: Sequence[str], cwd: str) -> None:
        self.mention(" ".join(arguments))
        if _first(arguments) == "run":
            folders = conventions.words("script_folders")
            self.scripts.update(place for place in places if place.endswith(".go"))
            self.globs.update(f"{place}/*.go" for place in places[1:2] if set(place.split("/")) & set(folders))
            if example := dict(_options(arguments)).get("--example"):
                self.scripts.add(posixpath.join(cwd, f"examples/{example}.rs"))

    def _task_runner(self, program: str, cwd: str) -> None:
        """Runners whose commands stand in a file of settings, one to a line."""
        if program == "nox":
            self.script("noxfile.py", cwd)
        files = {"tox": ("tox.ini",), "pre-commit": (".pre-commit-config.yaml",), "task": ("Taskfile.yml",)}
        for path in (posixpath.join(cwd, name) for name in files.get(program, ())):
            self.scripts.add(path)
            self.mention(self.read(path) or "")
            for command in recipes.of_settings(self.read(path) or ""):
                self.follow(command, cwd, cwd)


def _first(arguments: Sequence[str]) -> str:
    return next((word for word in arguments if not word.startswith(("-", "+"))), "")


def _options(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Each flag, with what would be its value if it took one."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return [word.partition("=")[::2] if "=" in word else (word, after) for word, after in pairs if word.startswith("-")]
