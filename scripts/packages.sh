# The Debian packages that cornu needs, and the means to install them. Sourced by the other scripts.
# shellcheck shell=sh disable=SC2034

build_packages="g++ cmake ninja-build libbenchmark-dev libcli11-dev libeigen3-dev libgmock-dev libgtest-dev
  libhdf5-dev libhwy-dev libopenblas-pthread-dev libprotozero-dev librapidcheck-dev libzip-dev
  libdeflate-dev libfast-float-dev libjpeg-dev libpng-dev libutf8proc-dev nlohmann-json3-dev zlib1g-dev
  libexif-dev libpcre2-dev libuchardet-dev libpugixml-dev libsndfile1-dev libhowardhinnant-date-dev
  libfarmhash-dev libhighwayhash-dev libopenmpi-dev openmpi-bin"
python_packages="python3-dev python3-venv"
demo_packages="dataset-fashion-mnist"

# Installs those of the given packages that are missing, after saying so.
install_missing() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Going on as if it had the equivalents of: $*" >&2
    return
  fi
  missing=
  for package; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing="$missing $package"
  done
  [ -n "$missing" ] || return 0

  as_root=
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. Run as root: apt-get install$missing" >&2
      exit 1
    fi
    as_root=sudo
  fi
  echo "Installing with ${as_root:+sudo }apt-get:$missing" >&2
  # One unreachable source fails the update, though the others may have all we need.
  $as_root apt-get update -qq || echo "Going on with the package lists at hand." >&2
  # shellcheck disable=SC2086
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

# usage: build_python_package ENVIRONMENT PIP_ARGUMENT...
# Makes a virtual environment with Keras, builds cornu's package, and puts that on PYTHONPATH.
build_python_package() {
  # shellcheck disable=SC2086
  install_missing $python_packages
  environment=$PWD/$1
  shift
  [ -x "$environment/bin/pip" ] || /usr/bin/python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet 'nanobind>=3.1,<4' 'keras>=3.16,<3.17' "$@"
  scripts/build -DCORNU_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$environment/bin/python" python_package
  export PYTHONPATH="$PWD/build/python"
}
