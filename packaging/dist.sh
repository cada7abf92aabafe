#!/usr/bin/env bash
# dist.sh VERSION ARCH... replaces dist/ with a tarball and a .deb for each
# architecture, and their checksums. make dist provides nfpm, LDFLAGS and the
# native bin/scalesync.
set -euo pipefail
shopt -s nullglob
umask 022
cd "$(dirname "$0")/.."
root=$PWD version=$1
shift

# Debian's versions start with a digit. "~" sorts before a release, "+" after it.
deb_version=$(sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-dirty$/+dirty/; s/-/~/g' <<<"$version")
if [[ ! $deb_version =~ ^[0-9]+\. ]]; then
	# Commit IDs have no order, and apt would take every other upgrade for a downgrade.
	committed=$(TZ=UTC git log -1 --format=%cd --date=format-local:%Y%m%d%H%M%S 2>/dev/null) || committed=0
	deb_version=0.0.0+$committed.$deb_version
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

for arch; do
	name=scalesync-$version-linux-$arch
	tree=$work/$name stage=$work/deb-$arch
	mkdir -p "$tree/packaging"
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -ldflags "$LDFLAGS" -o "$tree/bin/scalesync" ./cmd/scalesync
	cp -R configs docs systemd README* LICENSE* "$tree"
	cp packaging/install.sh "$tree/packaging"
	tar -czf "dist/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$work" "$name"

	BINARY=$tree/bin/scalesync NATIVE_BINARY=$root/bin/scalesync PREFIX=/usr SYSCONFDIR=/etc DESTDIR=$stage packaging/install.sh
	cp -R packaging/deb "$stage"
	(cd "$stage" && ARCH=$arch VERSION=$deb_version nfpm package --config deb/nfpm.yaml --packager deb --target "$root/dist/")
done

cd dist
sha256sum -- *.tar.gz *.deb >SHA256SUMS
