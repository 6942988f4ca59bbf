# The commands of tools/run that build for other systems. Sourced from the root of the checkout.

# The newest protobuf of conda-forge whose library runs with the libstdc++ of manylinux_2_28.
portable_libraries=(libprotobuf=3.21.10 libpng giflib=5 zlib libboost-devel nlohmann_json utfcpp cli11)

require_conda() {
  if ! need_conda "$@"; then
    echo "This needs packages of conda-forge, by micromamba or conda." >&2
    exit 1
  fi
}

# copy_conda_licences PREFIX TARGET
copy_conda_licences() {
  local name record
  for name in libprotobuf libpng giflib libboost-headers nlohmann_json cli11; do
    record=$(echo "$1/conda-meta/$name"-[0-9]*.json)
    cp -r "$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",\?$/\1/p' "$record")/info/licenses" "$2/$name"
  done
  cp -rL "$1"/share/licenses/libstdc++ "$2"
  cp "$1/include/utf8.h" "$2/utfcpp" # Its package has the licence only in the headers.
  cp /usr/share/doc/libprotozero-dev/copyright "$2/libprotozero-dev" # It is not on conda-forge.
}

# copy_debian_licences TARGET
copy_debian_licences() {
  local name
  for name in libprotobuf-dev libpng-dev libgif-dev libboost1.*-dev nlohmann-json3-dev \
    libprotozero-dev libutfcpp-dev libcli11-dev; do
    # shellcheck disable=SC2086  # The name may be a pattern.
    cat /usr/share/doc/$name/copyright >"$1/${name%%[0-9].\**}"
  done
}

# run_wheel [PYTHON] makes dist/*.whl, which holds every library that it needs beyond those of any
# Linux. With conda-forge's compiler and glibc 2.28, it runs on far older systems than this one.
run_wheel() {
  local python=${1:-$venv/bin/python} toolchain=$PWD/build/manylinux machine settings=() repair=()
  local licences=$PWD/build/wheel/licences
  machine=$(uname -m)
  need_packages "${library_packages[@]}"
  pip_install "$venv" auditwheel patchelf
  rm -rf build/wheel
  mkdir -p "$licences" dist
  use_ccache
  if need_conda "$toolchain" "gxx_linux-${machine/x86_/}=13" "sysroot_linux-${machine/x86_/}=2.28" \
    "${portable_libraries[@]}"; then
    copy_conda_licences "$toolchain" "$licences"
    settings=(-Ccmake.define.CMAKE_{"PREFIX_PATH=$toolchain",MODULE_LINKER_FLAGS=-static-libstdc++}
      "-Ccmake.define.CMAKE_CXX_COMPILER=$toolchain/bin/$machine-conda-linux-gnu-g++")
    repair=(--plat "manylinux_2_28_$machine" --only-plat)
  else
    echo "Without micromamba or conda, the wheel needs a glibc as new as this system's." >&2
    copy_debian_licences "$licences"
  fi
  # The folders are fixed, so that ccache knows the library's files from the wheel of another Python.
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs "$python" -m pip wheel --quiet --no-deps "${settings[@]}" \
    -Ccmake.define.RINGSCRIBE_BUNDLED_LICENSES="$licences" -Cbuild-dir=build/wheel/build \
    --wheel-dir build/wheel/plain .
  PATH=$PWD/$venv/bin:$PATH LD_LIBRARY_PATH=$toolchain/lib \
    auditwheel repair "${repair[@]}" --wheel-dir build/wheel build/wheel/plain/*.whl
  cp build/wheel/*.whl dist/
  echo "Made dist/$(basename build/wheel/*.whl)"
}

# test_wheel BUILT_WITH TESTED_ON takes two versions of Python.
test_wheel() {
  local environment=build/venv-$2
  require_conda "$PWD/build/python-$1" "python=$1" pip
  require_conda "$PWD/build/python-$2" "python=$2" pip
  run_wheel "build/python-$1/bin/python"
  "build/python-$2/bin/python" -m venv "$environment"
  pip_install "$environment" --requirement tests/python/core/requirements.txt
  pip_install "$environment" --force-reinstall --no-deps build/wheel/*.whl
  "$environment/bin/python" -m pytest -q tests/python/core
}

run_package_tests() {
  local kind
  need_packages "${library_packages[@]}" "${test_packages[@]}"
  require_conda "$PWD/build/other/boost" libboost-devel
  require_conda "$PWD/build/other/protobuf" libprotobuf
  for kind in static shared; do
    configure release -B build/other/build -DRINGSCRIBE_BUILD_{EXAMPLES,PROGRAM}=OFF \
      -DBUILD_SHARED_LIBS="$([[ $kind == shared ]] && echo ON || echo OFF)"
    cmake --build build/other/build --parallel "$jobs"
    cmake --install build/other/build --prefix "build/other/$kind" >/dev/null
  done
  tests/packaging/other_versions.sh "$PWD"/build/other/{static,shared,boost,protobuf}

  with_python
  build test --target ringscribe_program scenarios # The core tests compare with these.
  "$venv/bin/python" -m pytest -q tests/python/distribution
  test_wheel 3.10 3.10
  test_wheel 3.12 3.14
}

# unpack_arm_packages ROOT PACKAGE... uses package lists of its own, and leaves the system alone.
unpack_arm_packages() {
  local root=$1 package
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$root/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$root/cache")
  if [[ ! -e $root/complete ]]; then
    mkdir -p "$root"/{lists/partial,cache}
    "${apt[@]}" update || echo "Could not update every package list; going on." >&2
    (cd "$root/cache" && "${apt[@]}" download "${@:2}")
    for package in "$root"/cache/*.deb; do
      dpkg-deb --extract "$package" "$root"
    done
    find "$root" -name '*.so' -xtype l -delete # Their targets are not here, so the link is static.
    touch "$root/complete"
  fi
}

run_arm_tests() {
  local root=$PWD/build/arm/root runs=build/arm/runs
  local emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
  need_packages "${library_packages[@]}" "${test_packages[@]}" g++-aarch64-linux-gnu qemu-user
  unpack_arm_packages "$root" libprotobuf-dev libpng-dev libgif-dev zlib1g-dev libgtest-dev \
    libgmock-dev librapidcheck-dev
  configure test -B build/arm/build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_{C_COMPILER=aarch64-linux-gnu-gcc,CXX_COMPILER=aarch64-linux-gnu-g++} \
    -DCMAKE_PREFIX_PATH="$root/usr" -DBoost_DIR="$(echo /usr/lib/*/cmake/Boost-*)" \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON
  cmake --build build/arm/build --target unit_tests bandit --parallel "$jobs"
  "${emulator[@]}" build/arm/build/tests/unit_tests --gtest_brief=1 "$@"
  rm -rf "$runs"
  "${emulator[@]}" build/arm/build/examples/bandit "$runs"
  build test --target ringscribe_program
  build/test/ringscribe verify "$runs"
}
