#!/usr/bin/env bash
# Builds and runs a project outside the checkout against ringscribe, in each supported way.
# Usage: outside_builds.sh CMAKE BUILD_DIR, where BUILD_DIR holds a finished build.
set -euo pipefail

cmake=$1
built=$2
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$checkout/tests/packaging/consumer" "$work/source"

# consume BUILD HOW [CMAKE_ARGUMENT...]
consume() {
  local build=$work/$1 how=$2
  shift 2
  echo "== $how $*"
  "$cmake" -S "$work/source" -B "$build" -DHOW="$how" -DCHECKOUT="$checkout" "$@" >/dev/null
  "$cmake" --build "$build" --parallel "$(nproc)" >/dev/null
  (cd "$build" && rm -rf runs && ./consumer && gzip -t runs/b/*.tfrecord.gz && ./own_asio)
}

"$cmake" --install "$built" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/moved" # An installed package must not remember where it was.
consume found find_package -DCMAKE_PREFIX_PATH="$work/moved"
"$work/moved/bin/ringscribe" verify "$work/found/runs"
"$checkout/tests/packaging/other_builds.sh" "$cmake" "$work/moved"

if nm -C --defined-only "$work"/moved/lib*/libringscribe.a | grep -E ' [A-Zuvw] (.* )?(boost|nlohmann|protozero|utf8)::'; then
  echo "a program's own copy of a library could replace the symbols above" >&2
  exit 1
fi

echo "== beside another protobuf"
mkdir -p "$work/other/lib/cmake/protobuf"
cat >"$work/other/lib/cmake/protobuf/protobuf-config.cmake" <<'EOF'
set(Protobuf_VERSION 7.99.0)
add_library(protobuf::libprotobuf-lite SHARED IMPORTED)
set_target_properties(protobuf::libprotobuf-lite PROPERTIES IMPORTED_LOCATION /other/lite.so)
EOF
if "$cmake" -S "$work/source" -B "$work/clash" -DHOW=find_package \
  -DCMAKE_PREFIX_PATH="$work/moved;$work/other" &>"$work/clash.log"; then
  echo "it was configured with a protobuf that it cannot be linked with" >&2
  exit 1
fi
grep -q CMAKE_IGNORE_PREFIX_PATH "$work/clash.log"

# These share a build folder, so that the library's sources are compiled once.
consume nested add_subdirectory
consume nested FetchContent -DBUILD_SHARED_LIBS=ON

"$cmake" --install "$work/nested" --prefix "$work/shared" >/dev/null
consume found-shared find_package -DCMAKE_PREFIX_PATH="$work/shared"
"$checkout/tests/packaging/other_builds.sh" "$cmake" "$work/shared"

library=$(find "$work/shared" -name libringscribe.so)
if nm -DC --defined-only "$library" | grep -E 'protobuf|asio|wire::'; then
  echo "the shared library exports the symbols above" >&2
  exit 1
fi
if grep -rE '#include [<"](google/|boost/|zlib|.*\.pb\.h)' "$work/shared/include"; then
  echo "public headers include the private dependencies above" >&2
  exit 1
fi
