#!/bin/sh
# Runs `heaptap matrix` on every build of OpenJDK 8 to 25 that conda-forge has, one installed at a time.
#
#   every-build.sh HEAPTAP RESULTS [PATTERN]
#
# It leaves a CSV file for each build in the folder RESULTS, and fails if any case differs or fails.
# PATTERN narrows the builds, which are named like 17.0.3=h6f1e508_9.
set -eu

[ $# -ge 2 ] || { echo "usage: $0 HEAPTAP RESULTS [PATTERN]" >&2; exit 2; }
heaptap=$1 results=$2 pattern=${3:-.}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
mkdir -p "$results"

micromamba search -c conda-forge --json 'openjdk>=8,<26' >"$scratch/list"
builds=$(sed -n 's/.*"fn": "openjdk-\([^-]*\)-\(.*\)\.\(conda\|tar\.bz2\)".*/\1=\2/p' "$scratch/list" | sort -uV | grep -E "$pattern") ||
	{ echo "no build matches $pattern" >&2; exit 1; }

status=0
for build in $builds; do
	jdk=$scratch/build/jdk
	# A headless JVM loads none of its dependencies, but GraalVM's builds are only links into one.
	case $build in
	*graalvm*) no_dependencies= ;;
	*) no_dependencies=--no-deps ;;
	esac
	# A package cache of its own goes away with the build.
	if ! CONDA_PKGS_DIRS=$scratch/build/packages micromamba create -q -y $no_dependencies -p "$jdk" -c conda-forge "openjdk=$build" >"$results/$build.log" 2>&1; then
		outcome="could not be installed" status=1
	else
		java=$(readlink -f "$jdk/bin/java")
		"$heaptap" matrix "${java%/bin/java}" --format csv >"$results/$build.csv" 2>"$results/$build.log" || status=1
		outcome=$(grep -oE ',(exact|differs|refused|failed),' "$results/$build.csv" | tr -d , | sort | uniq -c | xargs)
	fi
	echo "$build: ${outcome:-no result}"
	rm -rf "$scratch/build"
done
exit $status
