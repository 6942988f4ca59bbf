#!/usr/bin/env bash
# Uses an installed ringscribe from C and from older C++, with make, Meson and CMake.
# Usage: other_builds.sh CMAKE PREFIX
set -euo pipefail

cmake=$1
prefix=$2
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$checkout"/tests/packaging/in_c/* "$checkout/examples/bandit.c" .
PKG_CONFIG_PATH=$(echo "$prefix"/lib*/pkgconfig)
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..

echo "== make"
make --silent --jobs "$(nproc)"
./bandit runs/make
./old_cpp
./no_exceptions

echo "== Meson"
meson setup meson >/dev/null
meson compile -C meson >/dev/null
meson/bandit runs/meson

echo "== CMake for C"
"$cmake" -B cmake -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
"$cmake" --build cmake >/dev/null
cmake/bandit runs/cmake

for header in "$checkout"/include/ringscribe/{.,training}/*.hpp; do
  if [[ $header != */@(torch|eigen|dlpack).hpp ]]; then
    # Errors of the preprocessor alone would miss one that comes before ours.
    errors=$(c++ -std=c++17 -fsyntax-only -Wfatal-errors -I"$prefix/include" -xc++ "$header" 2>&1) || true
    if [[ $errors != *"need C++20"* ]]; then
      echo "under C++17, $header does not first say that it needs C++20" >&2
      exit 1
    fi
  fi
done
