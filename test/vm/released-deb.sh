#!/usr/bin/env bash
# released-deb.sh FOLDER COMMIT packs a release into FOLDER/dist, once, with that
# release's own script. test/compat/release.sh makes the folder.
set -euo pipefail
folder=$1 version=${2:0:7}

[[ -e $folder/dist/SHA256SUMS ]] ||
	GOFLAGS=-buildvcs=false LDFLAGS="-s -w -X main.release=$version" "$folder/packaging/dist.sh" "$version" amd64
