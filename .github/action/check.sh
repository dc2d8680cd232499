#!/usr/bin/env bash
# Annotates the findings that the base lacks, and fails if one is an error.
set -euo pipefail

# Outside a pull request nothing is new. The run then only fills the cache, from which pull requests start.
base=${BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF...}}
arguments=(check --output github "--base=${base:-HEAD}")

# xargs reads quotes, and expands nothing.
words=$(mktemp "$RUNNER_TEMP/unitize-arguments.XXXXXX")
xargs printf '%s\0' <<< "$ARGS $CHECK_ARGS" > "$words"
while IFS= read -r -d '' word; do
  case $word in
    # Only `diff` has this flag.
    --ignore) IFS= read -r -d '' word ;;
    --ignore=* | '') ;;
    *) arguments+=("$word") ;;
  esac
done < "$words"

unitize "${arguments[@]}"
