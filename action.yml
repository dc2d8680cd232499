name: unitize
description: Installs unitize, keeps its cache, checks a pull request, and shows what it will change in the cluster
branding: {icon: git-pull-request, color: blue}

inputs:
  version:
    description: >-
      The tag of the release to install, or `source` to build the action's own revision with cargo.
      By default the tag that `uses` names, and `source` if that is no release.
    default: ""
  diff:
    description: Whether to diff a pull request.
    default: "true"
  check:
    description: Whether to fail on the errors that a pull request brings, with `unitize check --base`.
    default: "true"
  check-args:
    description: Further arguments for `unitize check` alone, such as `--deny warnings`.
    default: ""
  args:
    description: Further arguments for `unitize diff` and `unitize check`. Quotes group words, and nothing is expanded.
    default: ""
  base:
    description: What `--base` gets. By default the merge base with the pull request's target.
    default: ""
  comment:
    description: Whether to post the diff on the pull request. It goes into the job's summary either way.
    default: "true"
  key:
    description: Tells the comments of several jobs apart. Letters, digits, `.`, `_` and `-`.
    default: default
  cache:
    description: >-
      Whether to keep fetched charts and sources between runs. In a public repository, `true` keeps them only within
      each pull request, since forks can read what other runs keep. `always` is for one that fetches nothing private.
    default: "true"
  working-directory:
    description: Where to run the diff and the check.
    default: "."
  token:
    description: For the comment. It needs `pull-requests` write access.
    default: ${{ github.token }}

outputs:
  changed:
    description: "`true` if the diff found differences, `false` if it found none"
    value: ${{ steps.diff.outputs.changed }}
  file:
    description: The path of the diff, as Markdown
    value: ${{ steps.diff.outputs.file }}

# Every value reaches a script through the environment, so that no text is ever run.
runs:
  using: composite
  steps:
  - name: Install unitize
    shell: bash
    run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"
    env:
      VERSION: ${{ inputs.version }}
      ACTION_REF: ${{ github.action_ref }}
      ACTION_REPOSITORY: ${{ github.action_repository }}
  - name: Keep charts and sources
    if: >-
      inputs.cache == 'always'
      || inputs.cache == 'true' && (github.event.repository.private || github.event_name == 'pull_request')
    uses: actions/cache@v6
    with:
      path: ${{ env.UNITIZE_CACHE_DIR }}
      key: unitize-${{ runner.os }}-${{ inputs.key }}-${{ github.sha }}
      restore-keys: unitize-${{ runner.os }}-${{ inputs.key }}-
  - name: Fetch the base
    if: (inputs.diff == 'true' || inputs.check == 'true') && (github.event.pull_request.number || inputs.base)
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    run: bash "$GITHUB_ACTION_PATH/.github/action/history.sh"
    env:
      BASE: ${{ inputs.base }}
  - name: Diff
    id: diff
    if: inputs.diff == 'true' && (github.event.pull_request.number || inputs.base)
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    run: bash "$GITHUB_ACTION_PATH/.github/action/diff.sh"
    env:
      ARGS: ${{ inputs.args }}
      BASE: ${{ inputs.base }}
  # Also after a failed diff, so that the comment never shows an earlier commit as if it were this one.
  - name: Comment
    if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number && steps.diff.outputs.file }}
    shell: bash
    run: bash "$GITHUB_ACTION_PATH/.github/action/comment.sh"
    env:
      FILE: ${{ steps.diff.outputs.file }}
      CHANGED: ${{ steps.diff.outputs.changed }}
      KEY: ${{ inputs.key }}
      NUMBER: ${{ github.event.pull_request.number }}
      TOKEN: ${{ inputs.token }}
  - name: Check
    if: ${{ !cancelled() && inputs.check == 'true' }}
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"
    env:
      ARGS: ${{ inputs.args }}
      CHECK_ARGS: ${{ inputs.check-args }}
      BASE: ${{ inputs.base }}
