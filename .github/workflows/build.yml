# Builds the command and the wheel on each system, and tries both there.
name: Build

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux-x86_64, runner: ubuntu-22.04 }
          - { system: linux-aarch64, runner: ubuntu-22.04-arm }
          - { system: macos-aarch64, runner: macos-latest }
          - { system: windows-x86_64, runner: windows-latest }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Build the command
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable
          cargo build --locked --release
      - name: Try the command
        run: |
          target/release/pentad validate --device cpu
          cargo test --locked --release --test portable
      # An artifact loses its files' permissions, which an archive keeps.
      - name: Pack the command
        env:
          SYSTEM: ${{ matrix.system }}
          BINARY: pentad${{ runner.os == 'Windows' && '.exe' || '' }}
        run: |
          mkdir dist
          tar -czf "dist/pentad-$SYSTEM.tar.gz" README.md LICENSE-APACHE LICENSE-MIT -C target/release "$BINARY"

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --target-dir target/wheel
          manylinux: "2_28"
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python python/examples/poisson.py

      - uses: actions/upload-artifact@v6
        with:
          name: pentad-${{ matrix.system }}
          path: dist
          if-no-files-found: error
