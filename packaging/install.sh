#!/bin/sh
# Installs scalesync from a built clone or an unpacked tarball, below PREFIX and
# SYSCONFDIR, both within DESTDIR. Settings that are there already are kept.
set -eu
umask 022
root=$(cd "$(dirname "$0")/.." && pwd)
: "${PREFIX:=/usr/local}" "${SYSCONFDIR:=/etc}" "${DESTDIR:=}" "${BINARY:=$root/bin/scalesync}"
# NATIVE_BINARY writes the completions where BINARY is for another machine.
: "${NATIVE_BINARY:=$BINARY}"
prefix=$DESTDIR$PREFIX settings=$DESTDIR$SYSCONFDIR/scalesync

[ -x "$BINARY" ] || { echo "install.sh: there is no $BINARY; run make build first" >&2; exit 1; }

# put MODE FILE writes standard input to a file.
put() {
	mkdir -p "$(dirname "$2")"
	cat >"$2"
	chmod "$1" "$2"
}

# relocated FILE prints a file with the paths of this installation.
relocated() {
	sed -e "s|/usr/bin/scalesync|$PREFIX/bin/scalesync|g" -e "s|file:/usr/share/|file:$PREFIX/share/|" \
		-e "s|/etc/scalesync/|$SYSCONFDIR/scalesync/|g" "$1"
}

mkdir -p "$prefix/bin"
install -m 755 "$BINARY" "$prefix/bin/scalesync"
for unit in scalesync.service scalesync-report.service scalesync-report.timer; do
	relocated "$root/systemd/$unit" | put 644 "$prefix/lib/systemd/system/$unit"
done
put 644 "$prefix/lib/sysusers.d/scalesync.conf" <"$root/systemd/scalesync.sysusers"
[ -e "$settings/scalesync.yaml" ] || put 644 "$settings/scalesync.yaml" <"$root/configs/scalesync.yaml"
[ -e "$settings/scalesync.env" ] || relocated "$root/systemd/scalesync.env" | put 600 "$settings/scalesync.env"

# Debian's zsh looks in one folder for packages, and in another for the rest.
zsh=site-functions
[ "$PREFIX" != /usr ] || zsh=vendor-completions
for place in bash:bash-completion/completions/scalesync "zsh:zsh/$zsh/_scalesync" fish:fish/vendor_completions.d/scalesync.fish; do
	script=$("$NATIVE_BINARY" completion "${place%%:*}")
	printf '%s\n' "$script" | put 644 "$prefix/share/${place#*:}"
done

mkdir -p "$prefix/share/doc/scalesync" "$prefix/share/scalesync"
cp -R "$root/docs/." "$prefix/share/doc/scalesync"
cp -R "$root/configs/." "$prefix/share/scalesync"

# The rest is for an installation that this machine's systemd will find.
case $DESTDIR:$PREFIX in
:/usr | :/usr/local) ;;
*) exit 0 ;;
esac
if [ "$(id -u)" = 0 ] && command -v systemd-sysusers >/dev/null; then
	systemd-sysusers "$PREFIX/lib/sysusers.d/scalesync.conf"
	# systemd would make it only at the first start, and doctor comes before that.
	[ -e /var/lib/scalesync ] || install -d -o scalesync -g scalesync -m 750 /var/lib/scalesync
	[ ! -d /run/systemd/system ] || systemctl daemon-reload
fi
