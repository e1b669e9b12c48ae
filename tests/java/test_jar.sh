#!/usr/bin/env bash
# usage: test_jar.sh JAR
# Runs the evaluation sample from the jar alone: in an empty folder, outside the environment, in
# several JVMs at once, and with the system's JDK if there is one.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
java=$(PATH=/usr/bin:$PATH command -v java)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$1" "$folder/feedline.jar"
cp "$root/samples/java/Evaluate.java" "$folder"
cd "$folder"
mkdir -p photos/class tmp
printf 'P6 2 1 255\nabcxyz' >photos/class/picture.ppm

fail() {
  echo "test_jar: $1" >&2
  exit 1
}

evaluate() {
  env -i "$java" -Djava.io.tmpdir="$1" -cp feedline.jar Evaluate.java photos
}

runs=()
for run in 1 2 3; do
  evaluate tmp >"output$run" &
  runs+=($!)
done
for run in "${runs[@]}"; do wait "$run"; done
[[ $(tail -qn1 output? | sort -u) =~ ^checksum:\ [0-9a-f]{8}$ ]] || fail "the runs disagree"
[[ -z $(ls -A tmp) ]] || fail "files were left behind"
[[ $(evaluate missing 2>&1) == *"java.io.tmpdir (now missing)"* ]] || fail "an unclear message"

jar --extract --file feedline.jar
[[ -s META-INF/licenses/README.txt ]] || fail "the notices are missing"
if env -i ldd io/feedline/native/*/*.so* | grep -F -e "not found" -e "$root/" -e "${CONDA_PREFIX:-$root}/"; then
  fail "a library comes from outside the jar"
fi
echo "test_jar: $(tail -n1 output1), with $java"
