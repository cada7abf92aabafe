#!/usr/bin/env bash
# Builds a commit of this repository under .tools/, and prints that folder. It
# holds the commit's source, and its program as bin/scalesync.
#
#   test/compat/release.sh COMMIT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

if ! git rev-parse --git-dir >/dev/null; then
	echo "The released commit $1 is built from Git history, so run this in a clone." >&2
	exit 1
fi
if ! commit=$(git rev-parse --quiet --verify "$1^{commit}"); then
	echo "The released commit $1 is not in this clone's history. Fetch it with:" >&2
	if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
		echo "  git fetch --unshallow origin" >&2
	else
		echo "  git fetch --tags origin" >&2
	fi
	exit 1
fi

folder=$PWD/.tools/release-$commit
if [[ ! -x $folder/bin/scalesync ]]; then
	rm -rf "$folder"
	mkdir -p "$folder"
	git archive "$commit" | tar -x -C "$folder"
	# Go would otherwise stamp the program with the enclosing repository's commit.
	go -C "$folder" build -buildvcs=false -o bin/scalesync ./cmd/scalesync >&2
fi
echo "$folder"
