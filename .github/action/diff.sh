#!/usr/bin/env bash
# Writes the diff to a file and to the job's summary. Differences are no failure.
set -euo pipefail

file=$(mktemp "$RUNNER_TEMP/unitize-diff.XXXXXX")

# xargs reads quotes, and expands nothing.
arguments=(diff --output markdown "--base=${BASE:-origin/$GITHUB_BASE_REF...}")
xargs printf '%s\0' <<< "$ARGS" > "$file"
while IFS= read -r -d '' word; do
  [[ -z $word ]] || arguments+=("$word")
done < "$file"

status=0
unitize "${arguments[@]}" > "$file" || status=$?
case $status in
  0) echo changed=false >> "$GITHUB_OUTPUT" ;;
  1) echo changed=true >> "$GITHUB_OUTPUT" ;;
  *) echo "**The diff failed.** [The log]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID) says why." > "$file" ;;
esac
echo "file=$file" >> "$GITHUB_OUTPUT"
cat "$file" >> "$GITHUB_STEP_SUMMARY"
((status < 2))
