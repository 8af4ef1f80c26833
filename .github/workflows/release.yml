name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, command: build, args: --release }
          - { os: ubuntu-24.04-arm, command: build, args: --release }
          - { os: macos-15, command: build, args: --release }
          - { os: macos-15-intel, command: build, args: --release }
          - { os: windows-2025, command: build, args: --release }
          - { os: ubuntu-24.04, command: sdist, args: "" }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: ${{ matrix.command }}
          args: ${{ matrix.args }} --out dist
          manylinux: "2_28"
      - name: Install it, and fit outside the checkout
        shell: bash
        run: |
          pip install "$(ls dist/*)[cli]"
          cd "$RUNNER_TEMP"
          plainfit fit iris --target Species | grep "144 of 150"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}-${{ matrix.command }}
          path: dist

  publish:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
