# Installs what tools/run needs. Sourced from the root of the checkout.

library_packages=(g++ make cmake ninja-build ccache libboost-dev libprotobuf-dev protobuf-compiler
  zlib1g-dev libpng-dev libgif-dev nlohmann-json3-dev libprotozero-dev libutfcpp-dev libcli11-dev)
test_packages=(git libgtest-dev libgmock-dev librapidcheck-dev libeigen3-dev libdlpack-dev pkgconf meson)
benchmark_packages=(libbenchmark-dev libspdlog-dev time)
# Formatting and checks change between versions, so CI uses one.
llvm=${RINGSCRIBE_LLVM_VERSION:-22}
venv=build/venv

# need_packages PACKAGE... installs those that are missing, or lists them where there is no apt.
need_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt. Going on in the hope that it has its own versions of:" >&2
    printf '  %s\n' "$@" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing with apt: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "Could not update every package list; going on." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

use_ccache() {
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache
  fi
}

# pip_install VENV ARGUMENT... leaves compiling to the first import: most of torch is never imported.
pip_install() {
  need_packages python3 python3-dev python3-venv ca-certificates
  if [[ ! -x $1/bin/pip ]]; then
    python3 -m venv "$1"
  fi
  "$1/bin/pip" install --quiet --no-compile "${@:2}"
}
# Or each of the tests' many processes would compile its imports again.
unset PYTHONDONTWRITEBYTECODE

# need_python REQUIREMENTS installs a requirements file into the virtual environment.
need_python() {
  local installed
  installed=$venv/installed-$(basename "$1")
  if cmp -s "$1" "$installed"; then
    return
  fi
  echo "Installing $1 into $venv"
  pip_install "$venv" --requirement "$1"
  cp "$1" "$installed"
}

# need_conda PREFIX PACKAGE... installs from conda-forge, and fails if it cannot.
need_conda() {
  local prefix=$1 installer
  shift
  installer=$(command -v micromamba || command -v mamba || command -v conda) || return
  if [[ ! -d $prefix/conda-meta ]]; then
    echo "Installing from conda-forge into $prefix: $*"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >/dev/null
  fi
}
