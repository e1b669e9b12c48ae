#!/usr/bin/env bash
# usage: copy_module.sh MODULE LIBRARY_FOLDER
# Copies a module into a bundle, with those of the environment's libraries that only it loads. They
# get names of their own, or the loader would take the OpenSSL of Python, or the Arrow of pyarrow,
# for ours, and ours for theirs.
set -euo pipefail

module=$1
folder=$2

declare -A sources=(["${module##*/}"]=$module)
renames=()
while read -r name path; do
  [[ ! -e $folder/$name ]] || continue
  sources[${name/.so/-bundle.so}]=$path
  renames+=(--replace-needed "$name" "${name/.so/-bundle.so}")
done < <(ldd "$module" | awk -v prefix="$CONDA_PREFIX/" 'index($3, prefix) == 1 { print $1, $3 }')

for name in "${!sources[@]}"; do
  "$STRIP" --strip-unneeded -o "$folder/$name" "${sources[$name]}"
  patchelf --set-soname "$name" "${renames[@]}" "$folder/$name"
  patchelf --force-rpath --set-rpath "\$ORIGIN" "$folder/$name"
done
