#!/bin/sh
# Reports the settings that a deployment would run with.
set -eu

echo "deploying with ${FORKS:-5} forks at verbosity ${VERBOSITY:-0}"
