#!/bin/sh
set -eu

echo "${GREETING} from ${HOSTNAME:-a pod}. These ConfigMaps are in ${TARGET_NAMESPACE}:"
kubectl -n "${TARGET_NAMESPACE}" get configmaps
