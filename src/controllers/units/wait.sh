#!/bin/sh
# Ends with 0 once every Job in the file `jobs` has succeeded, and with 1 as soon as one has failed.
# A line has a Job's name, namespace and checksum, with `-` for one that is not known.
# The file is read again in each round, since an edit to a dependency puts another Job into it.
set -u

jobs=$(dirname "$0")/jobs
query='{.spec.template.metadata.annotations.kube-job/checksum}|{.status.conditions[?(@.status=="True")].type}'
reported=
while :; do
  report=
  while read -r name namespace checksum; do
    [ "$namespace" != - ] || namespace=
    if ! answer=$(kubectl get jobs.batch "$name" --namespace="$namespace" --output=jsonpath="$query" 2>&1); then
      report="$report $name ($(echo "$answer" | tail -n 1))"
      continue
    fi
    case $checksum:$answer in
    -:* | *:*"$checksum|"*) ;;
    *)
      report="$report $name (the cluster has another version of it)"
      continue
      ;;
    esac
    case " $(echo "$answer" | sed -n 's/.*|//p') " in
    *" Complete "*) ;;
    *" Failed "*)
      echo "the Job $name, which this Job depends on, has failed" >&2
      exit 1
      ;;
    *) report="$report $name" ;;
    esac
  done <"$jobs" || exit 1
  [ -n "$report" ] || exit 0
  [ "$report" = "$reported" ] || echo "waiting for$report"
  reported=$report
  sleep 3
done
