#!/usr/bin/env bash
# An npm registry that runs on this machine, to rehearse a release.
set -euo pipefail

[ -d .tools/registry/node_modules/verdaccio ] ||
  npm install --prefix .tools/registry --ignore-scripts --loglevel=error verdaccio@6.1
