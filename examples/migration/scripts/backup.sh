#!/bin/sh
set -eu

pg_dump --format custom --file /backups/partial "${DATABASE_URL}"
mv /backups/partial "/backups/$(date +%F).dump"
find /backups -maxdepth 1 -name '*.dump' -mtime "+${KEEP_DAYS}" -delete
