#!/usr/bin/env bash
# The assembler of CUDA 12.0, which is the one in the oldest driver that the CUDA backend takes.
set -euo pipefail

if [ -x .tools/cuda-12.0/bin/ptxas ]; then exit 0; fi
micromamba create -y -q -p .tools/cuda-12.0 -c conda-forge --no-deps cuda-nvcc-tools=12.0
