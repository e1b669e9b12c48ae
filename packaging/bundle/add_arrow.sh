#!/usr/bin/env bash
# usage: add_arrow.sh BUILD_FOLDER BUNDLE_FOLDER
# Adds the arrow module to a bundle.
set -euo pipefail

exec "$(dirname "${BASH_SOURCE[0]}")/copy_module.sh" "$1/lib/libfeedline_arrow.so" "$2/lib"
