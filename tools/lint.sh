#!/usr/bin/env bash
# Runs every static check, also after one has failed.  --fix only reformats.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/tally.sh

pg_config=${PG_CONFIG:-pg_config}
mapfile -t c_files < <(find src support test bench -name '*.[ch]' | sort)

if [[ ${1:-} == --fix ]]; then
	clang-format -i "${c_files[@]}"
	ruff check --quiet --select I --fix
	ruff format --quiet
	exit
fi

c_format() {
	clang-format --dry-run --Werror "${c_files[@]}"
}

# At its default of 225,000 nodes a function, the analyzer takes longer than the tests.
c_tidy() {
	printf '%s\n' "${c_files[@]}" | grep '\.c$' |
		xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- -std=gnu11 -Isrc \
			-isystem "$("$pg_config" --includedir-server)" \
			-idirafter "$("$pg_config" --includedir)" -idirafter support/include \
			-D_GNU_SOURCE -DUSE_ASSERT_CHECKING -DJOIN_ACCEL_VERSION='""' \
			-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=50000
}

counted c_format
counted c_tidy
counted python -m tools.strict_build
counted python -m tools.check_layers
counted ruff check --quiet
counted ruff format --check --quiet
counted mypy bench support test tools
counted shellcheck --external-sources .ci/run tools/*.sh
report_total
