# The checks that need only Rust and git. `.ci/run` adds those against kustomize, helm and an API server.
name: pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run: {shell: bash}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
        - os: ubuntu-24.04
        - os: macos-latest
        # The commands in the manual are written for a Unix shell.
        - {os: windows-latest, skip: --skip every_command_does_what_its_page_says}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v7
    - uses: Swatinem/rust-cache@v2
    - run: cargo test --locked --no-fail-fast -- ${{ matrix.skip }}

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v7
    - uses: Swatinem/rust-cache@v2
    - run: cargo fmt --check
    - run: cargo clippy --locked --all-targets -- -D warnings

  minimum-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v7
    - name: Install the version that Cargo.toml names
      run: |
        version=$(cargo metadata --no-deps --format-version 1 | jq --raw-output '.packages[0].rust_version')
        rustup toolchain install "$version" --profile minimal
        rustup override set "$version"
    - uses: Swatinem/rust-cache@v2
    - run: cargo check --locked --all-targets

  dependencies:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v7
    - uses: EmbarkStudios/cargo-deny-action@v2

  fuzz-targets:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v7
    # Starting from the project's lock file keeps a new release of a dependency from failing this job.
    - run: cp Cargo.lock .fuzz/
    # Only running them needs cargo-fuzz and a nightly compiler.
    - run: cargo build --manifest-path .fuzz/Cargo.toml
