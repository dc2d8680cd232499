#!/bin/sh
set -eu

psql "${DATABASE_URL}" --command 'analyze orders'
