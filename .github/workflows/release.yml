# Builds and tries every form of a release. A pushed tag then publishes them; a manual run does not.
# docs/maintaining.md lists what must be set up first.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  wheel:
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022]
    steps:
      # The program embeds text files, which must be the same on Windows.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: tools/build-wheel
      - name: Build for Windows
        if: runner.os == 'Windows'
        env:
          # So that the binary starts without the Visual C++ runtime.
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          python -m pip install --constraint packaging/constraints.txt maturin
          maturin build --release --target x86_64-pc-windows-msvc --out target/wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: target/wheels
          if-no-files-found: error

  package:
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          merge-multiple: true
          path: target/wheels
      - run: tools/package/release "$TAG"
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
          PREFLIGHT_SOURCE: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            target/dist
            target/conda
          if-no-files-found: error

  try:
    needs: package
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022]
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install buildah, and Rust for the simulated driver
        if: runner.os == 'Linux'
        run: |
          command -v buildah || { sudo apt-get update && sudo apt-get install --yes buildah; }
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: target
      - run: tools/package/try

  # One job for each place, so that one which fails can be run again alone.
  pypi:
    if: github.event_name == 'push'
    needs: try
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - run: mkdir pypi && mv dist/*.whl dist/*.tar.gz pypi/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: pypi
          skip-existing: true

  conda:
    if: github.event_name == 'push' && vars.CONDA_CHANNEL != ''
    needs: try
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: target
      - run: tools/package/rattler-build upload prefix --channel "$CHANNEL" --skip-existing target/dist/*.conda
        env:
          CHANNEL: ${{ vars.CONDA_CHANNEL }}

  image:
    if: github.event_name == 'push'
    needs: try
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          skopeo login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            skopeo copy --all oci-archive:dist/cuda-preflight.oci.tar "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done

  github:
    if: github.event_name == 'push'
    needs: try
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
