#!/bin/sh
# Runs a command the way a container engine would: in a read-only root of its own, with the JDK at
# /jdk and the classes at /app. The caller provides new mount and pid namespaces.
#
# usage: container.sh EMPTY_DIR JDK CLASSES SCRATCH_MOUNT_OPTIONS COMMAND...
set -eu
root=$1 jdk=$2 classes=$3 scratch=$4
shift 4

mount --make-rprivate /
mount -t tmpfs -o mode=755 root "$root"
cd "$root"
mkdir jdk app proc dev tmp data var old
for dir in usr bin sbin lib lib64; do
	[ -d "/$dir" ] || continue
	mkdir "$dir"
	mount --bind -o ro "/$dir/" "$dir"
done
mount --bind -o ro "$jdk" jdk
cp "$classes"/* app
chmod a+r app/*
ln -s /data var/data
mount -t proc proc proc
mount -t tmpfs -o mode=755 dev dev
for device in null random urandom; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
mount -t tmpfs -o "mode=1777,$scratch" tmp tmp
mount -t tmpfs -o "mode=1777,$scratch" data data

pivot_root . old
umount -l /old
mount -o remount,bind,ro /
cd /data
exec "$@"
