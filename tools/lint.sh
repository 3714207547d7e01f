#!/usr/bin/env bash
# Checks the format of all code, and lints it. Every tool runs, even after one has found something.
#
#   tools/lint.sh BUILD-DIR...
#
# clang-tidy reads a C file with the flags of the first build that compiles it.

set -euo pipefail

if (($# == 0)); then
  echo "Usage: $0 BUILD-DIR..." >&2
  exit 2
fi
mapfile -t builds < <(realpath -e -- "$@")
((${#builds[@]} == $#)) || exit 2
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."

status=0

files() {
  git ls-files -z --cached --others --exclude-standard -- "$@"
}

# Prints a file's findings in one piece, and not how many it passed over in system headers.
tidy() {
  local output
  output=$(clang-tidy --quiet "$@" 2>&1) || {
    echo "$output"
    return 1
  }
}
export -f tidy

# For a file that no build compiles, clang-tidy borrows the flags of a neighbour.
with_their_builds() {
  local file build chosen
  while read -rd '' file; do
    chosen=${builds[0]}
    for build in "${builds[@]}"; do
      if grep -qF "/$file\"" "$build/compile_commands.json"; then
        chosen=$build
        break
      fi
    done
    printf '%s\0' "-p=$chosen" "$file"
  done
}

tidy_c() {
  files '*.c' '*.cpp' | with_their_builds | xargs -0 -n 2 -P "$(nproc)" bash -c 'tidy "$@"' tidy
}

# The first definition keeps clang from declaring the texture references that CUDA 12 removed.
tidy_cuda() {
  local cuda glib

  cuda=$(dirname "$(dirname "$(realpath "$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)")")")
  read -ra glib < <(pkg-config --cflags glib-2.0)
  files '*.cu' | xargs -0 -I FILE -P "$(nproc)" bash -c 'tidy "$@"' tidy FILE -- \
    -x cuda -std=c++17 --cuda-host-only --cuda-path="$cuda" -nocudalib \
    -Wno-unknown-cuda-version -Wno-cuda-compat \
    -Xclang -fcuda-allow-variadic-functions -D__CLANG_CUDA_TEXTURE_INTRINSICS_H__ \
    -isystem tools/tidy-cuda -isystem "$cuda/include/cccl" -DCF_HAVE_CUDA -I cuda -I cuda/include -I "${builds[0]}/cuda" -I tests \
    -include runtime/glib-for-nvcc.h "${glib[@]}"
}

echo "clang-format"
files '*.[ch]' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror || status=1
echo "includes"
tools/check-includes.sh || status=1
echo "shellcheck"
files '*.sh' .ci/run .ci/step .ci/aarch64 | xargs -0 shellcheck || status=1
echo "ruff"
ruff check --no-cache || status=1
ruff format --no-cache --diff || status=1
echo "mypy"
files '*.py' '*.pyi' ':!tests/' | xargs -0 mypy --cache-dir=/dev/null || status=1
echo "clang-tidy"
tidy_c || status=1
tidy_cuda || status=1
((status == 0))
