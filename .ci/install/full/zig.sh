#!/usr/bin/env bash
# The compiler that builds the addons for every platform, with no SDK, and the tool that reads what they import.
set -euo pipefail

[ -x .tools/zig/bin/zig ] || micromamba create -y -q -p .tools/zig -c conda-forge zig=0.15.2
command -v llvm-readobj >/dev/null || apt-get install -y -qq --no-install-recommends llvm
