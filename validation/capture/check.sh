#!/usr/bin/env bash
# Builds rackcast-capture (without nvcc, only the part that needs no CUDA), runs its tests, and lints it.
# Nothing here uses a GPU. Usage: validation/capture/check.sh BUILD_DIR
set -euo pipefail

build=${1:?usage: $0 BUILD_DIR}
here=$(cd "$(dirname "$0")" && pwd)
options=(-DCAPTURE_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-Werror)
if command -v ccache >/dev/null; then
  options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache)
fi
if command -v nvcc >/dev/null; then
  options+=(-DCAPTURE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=90-real)
else
  options+=(-DCAPTURE_CUDA=OFF)
  echo "nvcc is not on PATH: checking only the planning and output of rackcast-capture"
fi

cmake -S "$here" -B "$build" "${options[@]}"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-2}"
"$build/test_capture"

if command -v nvcc >/dev/null; then
  status=0
  message=$(CUDA_VISIBLE_DEVICES="" "$build/rackcast-capture" -o "$build/tables" 2>&1) || status=$?
  if [[ $status != 2 || $message != *"no GPU"* || -e $build/tables ]]; then
    echo "without a GPU, expected a message, no tables and exit 2; got $status: $message" >&2
    exit 1
  fi
  needed=$(readelf --dynamic "$build/rackcast-capture")
  if [[ $needed == *libcudnn.so* && $needed != *libnvrtc-builtins.so* ]]; then
    echo "rackcast-capture links cuDNN without NVRTC's builtins, which attention needs" >&2
    exit 1
  fi
fi

if command -v clang-tidy-19 >/dev/null; then
  clang-tidy-19 --quiet -p "$build" --config-file="$here/../../.clang-tidy" \
    "$build/CMakeFiles/capture_lint.dir/Unity/unity_0_cxx.cxx"
else
  echo "clang-tidy-19 is not installed: rackcast-capture is not linted"
fi
