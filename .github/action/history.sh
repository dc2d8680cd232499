#!/usr/bin/env bash
# Gives a shallow clone the commit that BASE names, or for `BRANCH...` enough history to find the merge base.
set -euo pipefail

[[ $(git rev-parse --is-shallow-repository 2> /dev/null) == true ]] || exit 0
base=${BASE:-origin/$GITHUB_BASE_REF...}
revision=${base%...*}

is_found() {
  if [[ $base == "$revision" ]]; then
    git rev-parse --quiet --verify --end-of-options "$revision^{commit}"
  else
    git merge-base --end-of-options "$revision" HEAD
  fi &> /dev/null
}

wanted=("$(git rev-parse HEAD)")
name=${revision%%[~^]*}
if [[ $name == origin/* ]]; then
  wanted+=("+refs/heads/${name#origin/}:refs/remotes/$name")
elif [[ $name =~ ^[0-9a-f]{40,64}$ ]]; then
  wanted+=("$name")
fi

# Most branches are a few commits long, so the whole history is the last resort.
for amount in --depth=16 --depth=512 --unshallow; do
  if [[ -d $base ]] || is_found; then break; fi
  git fetch --quiet --no-tags "$amount" origin "${wanted[@]}"
done
