#!/bin/sh
# Manages the JDKs that the tests run on. e2e/internal/jvmtest finds them in the same places.
#
#   jdks.sh install   installs the missing ones from conda-forge, if micromamba is present
#   jdks.sh missing   names the missing ones; fails on any if HEAPTAP_ALL_JDKS is set
#   jdks.sh list      prints the major version and the home of each installed one
#   jdks.sh home      prints the home of one JDK: JAVA_HOME, the one on PATH, or the newest installed
set -eu

releases="25.0.2 24.0.2 23.0.2 22.0.1 21.0.10 20.0.2 17.0.18 11.0.30 10.0.2 9.0.7 8.0.472"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/heaptap/jdk

home_of() {
	for home in "$cache/${1%%.*}/lib/jvm" "$cache/${1%%.*}"; do
		if [ -x "$home/bin/javac" ]; then
			echo "$home"
			return
		fi
	done
	return 1
}

case ${1:-} in
install)
	command -v micromamba >/dev/null || exit 0
	for release in $releases; do
		home_of "$release" >/dev/null && continue
		echo "installing JDK $release"
		# Its dependencies are fonts and X11, which a headless JVM never loads.
		micromamba create -q -y --no-deps -p "$cache/${release%%.*}" -c conda-forge "openjdk=$release" ||
			echo "could not install JDK $release" >&2
	done
	;;
missing)
	missing=
	for release in $releases; do
		home_of "$release" >/dev/null || missing=" ${release%%.*}$missing"
	done
	[ -n "$missing" ] || exit 0
	echo "Not tested on JDK$missing. With micromamba on PATH, 'make test' installs them into $cache." >&2
	[ -z "${HEAPTAP_ALL_JDKS:-}" ]
	;;
list)
	for release in $releases; do
		if home=$(home_of "$release"); then
			echo "${release%%.*} $home"
		fi
	done
	;;
home)
	if [ -x "${JAVA_HOME:-}/bin/javac" ] && [ -n "${JAVA_HOME:-}" ]; then
		echo "$JAVA_HOME"
		exit
	fi
	if javac=$(command -v javac); then
		dirname "$(dirname "$(readlink -f "$javac")")"
		exit
	fi
	for release in $releases; do
		home_of "$release" && exit
	done
	echo "A JDK is missing: install one (Debian: apt-get install default-jdk-headless) or set JAVA_HOME" >&2
	exit 1
	;;
*)
	echo "usage: $0 install|missing|list|home" >&2
	exit 2
	;;
esac
