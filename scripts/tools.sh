#!/usr/bin/env bash
# Makes the programs that tests and checks need available, and prints the
# folders to put in front of PATH, joined by colons. All else goes to stderr.
#
#   tools=$(scripts/tools.sh servers moto) && PATH=${tools:+$tools:}$PATH
#
#   servers  kube-apiserver and etcd; from conda also kube-controller-manager
#   moto     moto_server; left out where there is no conda
#   lint     golangci-lint
#   compose  docker-compose, and the aws that its seed script calls; left out
#            where there is no conda
#   actionlint
#            the checker of GitHub workflows; left out where there is no conda
#   nfpm     the packager behind make dist
#   interop  helm, and terraform with its providers; always from conda
#
# A working program on PATH is used as it is. Others are installed once, under
# .tools/ in the repository.
set -euo pipefail

kubernetes_version=1.34.3
etcd_version=3.4.16
envtest_version=v0.25.3
moto_version=5.1.22
lint_version=2.12.2
actionlint_version=1.7.12
nfpm_version=v2.47.0
interop_packages=(kubernetes-helm=4.2.0 terraform=1.15.5 terraform-provider-aws=6.46.0 terraform-provider-kubernetes=3.1.0)

cache=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && mkdir -p .tools && cd .tools && pwd -P)
conda=$(type -P micromamba || type -P conda || true)
folders=

# add FOLDER puts a folder in the result, once.
add() {
	case ":$folders:" in
	*":$1:"*) ;;
	*) folders=${folders:+$folders:}$1 ;;
	esac
}

# runs PROGRAM ARG... is false also for a shim with nothing behind it.
runs() { "$@" >/dev/null 2>&1; }

# expose NAME FILE... adds a folder that holds only links to the given files, so
# that what lies beside them (a python, say) shadows nothing of the user's.
expose() {
	local bin=$cache/$1/bin file
	shift
	mkdir -p "$bin"
	for file; do
		[[ $bin/${file##*/} -ef $file ]] || ln -sf "$file" "$bin/"
	done
	add "$bin"
}

# from_path NAME PROGRAM... exposes those of the programs that are on PATH.
from_path() {
	local name=$1 program file files=()
	shift
	for program; do
		if file=$(type -P "$program"); then files+=("$file"); fi
	done
	expose "$name" "${files[@]}"
}

# from_conda NAME "PROGRAM..." PACKAGE... installs the packages, unless just
# these are installed already, and exposes the programs.
from_conda() {
	local name=$1 programs=$2 env=$cache/$1/env program files=()
	shift 2
	if [[ $(cat "$env/.packages" 2>/dev/null) != "$env $*" ]]; then
		[[ -n $conda ]] || return 1
		echo "tools.sh: installing $*" >&2
		rm -rf "$env"
		mkdir -p "$cache/$name"
		"$conda" create --yes --quiet --prefix "$env" --override-channels --channel conda-forge "$@" >&2 || return 1
		echo "$env $*" >"$env/.packages"
	fi
	for program in $programs; do files+=("$env/bin/$program"); done
	expose "$name" "${files[@]}"
}

servers() {
	local programs=(kube-apiserver etcd kube-controller-manager kubectl) assets
	if runs kube-apiserver --version && runs etcd --version; then
		from_path servers "${programs[@]}"
	elif ! from_conda servers "${programs[*]}" "kubernetes-server=$kubernetes_version" \
		"kubernetes-client=$kubernetes_version" "etcd=$etcd_version"; then
		assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$envtest_version" \
			use "${kubernetes_version%.*}.x" --bin-dir "$cache/envtest" --print path)
		add "$assets"
	fi
}

moto() {
	if runs moto_server --help; then
		from_path moto moto_server
	elif ! from_conda moto moto_server "moto=$moto_version" flask flask-cors; then
		[[ -z $conda ]] || exit 1
		echo "tools.sh: there is no moto_server, and no conda to install it, so the moto tests are skipped" >&2
	fi
}

lint() {
	local bin=$cache/lint/$lint_version
	if [[ $(golangci-lint --version 2>/dev/null) == *" $lint_version "* ]]; then
		from_path lint golangci-lint
	elif [[ -x $bin/golangci-lint ]]; then
		add "$bin"
	elif ! from_conda lint golangci-lint "golangci-lint=$lint_version"; then
		GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version" >&2
		add "$bin"
	fi
}

compose() {
	if runs docker-compose version; then
		from_path compose docker-compose
	elif ! from_conda compose docker-compose docker-compose; then
		[[ -z $conda ]] || exit 1
		echo "tools.sh: docker-compose is not on PATH, and there is no conda to install it" >&2
	fi
	if runs aws --version; then
		from_path aws aws
	elif ! from_conda aws aws awscli=2; then
		[[ -z $conda ]] || exit 1
	fi
}

# "command" passes over this function, which has the program's name.
actionlint() {
	if runs command actionlint -version; then
		from_path actionlint actionlint
	elif ! from_conda actionlint actionlint "actionlint=$actionlint_version"; then
		[[ -z $conda ]] || exit 1
		echo "tools.sh: there is no actionlint, and no conda to install it, so its test is skipped" >&2
	fi
}

# Packages are always made by this one release, whatever is on PATH.
nfpm() {
	local bin=$cache/nfpm/$nfpm_version
	[[ -x $bin/nfpm ]] || GOBIN=$bin go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version" >&2
	add "$bin"
}

# The recipes rest on how these versions behave, and the tests find the providers
# beside terraform, so nothing is taken from PATH.
interop() {
	if ! from_conda interop "helm terraform" "${interop_packages[@]}"; then
		echo "tools.sh: Helm and Terraform are installed with micromamba or conda, which is missing or failed" >&2
		exit 1
	fi
}

usage() {
	echo "usage: tools.sh servers|moto|lint|compose|actionlint|nfpm|interop..." >&2
	exit 2
}

(($#)) || usage
for name; do
	case $name in
	servers | moto | lint | compose | actionlint | nfpm | interop) "$name" ;;
	*) usage ;;
	esac
done
[[ -z $folders ]] || echo "$folders"
