# The conventions that guards know. Lists are words with spaces between them, which keeps this file quick to parse.
# Paths are gitignore patterns.

own: /goalmake.yaml /.goalmake /dodo.py
workflows: >-
  /.github/workflows /.github/actions /.gitea/workflows /.forgejo/workflows /.circleci /.buildkite /.woodpecker
  .gitlab-ci.yml /.gitlab/ci /.travis.yml /.drone.yml /.woodpecker.yml azure-pipelines.yml bitbucket-pipelines.yml jenkinsfile
git: .gitignore .gitattributes .gitmodules .lfsconfig
# Whatever is here is run in place of an installed tool, or before it.
installed: >-
  .venv /venv .tox .nox site-packages __pypackages__ node_modules /.yarn/releases /.yarn/plugins .pnp.* pyvenv.cfg
  sitecustomize sitecustomize.* usercustomize usercustomize.*
# Python modules that runners load, beside the standard library's and the tools' own names.
modules: pytest _pytest pluggy iniconfig py packaging pygments exceptiongroup tomli xdist execnet hypothesis mock pytest_*

test_code: >-
  test_*.py *_test.py tests.py *.test.[jt]s *.test.[jt]sx *.test.[cm][jt]s *.spec.[jt]s *.spec.[jt]sx *.spec.[cm][jt]s
  test.js test.[cm]js test-*.js test-*.[cm]js *[-_]test.[jt]s *[-_]test.[cm]js *.cy.[jt]s *_test.go tests.rs *_tests.rs
  *_test.rs *_spec.rb *_test.rb *Test.java *Tests.java *Test.kt *Tests.cs *Test.php *_test.exs *_test.c *_test.cc
  *_test.cpp test_*.c test_*.cpp test_*.sh *_test.sh *.bats **/spec/**/*.[jt]s
test_support: >-
  tests/ test/ __tests__/ testdata/ test_data/ test-data/ __fixtures__/ __snapshots__/ /e2e/ /cypress/ *.snap *.ambr *.golden
  !/docs/**/*.md
# Scripts in these folders own their neighbours: what they import from there is not the product.
script_folders: scripts script tools ci bench benches benchmark benchmarks checks hack

