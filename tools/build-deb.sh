#!/usr/bin/env bash
# Builds build/postgresql-<major>-join-accel_<version>_<architecture>.deb.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

version=$1
pg_config=$(command -v "${PG_CONFIG:-pg_config}")
if [[ ! $("$pg_config" --bindir) =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]]; then
	echo "A .deb needs PostgreSQL from Debian packages, which $pg_config is not." >&2
	exit 1
fi
major=${BASH_REMATCH[1]}
package=postgresql-$major-join-accel
architecture=$(dpkg --print-architecture)
libc_version=$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)
objects=build/deb-$major
root=$objects/root

rm -rf "$root"
mkdir -p "$root/DEBIAN"
make -s -C "$objects" -f ../../Makefile -j"$(nproc)" install \
	PG_CONFIG="$pg_config" DESTDIR="$PWD/$root"
install -D -m 644 LICENSE "$root/usr/share/doc/$package/copyright"
cat >"$root/DEBIAN/control" <<CONTROL
Package: $package
Version: $version
Architecture: $architecture
Maintainer: the join_accel authors
Section: database
Priority: optional
Depends: postgresql-$major, libc6 (>= $libc_version)
Description: vectorized joins for PostgreSQL $major
 Runs hash joins, IN lists and NOT IN over ordinary tables in column batches.
CONTROL
dpkg-deb --root-owner-group --build "$root" "build/${package}_${version}_$architecture.deb"
