#!/bin/sh
# Unpacks Debian's arm64 JDK 17 and the libraries that it needs into a folder.
# Its subfolder "emulated" is a Java home whose bin/java runs that JDK under qemu-user.
# It uses an apt state of its own, so it needs no root and leaves the system's packages alone.
set -eu

root=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/heaptap/arm64}
[ -d "$root" ] && exit 0

mkdir -p "$(dirname "$root")"
work=$(mktemp -d "$root.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/root"
touch "$work/status"

apt_arm64() {
	apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
		-o Dir::State::lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" "$@"
}
# A third-party source that has no arm64 index must not stop us: the download fails if it matters.
apt_arm64 update || true
apt_arm64 install --download-only --no-install-recommends --yes openjdk-17-jdk-headless
for deb in "$work"/cache/archives/*.deb; do
	dpkg -x "$deb" "$work/root"
done

# Absolute links would lead out of the folder, to the host's files.
find "$work/root" -type l -lname '/*' | while read -r link; do
	ln -sfn "$root$(readlink "$link")" "$link"
done

mkdir -p "$work/root/emulated/bin"
cat >"$work/root/emulated/bin/java" <<'END'
#!/bin/sh
root=$(cd "$(dirname "$0")/../.." && pwd)
exec qemu-aarch64-static -L "$root" "$root/usr/lib/jvm/java-17-openjdk-arm64/bin/java" "$@"
END
chmod +x "$work/root/emulated/bin/java"
mv "$work/root" "$root"