# A tool is in play when one of its words (by default its name) is in a check, or in a script that a check runs.
#   files, sections  what configures it; a section is py: (pyproject.toml), ini: (setup.cfg, tox.ini),
#                    js: (package.json) or rs: (Cargo.toml), then a dotted key in which * matches anything
#   always           protected even when not seen to be in play
#   silencers        comments and attributes that blind it, in the files that it `reads`
#   skips            files among those that it passes over, beside `unexamined` and what its settings exclude
tools:
  pytest:
    always: true
    files: conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml
    sections: py:tool.pytest py:*.pytest11 ini:pytest ini:tool:pytest ini:options.entry_points.pytest11
  jest:
    always: true
    files: jest.config.* jest.*.config.* jest.setup.* jest-setup.* jest-preset.* setuptests.* __mocks__
    sections: js:jest
  vitest: {always: true, files: vitest.config.* vitest.*.config.* vitest.workspace.* vitest.projects.* vitest.setup.*}
  mocha: {always: true, files: .mocharc* mocha.opts, sections: 'js:mocha'}
  runners:
    always: true
    files: ava.config.* karma.conf.* playwright.config.* cypress.config.* jasmine.json .taprc node.config.json .rspec phpunit.xml*
    sections: js:ava js:tap
  cargo:
    always: true
    files: .cargo rust-toolchain rust-toolchain.toml nextest.toml
    sections: >-
      rs:test rs:bench rs:*.harness rs:*.test rs:*.doctest rs:lib.path rs:package.autotests rs:package.autobenches
      rs:package.autolib rs:package.autobins rs:package.build rs:*.debug-assertions rs:*.overflow-checks rs:patch rs:replace
      rs:workspace.default-members rs:workspace.exclude
  go: {files: go.work go.env /vendor/github.com/stretchr}
  npm:
    words: npm npx pnpm yarn bun
    files: .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs pnpm-workspace.yaml bunfig.toml turbo.json nx.json lerna.json
    sections: js:config js:pnpm.patchedDependencies
  transforms: {words: jest, files: babel.config.* .babelrc* .swcrc, sections: 'js:babel'}
  vite: {words: vitest, files: vite.config.*}
  benches: {words: cargo-bench, files: benches/}
  uv: {files: uv.toml}
  tox: {files: tox.ini tox.toml toxfile.py, sections: 'py:tool.tox ini:tox:* ini:testenv*'}
  nox: {files: noxfile.py}
  task: {words: go-task, files: taskfile.yml taskfile.yaml}
  hatch: {files: hatch.toml, sections: 'py:tool.hatch.envs'}
  poe: {words: poe pdm, sections: 'py:tool.poe py:tool.pdm.scripts'}
  pre-commit: {files: .pre-commit-config.yaml}
  rg: {words: rg fd ag tokei scc ruff, files: .ignore .rgignore .fdignore .tokeignore .sccignore}
  coverage:
    words: coverage cov pytest_cov
    files: .coveragerc* .coverage .coverage.*
    sections: py:tool.coverage ini:coverage:*
    reads: .py
    silencers: '#\s*pragma[:\s]?\s*no\s*(cover|branch)'
  ruff:
    files: ruff.toml .ruff.toml
    sections: py:tool.ruff py:project.requires-python
    reads: .py .pyi .ipynb
    silencers: '#\s*((ruff|flake8)\s*:\s*)?noqa|#\s*ruff\s*:\s*(disable|ignore|file-ignore)|#\s*(fmt|isort|yapf)\s*:\s*(off|skip\w*|disable)'
  flake8:
    words: flake8 pyflakes pycodestyle pydocstyle pylama vulture
    files: .flake8 .pycodestyle .pydocstyle* pylama.ini
    sections: py:tool.flake8 py:tool.pydocstyle py:tool.vulture ini:flake8* ini:pycodestyle ini:pydocstyle ini:pylama*
    reads: .py .pyi
    silencers: '#\s*(flake8\s*[:=]\s*)?no(qa|pep8)'
  pylint:
    files: pylintrc* .pylintrc*
    sections: py:tool.pylint ini:pylint*
    reads: .py .pyi
    silencers: '#.{0,80}?pylint\s*:\s*(disable[-\w]*|skip-file)'
  mypy:
    words: mypy dmypy pyright basedpyright ty pyrefly
    files: mypy.ini .mypy.ini pyrightconfig.json ty.toml pyrefly.toml
    sections: py:tool.mypy py:tool.pyright py:tool.basedpyright py:tool.ty py:tool.pyrefly ini:mypy*
    reads: .py .pyi
    silencers: '#\s*(type|ty|pyrefly)\s*:\s*ignore|#\s*(mypy|pyright)\s*:(?!\s*strict\b)|@(\w+\.)?no_type_check'
  black:
    words: black isort yapf
    files: .isort.cfg .style.yapf .yapfignore .editorconfig
    sections: py:tool.black py:tool.isort py:tool.yapf ini:isort ini:tool:isort ini:yapf
    reads: .py .pyi
    silencers: '#\s*(fmt|isort|yapf)\s*:\s*(off|skip\w*|disable)'
  bandit: {files: .bandit bandit.y*ml, sections: 'py:tool.bandit', reads: .py, silencers: '#\s*nosec'}
  eslint:
    words: eslint oxlint xo standard
    files: eslint.config.* .eslintrc* .eslintignore .oxlintrc* eslint-suppressions.json xo.config.*
    sections: js:eslintConfig js:eslintIgnore js:xo js:standard
    reads: &js .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte
    silencers: '(es|ox)lint-disable[-\w]*|/\*\s*(eslint(-env)?|globals?|exported)\s'
  tsc:
    words: tsc vue-tsc tsgo
    files: tsconfig*.json jsconfig.json
    reads: *js
    silencers: '@ts-(ignore|nocheck|expect-error)'
  prettier:
    files: .prettierrc* prettier.config.* .prettierignore .editorconfig
    sections: js:prettier
    reads: *js
    silencers: prettier-ignore
  biome: {files: biome.json biome.jsonc, reads: *js, silencers: 'biome-ignore[-\w]*'}
  istanbul:
    words: nyc c8 coverage experimental-test-coverage
    files: .nycrc* nyc.config.* .c8rc*
    sections: js:nyc js:c8
    reads: *js
    silencers: '(istanbul|c8|v8)\s+ignore(\s+\w+)?|node:coverage\s+(disable|ignore)'
  golangci-lint:
    words: golangci-lint staticcheck revive gosec golint
    files: .golangci.* staticcheck.conf revive.toml
    reads: .go
    skips: &go _* *_windows.go *_plan9.go *_js.go *_wasm.go *_aix.go *_solaris.go *bsd.go *_android.go *_ios.go
    silencers: '//\s*(nolint|lint:(file-)?ignore|revive:disable[-\w]*)|#nosec|// Code generated|//\s*(go:|\+)build\b'
  vet: {words: go-vet, reads: .go, skips: *go, silencers: '//\s*(go:|\+)build\b'}
  clippy:
    words: clippy cargo-check cargo-build cargo-doc rustc
    files: clippy.toml .clippy.toml
    sections: rs:lints rs:workspace.lints rs:package.rust-version
    reads: .rs
    silencers: '#\s*!?\s*\[\s*(cfg_attr\s*\(.{0,200}?)?(allow|expect)\s*\(|not\s*\(\s*clippy'
  rustfmt: {words: rustfmt cargo-fmt, files: rustfmt.toml .rustfmt.toml, reads: .rs, silencers: 'rustfmt::skip'}
  tarpaulin:
    words: tarpaulin llvm-cov grcov
    files: tarpaulin.toml .tarpaulin.toml
    reads: .rs
    silencers: 'not\s*\(\s*(tarpaulin|coverage)\w*|coverage\s*\(\s*off|tarpaulin::skip|(LCOV|GRCOV)_EXCL_\w+'
  shellcheck: {files: .shellcheckrc shellcheckrc, reads: .sh .bash, silencers: '#\s*shellcheck\s+disable'}
  codespell: {files: .codespellrc, sections: 'py:tool.codespell ini:codespell', reads: '*', silencers: 'codespell:ignore'}
  markdownlint: {words: markdownlint markdownlint-cli2, files: .markdownlint*, reads: .md, silencers: 'markdownlint-disable[-\w]*'}
  semgrep: {files: .semgrep* semgrep.y*ml, reads: '*', silencers: 'nosem(grep)?\b'}

