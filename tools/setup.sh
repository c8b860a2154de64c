#!/usr/bin/env bash
# Installs the Debian packages that are missing, then builds.
#   tools/setup.sh [--tests] [--packages] [--lint] [--fuzz]
# --tests also builds the tests. --packages adds what the .deb and the wheel need.
# --lint only installs the linters, and --fuzz only Clang with libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ cmake ninja-build ccache pkg-config libboost-graph-dev libcli11-dev libeigen3-dev libfmt-dev libicu-dev
  libjs-chart.js libopenmpi-dev libprotobuf-dev libpugixml-dev libsimdjson-dev libsimgrid-dev libtomlplusplus-dev
  libyaml-cpp-dev nlohmann-json3-dev openmpi-bin protobuf-compiler zlib1g-dev)
tests=OFF
build=true
for option in "$@"; do
  case $option in
    --tests) packages+=(chromium doctest-dev librapidcheck-dev) tests=ON ;;
    --packages) packages+=(dpkg-dev file git python3-dev python3-venv) ;;
    --lint)
      packages+=(doctest-dev librapidcheck-dev clang-19 clang-format-19 clang-tidy-19 shellcheck python3-dev python3-venv)
      build=false
      ;;
    --fuzz) packages+=(doctest-dev librapidcheck-dev clang-19 libclang-rt-19-dev) build=false ;;
    *) echo "tools/setup.sh: unknown option $option; use --tests, --packages, --lint or --fuzz" >&2; exit 2 ;;
  esac
done

install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the equivalents of: ${packages[*]}" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "${packages[@]}"; do
    if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'install ok installed'; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Ask an administrator to run: apt-get install ${missing[*]}" >&2
      exit 2
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_missing
if $build; then
  # Warnings are errors in CI only, so that a newer compiler never stops a user's build.
  cmake -S . -B build -G Ninja --log-level=WARNING -DRACKCAST_TESTS="$tests" -DRACKCAST_WERROR="${CI:-OFF}" >&2
  cmake --build build --parallel "$(nproc)" >&2
fi
