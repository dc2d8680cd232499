#!/usr/bin/env bash
# Posts FILE on the pull request NUMBER, or updates the comment that an earlier run with the same KEY posted.
set -euo pipefail

if [[ ! $KEY =~ ^[A-Za-z0-9._-]{1,100}$ ]]; then
  echo "::error::the input 'key' may have only letters, digits, '.', '_' and '-', and at most 100 of them"
  exit 1
fi
marker="<!-- unitize diff: $KEY -->"
issues=repos/$GITHUB_REPOSITORY/issues
page_size=100

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
answer=$folder/answer

# request METHOD PATH [ARGUMENT...] sets `status`. The token goes through stdin, since others can read a command line.
request() {
  status=$(curl --silent --show-error --max-time 60 --request "$1" --output "$answer" --write-out '%{http_code}' \
    --header @- --header 'Accept: application/vnd.github+json' "${@:3}" "$GITHUB_API_URL/$2" \
    <<< "Authorization: Bearer $TOKEN")
}

require_success() {
  [[ $status != 2* ]] || return 0
  if [[ $status == 403 ]]; then
    echo "::warning::the token may not comment, as for a pull request from a fork; the diff is in the job's summary"
    exit 0
  fi
  echo "::error::GitHub answered with status $status; the diff is in the job's summary"
  exit 1
}

# Anyone can write the marker, so the author counts too. The token of a workflow or an app is no user: it is a bot.
request GET user
login=''
[[ $status != 200 ]] || login=$(jq --raw-output .login "$answer")

id=''
for ((page = 1; ; page++)); do
  request GET "$issues/$NUMBER/comments?per_page=$page_size&page=$page" --retry 3
  require_success
  id=$(jq --arg marker "$marker" --arg login "$login" '
    first(.[]
      | select(if $login == "" then .user.type == "Bot" else .user.login == $login end)
      | select(.body | startswith($marker))
      | .id)' "$answer")
  if [[ -n $id || $(jq length "$answer") != "$page_size" ]]; then break; fi
done

jq --null-input --arg marker "$marker" --rawfile diff "$FILE" '{body: ($marker + "\n" + $diff)}' > "$folder/body"
body=(--header 'Content-Type: application/json' --data-binary "@$folder/body")
if [[ -n $id ]]; then
  request PATCH "$issues/comments/$id" "${body[@]}" --retry 3
elif [[ $CHANGED != false ]]; then
  # With no retry, which might post it twice.
  request POST "$issues/$NUMBER/comments" "${body[@]}"
fi
require_success
