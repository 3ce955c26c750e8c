#!/usr/bin/env bash
# Installs what a target needs and this machine lacks, saying so first.
#
#   tools/setup.sh NEED...
#
# A need is compiler, server, ports or git, or the name of a file in requirements/.
set -euo pipefail
cd "$(dirname "$0")/.."

pg_config=${PG_CONFIG:-pg_config}
python=${PYTHON:-python3}
missing=()

fail() {
	echo "$*" >&2
	exit 1
}

have() {
	command -v "$1" >/dev/null
}

# need_program PROGRAM [PACKAGE]
need_program() {
	have "$1" || missing+=("${2:-$1}")
}

need_compiler() {
	local compiler=${CC:-gcc}

	need_program make
	need_program "${compiler%% *}"
	# shellcheck disable=SC2086 # both may hold several words
	if ! $compiler ${CPPFLAGS:-} -E -include xxhash.h -xc /dev/null &>/dev/null; then
		missing+=(libc6-dev libxxhash-dev)
	fi
}

# The newest server installed from packages, or else the one that apt would choose.
packaged_version() {
	local version

	version=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | cut -d/ -f5 | sort -n | tail -1)
	if [[ $version == '*' ]] && have apt-cache; then
		version=$(apt-cache depends postgresql 2>/dev/null |
			sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p' | head -1)
	fi
	[[ $version =~ ^[0-9]+$ ]] && echo "$version" || echo VERSION
}

has_file() {
	[[ -f $("$pg_config" "$1" 2>/dev/null)/$2 ]]
}

need_server() {
	local version

	need_compiler
	has_file --bindir postgres && has_file --includedir-server postgres.h && return
	if [[ $pg_config =~ ^/usr/lib/postgresql/([0-9]+)/ ]]; then
		version=${BASH_REMATCH[1]}
	elif [[ $pg_config == pg_config || $pg_config == /usr/bin/pg_config ]]; then
		version=$(packaged_version)
	else
		fail "PG_CONFIG=$pg_config does not lead to a PostgreSQL server and its headers."
	fi
	if [[ $version != VERSION ]] && ((version < 15 || version > 19)); then
		fail "This system's PostgreSQL is $version. Install one of 15 to 19 and set PG_CONFIG."
	fi
	[[ -x /usr/lib/postgresql/$version/bin/postgres ]] || missing+=("postgresql-$version")
	missing+=("postgresql-server-dev-$version")
}

need_python() {
	[[ -n ${VENV:-} || -x build/venv/bin/pip ]] && return
	"$python" -c 'import ensurepip' &>/dev/null || missing+=(python3-venv)
}

find_missing() {
	local need

	missing=()
	for need; do
		case $need in
		compiler) need_compiler ;;
		server) need_server ;;
		git) need_program git ;;
		ports)
			need_program clang
			need_program qemu-aarch64 qemu-user
			have aarch64-linux-gnu-gcc || missing+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
			have x86_64-linux-gnu-gcc || missing+=(gcc-x86-64-linux-gnu libc6-dev-amd64-cross)
			;;
		clients)
			need_python
			[[ -x /usr/sbin/pgbouncer ]] || need_program pgbouncer
			;;
		lint)
			need_python
			need_program clang-format
			need_program clang-tidy
			need_program shellcheck
			;;
		*)
			[[ -f requirements/$need.txt ]] || fail "Unknown need: $need"
			need_python
			;;
		esac
	done
}

install_system_packages() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)

	find_missing "$@"
	((${#missing[@]})) || return 0
	if ! have apt-get || { ((EUID != 0)) && ! have sudo; }; then
		fail "Please install these packages (Debian's names), then try again: ${missing[*]}"
	fi
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	echo "Installing with apt-get: ${missing[*]}"
	if [[ ${missing[*]} == *postgresql* ]]; then
		echo "(apt may set up its own cluster, or update and restart an installed server.)"
	fi
	"${apt[@]}" update
	find_missing "$@" # only now may apt know PostgreSQL's version
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
	find_missing "$@"
	((${#missing[@]} == 0)) || fail "Still not found: ${missing[*]}. Check PATH, CC and PG_CONFIG."
}

install_python_packages() {
	local stamp=build/venv/installed-$1

	cat requirements/*.txt | cmp -s - "$stamp" && return
	echo "Installing requirements/$1.txt into build/venv"
	[[ -x build/venv/bin/pip ]] || "$python" -m venv build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check -r "requirements/$1.txt"
	cat requirements/*.txt >"$stamp"
}

install_system_packages "$@"
for need; do
	if [[ -z ${VENV:-} && -f requirements/$need.txt ]]; then
		install_python_packages "$need"
	fi
done
