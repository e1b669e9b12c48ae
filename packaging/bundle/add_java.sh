#!/usr/bin/env bash
# usage: add_java.sh BUILD_FOLDER BUNDLE_FOLDER
# Adds the Java tests, sample and benchmark to a bundle, with a runtime and java/run to start them.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$1
bundle=$2
java=$bundle/java
console=org.junit.platform:junit-platform-console-standalone:1.14.5

rm -rf "$java"
mkdir "$java"
"$build/java/mvn" --quiet --projects core test-compile \
  org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -Dartifact=$console \
  -Dmdep.stripVersion -DoutputDirectory="$build/java"
cp "$build/java/junit-platform-console-standalone.jar" "$java/junit.jar"
jar --create --file "$java/tests.jar" \
  -C "$build/java/feedline/classes" . -C "$build/java/feedline/test-classes" .
cp "$root/tests/java/run" "$java"

for name in libfeedline_jni.so libfeedline_test_{arrow,cuda,nfs}.so; do
  "$STRIP" --strip-unneeded -o "$bundle/lib/$name" "$build/lib/$name"
  patchelf --force-rpath --set-rpath "\$ORIGIN" "$bundle/lib/$name"
done

jlink --add-modules java.base,java.logging,java.management,jdk.zipfs --no-header-files \
  --no-man-pages --strip-java-debug-attributes --output "$java/runtime"
find "$java/runtime" -name '*.so' -exec "$STRIP" --strip-unneeded {} +
tar --create --gzip --remove-files --file "$java/runtime.tar.gz" --directory "$java" runtime

cat >"$bundle/bin/bench_java" <<'SCRIPT'
#!/bin/sh
exec "$(dirname "$0")/../java/run" ImageTrain "$@"
SCRIPT
chmod +x "$bundle/bin/bench_java"
