# The commands of tools/run for the Python package. Sourced from the root of the checkout.

need_python_tests() {
  pip_install "$venv" --requirement tests/python/requirements.txt
}

# These test the wheel, beside the frameworks, in an environment of their own.
run_framework_tests() {
  local environment=build/venv-frameworks
  run_wheel
  need_packages "${test_packages[@]}"
  build test --target ringscribe ringscribe_program # For the programs that use libtorch.
  pip_install "$environment" --requirement tests/frameworks/requirements.txt
  pip_install "$environment" --force-reinstall --no-deps build/wheel/*.whl
  "$environment/bin/python" -m pytest -q tests/frameworks "$@"
}

# with_package REQUIREMENTS ARGUMENT... runs Python with a release build of the package.
with_package() {
  need_packages "${library_packages[@]}"
  pip_install "$venv" --requirement "$1"
  configure release -B build/python -DRINGSCRIBE_BUILD_PYTHON=ON \
    -DPython_EXECUTABLE="$PWD/$venv/bin/python"
  cmake --build build/python --target ringscribe_python ringscribe_program --parallel "$jobs"
  PYTHONPATH=$PWD/build/python/python "$venv/bin/python" "${@:2}"
}

run_python_benchmarks() {
  with_package python/benchmarks/requirements.txt python/benchmarks/compare.py "$@"
}

run_sweep_benchmarks() {
  need_packages time
  with_package python/benchmarks/requirements.txt python/benchmarks/sweeps.py build/python/ringscribe
}

need_minio() {
  if [[ -z ${RINGSCRIBE_MINIO:-} ]] && ! need_conda "$PWD/build/minio" minio-server; then
    echo "MinIO comes from conda-forge, by micromamba or conda. Or set RINGSCRIBE_MINIO to it." >&2
    exit 1
  fi
}

run_mount_tests() {
  need_packages fuse3 s3fs rclone
  need_minio
  with_package tests/mounts/requirements.txt -m pytest -q -rs tests/mounts "$@"
}

# with_buckets ARGUMENT... runs Python with the package and an S3 server at hand.
with_buckets() {
  need_minio
  AWS_EC2_METADATA_DISABLED=true with_package tests/buckets/requirements.txt "$@"
}

lint_python() {
  "$venv/bin/ruff" format --check
  "$venv/bin/ruff" check
  "$venv/bin/mypy"
}
