#!/usr/bin/env bash
# usage: make.sh BUILD_FOLDER BUNDLE_FOLDER [PART...]
# Packs the library, programs and tests, with the environment's libraries that they load.
# A part, such as java, is added by add_PART.sh.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$1
bundle=$2

if [[ -d $bundle && -n $(ls -A "$bundle") && ! -f $bundle/run_tests ]]; then
  echo "dev: $bundle is neither empty nor an earlier bundle" >&2
  exit 1
fi
rm -rf "${bundle:?}"/{bin,lib,include,python,tests,samples,benchmarks}
mkdir -p "$bundle"/{bin,lib,include,python,tests,samples,benchmarks}
# The launchers in bin are scripts, which hold this checkout's paths.
mapfile -t programs < <(grep -IL '^#!' "$build"/bin/*)
cp "${programs[@]}" "$bundle/bin"
cp -P "$build"/lib/libfeedline.so* "$bundle/lib"
plugins=("$build"/lib/lib*_plugin*.so)
cp "${plugins[@]}" "$bundle/lib"
cp "$root"/capi/include/* "$bundle/include"
cp -r "$root"/tests/{conftest.py,pytest.ini,support,ops,python,frameworks} "$bundle/tests"
cp -r "$root"/samples/{python,plugin} "$bundle/samples"
cp "$root"/bench/*.py "$bundle/benchmarks"
cp "$root"/packaging/bundle/{run_tests,bench} "$bundle"

ldd "${programs[@]}" "${plugins[@]}" "$build/lib/libfeedline.so" |
  awk -v prefix="$CONDA_PREFIX/" 'index($3, prefix) == 1 { print $3 }' | sort -u |
  xargs -I{} cp {} "$bundle/lib"

# torchvision brings another libjpeg of the same name, which a process would take for ours.
mv "$bundle"/lib/libjpeg{,-bundle}.so.8
patchelf --set-soname libjpeg-bundle.so.8 "$bundle/lib/libjpeg-bundle.so.8"
find "$bundle/bin" "$bundle/lib" -type f | while read -r file; do
  "$STRIP" --strip-unneeded "$file"
  patchelf --replace-needed libjpeg{,-bundle}.so.8 "$file"
  patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$file"
done
if [[ -d $build/python/feedline ]]; then
  cp -rL "$build/python/feedline" "$bundle/python"
  patchelf --force-rpath --set-rpath "\$ORIGIN/../../lib" "$bundle"/python/feedline/*.so
fi
for part in "${@:3}"; do
  "$root/packaging/bundle/add_$part.sh" "$build" "$bundle"
done
du -sh --apparent-size "$bundle"
