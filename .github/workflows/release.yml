# While there are changesets, this keeps a pull request open that sets the next versions. Once that is merged, it builds
# the addons of every platform, tests each on its own system, and publishes the very tarballs that were tested.
# It needs the secret NPM_TOKEN.
#
# actionlint has checked this workflow, but it has never run.
name: Release

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: release

jobs:
  version:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    outputs:
      due: ${{ steps.due.outputs.due }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - id: changesets
        uses: changesets/action@v1
        with:
          version: npm run changeset -- version
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: due
        name: See whether this version is still to be published
        if: steps.changesets.outputs.hasChangesets == 'false'
        run: npm view "warpweft@$(jq -r .version package.json)" || echo due=true >>"$GITHUB_OUTPUT"

  pack:
    needs: version
    if: needs.version.outputs.due
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mlugg/setup-zig@v2
        with:
          version: 0.15.2
      - run: npm run pack -- --platforms all
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: build/tarballs/*.tgz
          if-no-files-found: error

  test:
    name: ${{ matrix.platform }}
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 11 has an older glibc than any runner.
          - { platform: linux-x64, runner: ubuntu-24.04, image: 'node:20-bullseye-slim' }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, image: 'node:20-bullseye-slim' }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: 'node:20-alpine' }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: 'node:20-alpine' }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2022 }
          - { platform: win32-arm64, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      CHECK: npm install --ignore-scripts ./*.tgz && npx warpweft devices && npx warpweft check --engine native
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tarballs
      - name: Leave out the other platforms' addons
        run: find . -name 'warpweft-addons-[a-z]*' ! -name 'warpweft-addons-${{ matrix.platform }}-[0-9]*' -delete
      - run: echo '{ "private":true }' >package.json
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: bash -c "$CHECK"
        if: ${{ !matrix.image }}
      - run: docker run --volume "$PWD:/project" --workdir /project ${{ matrix.image }} sh -c "$CHECK"
        if: matrix.image

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          name: tarballs
          path: build/tarballs
      - name: Publish
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          npm run release -- --registry "$registry"
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          NPM_CONFIG_PROVENANCE: true
      - name: Tag the versions, and write their release notes
        uses: changesets/action@v1
        with:
          publish: npm run changeset -- tag
        env:
          GITHUB_TOKEN: ${{ github.token }}
