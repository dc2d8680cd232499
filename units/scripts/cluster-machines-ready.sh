#!/usr/bin/env bash
# Waits until every Cluster API Machine of the cluster is ready.
set -euo pipefail

kubectl -n "${TARGET_NAMESPACE}" wait machines.cluster.x-k8s.io \
  --selector "cluster.x-k8s.io/cluster-name=${CLUSTER_NAME}" --for condition=Ready --timeout "${WAIT_TIMEOUT:-30m}"
