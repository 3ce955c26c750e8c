#!/usr/bin/env bash
# Prints the pg_config of a major version of PostgreSQL: $PG_CONFIG_<version>, or
# Debian's, or else that of conda-forge's build, which it installs under build/.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
if [[ ! $version =~ ^1[5-9]$ ]]; then
	echo "usage: $0 15|16|17|18|19" >&2
	exit 2
fi
override=PG_CONFIG_$version
prefix=$PWD/build/conda/$version

if [[ -n ${!override:-} ]]; then
	echo "${!override}"
elif [[ -x /usr/lib/postgresql/$version/bin/postgres ]]; then
	echo "/usr/lib/postgresql/$version/bin/pg_config"
else
	if [[ ! -x $prefix/bin/pg_config ]]; then
		if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
			echo "PostgreSQL $version not found: set $override, or install micromamba." >&2
			exit 1
		fi
		echo "Installing PostgreSQL $version from conda-forge into $prefix" >&2
		"$conda" create --quiet --yes --prefix "$prefix" --override-channels \
			--channel conda-forge "postgresql=$version" >&2
	fi
	echo "$prefix/bin/pg_config"
fi
