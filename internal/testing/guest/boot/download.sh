#!/bin/sh
# Unpacks files of Debian's into ./files. The arguments are the architecture, and what to unpack:
#
#   kernel     the PREEMPT_RT kernel, its configuration and a static busybox
#   programs   cyclictest and its libraries, laid out as in the guest
set -eu
arch=$1
export LC_ALL=C

# With lists of its own, apt needs no privileges, and the host need not know the architecture.
mkdir -p apt/lists/partial
private() {
	"$@" -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" \
		-o Dir::State="$PWD/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD/apt"
}

kernel() {
	# This package holds no kernel, but depends on the newest. Debian's archive drops the older ones, so a version cannot be pinned.
	newest=linux-image-6.12-rt-$arch
	image=$(private apt-cache depends "$newest" | awk '/Depends: linux-image-/ { print $2; exit }')
	private apt-get download -qq "${image:?$newest depends on no kernel}" busybox-static

	dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --wildcards './boot/vmlinuz-*' './boot/config-*'
	dpkg-deb --fsys-tarfile busybox-static_*.deb | tar -x ./bin/busybox
	mv bin/busybox boot
	mv boot files
}

programs() {
	private apt-get download -qq rt-tests libc6 libnuma1
	for package in *.deb; do
		dpkg-deb --extract "$package" all
	done
	mkdir -p files/bin files/lib
	cp all/usr/bin/cyclictest files/bin
	cp all/lib/*/ld-linux-*.so.* all/lib/*/libc.so.6 all/lib/*/libpthread.so.0 all/lib/*/librt.so.1 all/usr/lib/*/libnuma.so.1 files/lib
	if [ -d all/lib64 ]; then # where amd64's programs look for their loader
		mkdir files/lib64
		mv files/lib/ld-linux-* files/lib64
	fi
}

private apt-get update -qq
"$2"
