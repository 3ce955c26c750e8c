#!/usr/bin/env bash
# Runs "make test" with each major version of PostgreSQL that it is given.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/tally.sh

test_version() {
	local pg_config

	pg_config=$(tools/find-postgres.sh "$1") && make -s test PG_CONFIG="$pg_config"
}

for version; do
	counted test_version "$version"
done
report_total
