# shellcheck shell=bash
# Adds up runs that end in "N passed, N failed".  Source this file.

tally=$(mktemp)
trap 'rm -f "$tally"' EXIT

# counted COMMAND...: one that reports no counts is one check, and any failure counts.
counted() {
	local log status=0 passed=1 failed=0 summary

	log=$(mktemp)
	echo "== $*"
	(set -o pipefail && "$@" 2>&1 | tee "$log") || status=$?
	if summary=$(grep -E '^[0-9]+ passed, [0-9]+ failed$' "$log"); then
		read -r passed _ failed _ <<<"${summary##*$'\n'}"
	elif ((status != 0)); then
		passed=0
	fi
	((status == 0 || failed > 0)) || failed=1
	echo "$passed $failed $*" >>"$tally"
	rm -f "$log"
}

# Prints the total, and fails if anything did.
report_total() {
	awk '{ passed += $1; failed += $2 }
		$2 > 0 { $1 = $2 = ""; print "FAILED:" $0 }
		END { print passed + 0 " passed, " failed + 0 " failed"; exit failed || !passed }' "$tally"
}
