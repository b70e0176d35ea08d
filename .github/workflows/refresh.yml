# Refreshes the compatibility tables, runs the tests, and opens or updates one pull request.
name: Refresh

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: refresh

defaults:
  run:
    shell: bash

jobs:
  # It runs programs that it has downloaded, so it may write nothing.
  refresh:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    outputs:
      is_whole: ${{ steps.refresh.outcome == 'success' && steps.tests.outcome == 'success' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0

      # What could be read is proposed even if these two fail. The last step fails the run.
      - name: Refresh
        id: refresh
        continue-on-error: true
        run: |
          mkdir "$RUNNER_TEMP/result"
          tools/refresh | tee "$RUNNER_TEMP/result/report.md"
      - name: Test
        id: tests
        continue-on-error: true
        run: |
          tools/tables/python -m pytest tools/tables/tests
          cargo test --workspace

      - name: Keep the changes and the report
        env:
          REFRESH: ${{ steps.refresh.outcome }}
          TESTS: ${{ steps.tests.outcome }}
          RUN: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        run: |
          git diff > "$RUNNER_TEMP/result/changes.patch"
          cd "$RUNNER_TEMP/result"
          echo "\`tools/refresh\`: $REFRESH. Tests: $TESTS. [The run]($RUN)." > body.md
          echo >> body.md
          # GitHub takes 65,536 characters.
          head --bytes 60000 report.md >> body.md
          cat report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: result
          path: ${{ runner.temp }}/result
          if-no-files-found: error

  propose:
    needs: refresh
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: result
          path: ${{ runner.temp }}/result
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: refresh-tables
          TITLE: Refresh the compatibility tables
          BOT: 41898282+github-actions[bot]@users.noreply.github.com
        run: |
          result=$RUNNER_TEMP/result
          git apply --index --allow-empty --include='compat/*.toml' --include=src/report/codes/errors.tsv \
            --include=docs/findings.md --include=docs/schema.json "$result/changes.patch"
          if git diff --cached --quiet; then exit 0; fi
          number=$(gh pr list --head "$BRANCH" --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].number // empty')

          # A person's commits on the branch must not be overwritten.
          if [[ -n $number ]]; then
            others=$(gh pr view "$number" --json commits --jq '[.commits[].authors[].email] - [env.BOT] | length')
            if ((others > 0)); then exec gh pr comment "$number" --body-file "$result/body.md"; fi
          fi

          git -c user.name='github-actions[bot]' -c user.email="$BOT" commit --message "$TITLE"
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [[ -n $number ]]; then
            gh pr edit "$number" --body-file "$result/body.md"
          else
            gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" --title "$TITLE" --body-file "$result/body.md"
          fi
      - name: Fail if the refresh or the tests did
        if: needs.refresh.outputs.is_whole != 'true'
        run: exit 1
