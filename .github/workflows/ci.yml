name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: -c conda-forge docker-compose mediamtx
      - run: echo "$MAMBA_ROOT_PREFIX/envs/tools/bin" >> "$GITHUB_PATH"
      - run: >
          sudo apt-get update && sudo apt-get install -y --no-install-recommends
          ffmpeg mosquitto nginx-light openssh-server prometheus qemu-user qemu-user-static strace
      - run: sudo mkdir -p /run/sshd
      - run: make lint test install-check
      - run: make arm-check

  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    strategy:
      matrix:
        include:
          - { python: "3.11", resolution: lowest-direct }
          - { python: "3.14", resolution: highest }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends ffmpeg
      - run: .ci/quick-test python ${{ matrix.resolution }}
