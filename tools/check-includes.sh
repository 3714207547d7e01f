#!/usr/bin/env bash
# Fails on an include that points against the arrows in docs/architecture.md.

set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."

status=0

# forbid PATTERN FOLDER [GREP-OPTION...]: the start of a header's name, as a Perl expression.
forbid() {
  if grep -rnP "^\s*#\s*include\s*[\"<]($1)" "${@:2}"; then
    echo "$2 must not include the above." >&2
    status=1
  fi
}

# allow FOLDER PATTERN: of the project's headers, only those in folders that match.
allow() {
  forbid "(?<=\")(?!($2)/[^.]+\.(h|cuh|inc)\")" "$1"
}

forbid 'gst/' cuda
allow cuda/runtime runtime
allow cuda/image 'runtime|image'
allow cuda/filter 'runtime|image|filter'
allow cuda/library 'runtime|image|filter|ops|library'
for operation in cuda/ops/*/; do
  allow "$operation" "runtime|image|filter|ops/$(basename "$operation")"
done

allow plugin/memory 'runtime|image|memory'
allow plugin/base 'runtime|image|filter|memory|base'
allow plugin/sideinput 'runtime|image|filter|memory|base|sideinput'
allow plugin/elements 'runtime|image|filter|ops|memory|base|sideinput|elements'

forbid 'benchmarks/' tests --exclude-dir=benchmarks
exit "$status"
