#!/usr/bin/env bash
# Bun and Deno, from their makers' packages.
set -euo pipefail

[ -d .tools/runtimes/node_modules/@deno ] ||
  npm install --prefix .tools/runtimes --ignore-scripts --loglevel=error @oven/bun-linux-x64@1 @deno/linux-x64-glibc@2
