#!/bin/sh
# Reports whom the provider runs as, and for which cluster.
set -eu

if [ -n "${CLUSTER_NAME:-}" ]; then
  : "${API_TOKEN:?is missing from the Secret of the cluster}"
fi
echo "${PROVIDER} serves ${CLUSTER_NAME:-all clusters}"
kubectl auth whoami
