# This workflow is untried on GitHub. `.ci/run` itself passes on Debian 12.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the sandbox tests need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The lints change with the compiler, and the committed components are built with this one.
      - run: rustup default 1.95.0
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  # The other tests need Linux's sandboxes.
  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup update stable
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --lib --bins
      - run: cargo run --locked -- demo
      - run: scripts/check-confinement target/debug/glm-crew
