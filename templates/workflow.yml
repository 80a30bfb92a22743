# Written by `goalmake init --github`. It needs the secrets named in its last step, and under
# Settings > Actions > General, "Allow GitHub Actions to create and approve pull requests".
name: goalmake

"on":
  issues:
    types: [opened, reopened]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  schedule:
    - cron: "23 * * * *" # Resumes what waits for quota. GitHub delays runs on the full hour.
  workflow_dispatch:
    inputs:
      issue:
        description: The number of an issue to resume. Leave it empty for all that are blocked.
        required: false
        type: string

permissions: {}

jobs:
  # An event on a pull request does not name its issue, and a schedule names none. This job looks them up, so that
  # all runs for one issue wait in one queue.
  route:
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' ||
      (github.event.sender.type != 'Bot' &&
      (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository))
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      issues: read
      pull-requests: read
    outputs:
      issues: ${{ steps.find.outputs.result }}
    steps:
      - id: find
        uses: actions/github-script@v8
        with:
          retries: 3
          script: |
            const { issue, pull_request, inputs } = context.payload;
            const repo = context.repo;
            const named = pull_request ?? issue;
            const number = inputs?.issue?.trim().replace(/^#/, "");
            let items;
            if (named) items = [named];
            else if (number) items = [(await github.rest.issues.get({ ...repo, issue_number: number })).data];
            else items = await github.paginate(github.rest.issues.listForRepo, { ...repo, labels: "Blocked" });

            const issues = new Set();
            for (const item of items) {
              if (!item.head && !item.pull_request) {
                issues.add(item.number);
                continue;
              }
              const { head, base } = (await github.rest.pulls.get({ ...repo, pull_number: item.number })).data;
              const branch = /\bissue-(\d+)$/.exec(head.ref);
              if (branch && head.repo?.id === base.repo.id) issues.add(Number(branch[1]));
            }
            return [...issues].slice(0, 256); // The most that a matrix takes.

  work:
    needs: route
    if: needs.route.outputs.issues != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        issue: ${{ fromJSON(needs.route.outputs.issues) }}
    concurrency:
      group: goalmake-issue-${{ matrix.issue }}
      cancel-in-progress: false
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      # Settings and prompts come from the default branch. A review event would check out the pull request.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install goalmake
        run: pipx install "$GOALMAKE_SOURCE"
        env:
          GOALMAKE_SOURCE: __SOURCE__
      - name: Work on the issue
        # When a run is cancelled, only this process is signalled. With exec that is goalmake, which then saves.
        run: exec goalmake issue event="$GITHUB_EVENT_PATH"
        env:
          GOALMAKE_ITEM: ${{ matrix.issue }}
          AGENT_HARNESS_CHAIN: ${{ vars.AGENT_HARNESS_CHAIN }}
          AGENT_HARNESS_CONFIG: ${{ vars.AGENT_HARNESS_CONFIG }}
          MAX_REVIEW_ITERATIONS: ${{ vars.MAX_REVIEW_ITERATIONS }}
          __SECRETS__
