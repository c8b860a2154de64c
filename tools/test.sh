#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to ctest, as in `-R scenario`.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --tests
ctest --test-dir build --parallel "$(nproc)" --output-on-failure "$@"
