#!/usr/bin/env bash
# usage: add_media.sh BUILD_FOLDER BUNDLE_FOLDER
# Adds the media module to a bundle.
set -euo pipefail

exec "$(dirname "${BASH_SOURCE[0]}")/copy_module.sh" "$1/lib/libfeedline_media.so" "$2/lib"
