name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
        - {target: x86_64-unknown-linux-musl, os: ubuntu-24.04}
        - {target: aarch64-unknown-linux-musl, os: ubuntu-24.04-arm}
        - {target: x86_64-apple-darwin, os: macos-latest}
        - {target: aarch64-apple-darwin, os: macos-latest}
        - {target: x86_64-pc-windows-msvc, os: windows-latest, flags: -C target-feature=+crt-static}
    runs-on: ${{ matrix.os }}
    defaults:
      run: {shell: bash}
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
    # The binary embeds the kube-job base, whose script would not run with CRLF line ends.
    - run: git config --global core.autocrlf false
    - uses: actions/checkout@v7
    - if: runner.os == 'Linux'
      run: |
        sudo apt-get update && sudo apt-get install --yes musl-tools
        echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
    - run: rustup target add "$TARGET"
    - run: cargo build --locked --release --target "$TARGET"
    - name: Pack
      run: |
        name=unitize-$GITHUB_REF_NAME-$TARGET
        mkdir "$name" dist
        cp README.md LICENSE "$name"
        if [[ $RUNNER_OS == Windows ]]; then
          cp "target/$TARGET/release/unitize.exe" "$name"
          7z a "dist/$name.zip" "$name"
        else
          cp "target/$TARGET/release/unitize" "$name"
          tar -czf "dist/$name.tar.gz" "$name"
        fi
    - uses: actions/upload-artifact@v7
      with:
        name: ${{ matrix.target }}
        path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
    - uses: actions/download-artifact@v8
      with: {merge-multiple: true}
    - run: sha256sum unitize-* > SHA256SUMS
    - run: gh release create "$GITHUB_REF_NAME" unitize-* SHA256SUMS --generate-notes
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