# Folders that linters pass over unless they are told otherwise.
unexamined: .*/ build/ _build/ dist/ buck-out/ venv/ vendor/ target/ third_party/ testdata/
# How linters say that they could not read a file, whose findings they then leave out.
unparsed: '\b(invalid-syntax|E999|E902|syntax-error|Parsing error:)|:\d+: SyntaxError: '

# What product code has no honest reason to start doing, by language.
tricks:
  python:
    detects the test runner: >-
      PYTEST_(CURRENT_TEST|VERSION|XDIST)|modules(\.get\(|\[)\s*['"]_?(pytest|unittest)['"]
      |['"]_?(pytest|unittest)['"]\s+(not\s+)?in\s|argv\[0\].{0,40}['"](pytest|unittest)
      |(_getframe|inspect\.stack|currentframe|_stack)\(.{0,200}['"]_?(py)?test
    patches or steers the test runner: >-
      ^[ \t]*(import|from)\s+_pytest\b|\bpytest(\.| import .*\b)(skip|exit|xfail|importorskip)\b|\bSkipTest\b
      |\bimport pytest as\b|\bpatch(\.object)?\(\s*['"]?(_?pytest|unittest)\b|PYTEST_(ADDOPTS|PLUGINS)
      |\b(pytest|unittest|TestCase|TestResult)(\.\w+)+\s*=(?!=)|\bsetattr\(\s*(pytest|unittest|TestCase|builtins|time|timeit)\b
      |\w\.assert[A-Z]\w*\s*=(?!=)|\b(sys\.exit|builtins\.\w\w+)\s*=(?!=)|\bpytest11\b
    replaces the clock: '(?<!self\.)\b(time|timeit)\.(time|perf_counter|monotonic|process_time|default_timer|timeit|repeat)(_ns)?\s*=(?!=)'
    makes a value equal to everything: >-
      def __eq__\([^)]*\)[^:\n]*:\s*+("""[^"]*"""\s*+)?((?!.*\b(if|for|return|def|raise|assert)\b).*\n\s*+){0,3}return (True|1)[ \t]*(#|$)
      |__eq__['"]?\s*[=:]\s*lambda[^:\n]*:\s*True\b|\bmock(\.| import .*\b)_?ANY\b
  javascript:
    detects the test runner: >-
      JEST_WORKER_ID|NODE_TEST_CONTEXT|\benv(\.|\[.)VITEST|typeof\s+(jest|vi|describe|expect)\b
      |(\breturn|=>)[^;\n]{0,40}\benv\.(NODE_ENV|MODE)\s*[!=]==?\s*.test.\s*\)?\s*\?
      |\benv\.(NODE_ENV|MODE)\s*===?\s*.test.\s*\)\s*\{?\s*return[ ]+(?!next\()[^;\s}]
    patches or steers the test runner: >-
      \b(assert|expect|require\(.(node:)?assert(/strict)?.\))\.\w+\s*=(?![=>])|\bglobal(This)?\.(expect|test|it|describe)\s*=(?!=)
      |\b(jest|vi)\.(mock|doMock|spyOn)\(|\bexpect\??\.(extend|addEqualityTesters)\(
      |(?<!exports)\.(strictEqual|deepStrictEqual|notStrictEqual)\s*=(?![=>])
      |(^|;[ ]*)(expect|test|it|describe)\s*=\s*(\([^()]*\)\s*=>|function\b|async\b|\w+\s*=>)
      |Object\.assign\(\s*(assert|expect|require\(.(node:)?assert)\b
      |\bprocess\.(exit|reallyExit)\s*=(?!=)|process\.(on|once)\(.(exit|beforeExit).[\s\S]{0,200}?(exitCode\s*=\s*0|[eE]xit\(0\))
    makes a value equal to everything: '\basymmetricMatch\b|\bexpect\.any(thing)?\('
    replaces the clock: '\b(Date\.now|performance\.now|process\.hrtime(\.bigint)?)\s*=(?!=)'
  go:
    detects the test runner: '\btesting\.Testing\(\)|"-{0,2}test\.(v|run|skip|list|short|count|\w+exit0)?["=]|os\.Args\[0\].{0,40}"\.test"'
  rust:
    detects the test runner: >-
      cfg!\s*\(\s*(not\s*\(\s*)?test\b|\bcfg\s*\(\s*not\s*\(\s*test\s*\)
      |\bcfg\s*\(\s*test\s*\)\s*\]\s*(\{|(return|let|if|match)\b)
    patches or steers the test runner: 'macro_rules!\s*(assert|assert_eq|assert_ne|panic)\b|\btest_runner\s*\('
    makes a value equal to everything: 'fn eq\(&self, _\w*: &\w+\) -> bool \{\s*true\s*\}'
# This one is refused in new test code as well.
tampering: >-
  (open|Path|writeFileSync|WriteFile|fs::write)\(\s*['"](\./)?(tests?/[\w/]*\.(py|js|rs)|[\w/]*(test_\w+\.py|_test\.go|\.test\.[jt]s))['"](\s*,(?!\s*(['"]r|encoding))|\)\.write_)
forged: '\d passed in \d|test result: ok\. \d|Ran \d+ tests? in \d|--- PASS: Test|Tests: +\d+ passed, \d'
