#!/usr/bin/env bash
# usage: add_csharp.sh BUILD_FOLDER BUNDLE_FOLDER
# Adds the C# tests, samples and benchmark to a bundle, with a compressed .NET runtime.
set -euo pipefail

build=$1
bundle=$2

rm -rf "$bundle/csharp"
cp -r "$build/csharp/bin" "$bundle/csharp"
patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$bundle/csharp/libfeedline_csharp.so"
# Large parts that none of the programs loads are left out.
tar -C "$DOTNET_ROOT" -chzf "$bundle/csharp/runtime.tar.gz" \
  --exclude='*'{mscordaccore,mscordbi,libclrgc,VisualBasic,Microsoft.CSharp}'*' \
  --exclude='System.'{Data.,Net.Http,Net.Security,Linq.Expressions,Private.DataContract}'*' \
  dotnet host shared/Microsoft.NETCore.App

cat >"$bundle/run_csharp" <<'SCRIPT'
#!/usr/bin/env bash
# usage: run_csharp [Tests [PART OF A NAME] | Bench FOLDER | Evaluate FOLDER]
# Runs the C# tests, which a missing GPU fails, or another of the C# programs.
set -euo pipefail
folder=$(dirname "${BASH_SOURCE[0]}")/csharp
[[ -x $folder/dotnet ]] || tar -C "$folder" -xzf "$folder/runtime.tar.gz"
# dotnet loads a libstdc++ before the library does, and the host's may be too old.
export LD_LIBRARY_PATH=$folder/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
FEEDLINE_REQUIRE_GPU=1 exec "$folder/dotnet" "$folder/${1:-Tests}.dll" "${@:2}"
SCRIPT
chmod +x "$bundle/run_csharp"

cat >"$bundle/bin/bench_csharp" <<'SCRIPT'
#!/bin/sh
exec "$(dirname "$0")/../run_csharp" Bench "$@"
SCRIPT
chmod +x "$bundle/bin/bench_csharp"
