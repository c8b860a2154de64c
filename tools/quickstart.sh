#!/usr/bin/env bash
# Installs what is missing, builds build/rackcast, and predicts Llama-3 70B on 1,024 H100s.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh
printf '\n$ build/rackcast run scenarios/llama3-70b.yaml\n'
build/rackcast run scenarios/llama3-70b.yaml
