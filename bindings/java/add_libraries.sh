#!/usr/bin/env bash
# usage: add_libraries.sh JAR PORTABLE_FOLDER JNI_LIBRARY
# Puts the native libraries where NativeLibrary.java looks for them, and their notices in META-INF.
set -euo pipefail

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
native=$stage/io/feedline/native/Linux-amd64
mkdir -p "$native" "$stage/META-INF"
cp "$2"/*.so* "$native"
cp -r "$2/licenses" "$stage/META-INF"
"${STRIP:-strip}" --strip-unneeded -o "$native/${3##*/}" "$3"
patchelf --force-rpath --set-rpath "\$ORIGIN" "$native/${3##*/}"
(cd "$native" && printf '%s\n' *.so* >index)
jar --update --file "$1" -C "$stage" .
