# Set the repository variable IMAGE_REPOSITORY to the image's name in GitHub's container registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: make test-image test-dist
      - name: Check that the tag is the program's version
        run: test "$("target/image/$ARCH/planwatch" --version)" = "planwatch ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: target/dist/${{ github.ref_name }}/planwatch-linux-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Name the image
        run: |
          : "${REPOSITORY:?set the repository variable IMAGE_REPOSITORY}"
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
      - name: Push one image for both architectures
        run: |
          for arch in amd64 arm64; do
            mkdir -p "target/image/$arch"
            tar -xzf "dist/planwatch-linux-$arch.tar.gz" -C "target/image/$arch"
            buildah build --platform "linux/$arch" --build-arg "TARGETARCH=$arch" --manifest release -f Dockerfile target/image
          done
          buildah login --username "$GITHUB_ACTOR" --password-stdin "${REPOSITORY%%/*}" <<< "$GH_TOKEN"
          buildah manifest push --all release "docker://$REPOSITORY:$VERSION"
      - name: Point the manifests and the chart at it
        run: |
          for file in manifests/*.yaml; do
            sed "s|image: planwatch:.*|image: $REPOSITORY:$VERSION|" "$file" > "dist/${file##*/}"
          done
          sed -i "s|repository: planwatch$|repository: $REPOSITORY|" manifests/chart/values.yaml
          sed -i "s|https://github.com/OWNER/planwatch/blob/main|$HOMEPAGE/blob/$GITHUB_REF_NAME|" config/prometheus/rules.yaml
          helm package manifests/chart --version "$VERSION" --app-version "$VERSION" --destination dist
      - name: Write the krew manifest and the checksums
        run: make dist-index DIST=dist
      - name: Publish the release
        working-directory: dist
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
