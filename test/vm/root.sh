#!/usr/bin/env bash
# Makes a Debian system under .tools/, once, and prints its folder. That holds
# root.img, vmlinuz and initrd.img. Making it takes root.
#
# The packages come from DEBIAN_MIRROR, or else from the mirror that this
# machine's apt uses for Debian.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

suite=bookworm
packages=systemd,systemd-sysv,dbus,udev,linux-image-cloud-amd64,ca-certificates,git,openssh-client,openssh-server,sudo,make
folder=$PWD/.tools/vm-$(sha256sum <<<"$suite $packages" | cut -c-12)

if [[ ! -e $folder/root.img ]]; then
	if ((EUID != 0)); then
		echo "debootstrap needs root. Run this once: sudo test/vm/root.sh" >&2
		exit 1
	fi
	# shellcheck disable=SC2016 # apt expands the name
	mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
	if [[ -z $mirror ]]; then
		echo "apt knows no Debian mirror here. Run apt-get update, or set DEBIAN_MIRROR." >&2
		exit 1
	fi

	mkdir -p "$folder"
	root=$(mktemp -d "$folder/root.XXXXXX")
	trap 'rm -rf --one-file-system "$root"' EXIT
	chmod 755 "$root"
	debootstrap --variant=minbase --arch=amd64 --include="$packages" "$suite" "$root" "$mirror" >&2
	rm -f "$root"/var/cache/apt/archives/*.deb
	echo vm >"$root/etc/hostname"
	echo "127.0.0.1 localhost vm" >"$root/etc/hosts"
	install -m 644 "$root"/boot/vmlinuz-* "$folder/vmlinuz"
	install -m 644 "$root"/boot/initrd.img-* "$folder/initrd.img"
	mkfs.ext4 -q -d "$root" "$folder/root.partial" 3G >&2
	mv "$folder/root.partial" "$folder/root.img"
fi
echo "$folder"
