name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The tests of compatibility build the release's commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Run the suite as root, with every rig
        if: runner.os == 'Linux'
        run: |
          sudo git config --system --add safe.directory '*'
          sudo env "PATH=$PATH" .ci/run
      # With CI set, a test that needs Linux or root would fail instead of being skipped.
      - name: Run the suite
        if: runner.os == 'macOS'
        run: env -u CI scripts/test

  selftest:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: scripts/setup
      - name: Start the user's service manager
        if: runner.os == 'Linux'
        run: |
          sudo loginctl enable-linger "$USER"
          sudo systemctl start "user@$(id -u).service"
          echo "XDG_RUNTIME_DIR=/run/user/$(id -u)" >>"$GITHUB_ENV"
      - run: node dist/cli/sal.cjs host selftest
