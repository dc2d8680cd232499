#!/bin/sh
# Stores a token of the ServiceAccount cluster-creator, with the ID of the cluster that it is good for.
# A generator's files are substituted, so this script writes its variables without braces.
set -eu

cluster_id=$(kubectl get namespace kube-system -o jsonpath='{.metadata.uid}')
token=$(kubectl -n "$TARGET_NAMESPACE" create token cluster-creator --duration 24h)
printf %s "$token" >token
kubectl -n "$TARGET_NAMESPACE" create secret generic cluster-creator-login \
  --from-file token --from-literal "cluster-id=$cluster_id" --dry-run=client -o yaml |
  kubectl apply --server-side -f -
