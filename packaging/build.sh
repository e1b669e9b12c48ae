#!/usr/bin/env bash
# usage: build.sh BUILD_FOLDER DIST_FOLDER
# Builds the four packages around one portable library, and four more for each module.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$1
dist=$2
stage=$build/stage

# Machine code for Turing, Ampere and Ada, Hopper, and both kinds of Blackwell; PTX for later cards.
architectures=${CUDAARCHS:-75-real;80-real;90-real;100-real;120}

for language in C CXX CUDA; do
  launcher=CMAKE_${language}_COMPILER_LAUNCHER
  export "$launcher=${!launcher:-ccache}"
done

# The wheel's build comes first, and the other packages use its folder: all is compiled once.
rm -rf "$stage" "$build/packages"
mkdir -p "$stage"
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
python -m pip wheel --verbose --no-deps --no-build-isolation \
  --wheel-dir "$stage" "$root" -C build-dir="$build" \
  -C cmake.define.CMAKE_CUDA_ARCHITECTURES="$architectures" \
  -C cmake.define.FEEDLINE_LANGUAGES='python;java;csharp'
cmake --build "$build" --target package_java package_csharp package_arrow package_media

python -m wheel unpack --dest "$stage" "$stage"/*.whl
rm "$stage"/*.whl
name=$(basename "$stage"/feedline-*)
rm -f "$stage/$name"/feedline/libfeedline_*.so # The modules have packages of their own.
cp -r "$build"/portable/* "$stage/$name/feedline"
patchelf --force-rpath --set-rpath "\$ORIGIN" "$stage/$name"/feedline/_native*.so
python -m wheel pack --dest-dir "$build/packages" "$stage/$name"
python -m wheel tags --remove --platform-tag manylinux_2_28_x86_64 "$build"/packages/feedline-*.whl

archive=$name-linux-x86_64
cmake --install "$build" --prefix "$stage/$archive"
rm -f "$stage/$archive"/lib/libfeedline_*.so
cp "$build"/portable/*.so* "$stage/$archive/lib"
cp -r "$build/portable/licenses" "$stage/$archive"
tar -C "$stage" --owner 0 --group 0 -czf "$build/packages/$archive.tar.gz" "$archive"

mkdir -p "$dist"
rm -f "$dist"/[Ff]eedline[-._]*
cp "$build"/packages/* "$dist"
