#!/bin/sh
set -eu

for file in /opt/kube-job/*.sql; do
  echo "applying ${file##*/}"
  psql "${DATABASE_URL}" --set ON_ERROR_STOP=1 --single-transaction --file "${file}"
done
