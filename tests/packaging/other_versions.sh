#!/usr/bin/env bash
# Uses ringscribe in a project that has other versions of Boost and protobuf than it was built with.
# Usage: other_versions.sh STATIC_PREFIX SHARED_PREFIX BOOST_PREFIX PROTOBUF_PREFIX
set -euo pipefail

static=$1 shared=$2 boost=$3 protobuf=$4
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

configure() {
  cmake -S "$checkout/tests/packaging/consumer" -B "$1" -DCHECKOUT="$checkout" "${@:2}"
}

consume() {
  echo "== $1"
  configure "$@" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >/dev/null
  (cd "$1" && ./consumer && ./own_asio)
}

# refused NAME TEXT CMAKE_ARGUMENT...
refused() {
  echo "== $1"
  if configure "$1" "${@:3}" &>log || ! tr -s ' \n' ' ' <log | grep -qF "$2"; then
    cat log >&2
    echo "configuring did not fail with: $2" >&2
    exit 1
  fi
}

consume other-boost -DHOW=find_package -DCMAKE_PREFIX_PATH="$static;$boost"
refused other-protobuf "cannot be linked with protobuf" \
  -DHOW=find_package -DCMAKE_PREFIX_PATH="$static;$protobuf"
consume hidden-protobuf -DHOW=find_package -DCMAKE_PREFIX_PATH="$static;$protobuf" \
  -DCMAKE_IGNORE_PREFIX_PATH="$protobuf"
consume shared -DHOW=find_package -DCMAKE_PREFIX_PATH="$shared;$boost;$protobuf"
refused mixed-protobuf "Its parts may come from two installations" -DHOW=add_subdirectory \
  -DProtobuf_PROTOC_EXECUTABLE="$protobuf/bin/protoc"
