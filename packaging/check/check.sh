#!/usr/bin/env bash
# usage: check.sh DIST_FOLDER
# Runs the evaluation sample against each package, as a user would: in an empty folder, with only
# that language's own tools and none of the environment's variables.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
dist=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
photos=$work/photos

fail() {
  echo "packages: $*" >&2
  exit 1
}

# Runs a program of the environment, or any other, outside it.
bare() {
  env -i HOME="$PWD" PATH=/usr/bin:/bin LANG=C.UTF-8 DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 \
    "$(command -v "$1")" "${@:2}"
}

# A package's libraries may load only each other and glibc 2.28, and come with every notice.
inspect() {
  local library package notices
  while read -r library; do
    [[ $(patchelf --print-rpath "$library") == "\$ORIGIN" ]] || fail "$library looks elsewhere"
    if bare ldd "$library" | grep -e 'not found' -e "$root" >&2; then
      fail "$library needs more than its package has"
    fi
    if "$READELF" --version-info "$library" | grep -E 'GLIBC_2\.(29|[3-9][0-9])' >&2; then
      fail "$library needs a glibc later than 2.28"
    fi
  done < <(find "$1" -type f -name '*.so*')
  notices=$(dirname "$(find "$1" -ipath '*licenses/README.txt')")
  grep -q '^libjpeg-turbo ' "$notices/README.txt" || fail "$1 has no notices"
  while read -r package; do
    [[ -d $notices/$package ]] ||
      fail "no notice of $package, as conda's cache has lost it: delete .env and try again"
  done < <(sed -n 's/^\([^ ]*\) [^ ]*: .*/\1/p' "$notices/README.txt")
}

# Builds the sample plug-in as its own project, and has the archive's library run its reader.
check_plugin() {
  cp -r "$root/samples/plugin" "$root/samples/c/use_plugin.c" .
  bare cmake -S plugin -B plugin/build -G Ninja -DCMAKE_MAKE_PROGRAM="$(command -v ninja)" \
    -DCMAKE_C_COMPILER="$(command -v "$CC")" -DCMAKE_CUDA_COMPILER="$(command -v nvcc)" \
    -DCMAKE_CUDA_HOST_COMPILER="$(command -v "$CXX")" -DCMAKE_PREFIX_PATH="$PWD/feedline"
  bare cmake --build plugin/build
  bare "$CC" use_plugin.c "$@" -o use_plugin
  printf 'one\ntwo\n' >lines.txt
  [[ $(bare ./use_plugin plugin/build/libsample_plugin.so lines.txt) == onetwo ]] ||
    fail "the sample plug-in does not work"
}

# Builds the C++ sample with the archive's header. Only this program needs the compiler's runtime.
check_cpp() {
  cp "$root/samples/cpp/augment.cc" .
  bare "$CXX" -std=c++17 -pthread -static-libstdc++ -static-libgcc augment.cc "$@" -o augment
  [[ $(bare ./augment "$photos") == *' images of 224 x 224'* ]] || fail "the C++ sample fails"
}

check_c() {
  tar -xzf "$dist"/feedline-[0-9]*.tar.gz
  mv feedline-* feedline
  inspect feedline
  cp "$root"/samples/c/{evaluate.c,check.h} "$root/packaging/check/CMakeLists.txt" .
  # The sample's own zlib is all that it takes from the environment.
  mkdir zlib
  cp "$CONDA_PREFIX"/include/{zlib,zconf}.h "$CONDA_PREFIX/lib/libz.a" zlib
  local zlib="-I$PWD/zlib -L$PWD/zlib" flags
  read -ra flags <<<"$zlib $(bare pkg-config --cflags --libs feedline/lib/pkgconfig/feedline.pc)"
  bare "$CC" evaluate.c "${flags[@]}" -lz -o evaluate
  bare cmake -B build -G Ninja -DCMAKE_MAKE_PROGRAM="$(command -v ninja)" \
    -DCMAKE_C_COMPILER="$(command -v "$CC")" -DCMAKE_C_FLAGS="$zlib" \
    -DCMAKE_PREFIX_PATH="$PWD/feedline" >&2
  bare cmake --build build >&2
  [[ $(bare ./evaluate "$photos") == "$(bare build/evaluate "$photos")" ]] ||
    fail "the builds by pkg-config and by CMake differ"
  check_plugin "${flags[@]}" >&2
  check_cpp "${flags[@]}" >&2
  bare ./evaluate "$photos"
}

# The module's wheel, in the environment of check_python.
check_arrow_module() {
  cp "$root/packaging/check/read_table.py" .
  printf 'n\n3\n4\n' >table.csv
  [[ $(bare venv/bin/python read_table.py table.csv 2>&1) == *'package feedline-arrow'* ]] ||
    fail "the missing module is not named"
  python -m pip --python venv/bin/python install --quiet "$dist"/feedline_arrow-*.whl
  inspect venv/lib/python3.??/site-packages/feedline
  [[ $(bare venv/bin/python read_table.py table.csv) == 7 ]] || fail "the arrow module fails"
}

check_python() {
  local wheel=("$dist"/feedline-*.whl)
  (($(stat -c %s "${wheel[0]}") < 40 * 1000 * 1000)) || fail "the wheel is over 40 MB"
  python -m venv --without-pip venv
  python -m pip --python venv/bin/python install --quiet --no-compile "${wheel[0]}"
  inspect venv/lib/python3.??/site-packages/feedline
  check_arrow_module >&2
  cp "$root/samples/python/evaluate.py" .
  bare venv/bin/python evaluate.py "$photos"
}

check_java() {
  local jar=("$dist"/feedline-[0-9]*[0-9].jar)
  python -m zipfile --extract "${jar[0]}" contents
  inspect contents
  cp "$root/samples/java/Evaluate.java" .
  bare java --class-path "${jar[0]}" Evaluate.java "$photos"
}

check_csharp() {
  cp "$root"/samples/csharp/Evaluate/* .
  bare dotnet build --source "$dist" --disable-build-servers --output out >&2
  inspect .nuget/packages/feedline
  compgen -G '.nuget/packages/feedline/*/lib/net8.0' >&2 || fail "the assembly is not for .NET 8"
  bare dotnet out/Evaluate.dll "$photos"
}

python "$root/tools/demo_photos.py" "$photos"
for language in c python java csharp; do
  mkdir "$work/$language"
  cd "$work/$language"
  checksum=$("check_$language" | tail -n 1)
  echo "packages: $language gives $checksum"
  [[ $checksum == checksum:* && $checksum == "${first:=$checksum}" ]] || fail "$language disagrees"
done
du -h --apparent-size "$dist"/*
