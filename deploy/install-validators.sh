#!/bin/sh
# Installs what checks the files in this folder, on Debian or Ubuntu: systemd-analyze from apt, and
# docker-compose from conda-forge into .tools/. A program that is already on PATH is used instead.
set -eu
cd "$(dirname "$0")/.."

if ! command -v systemd-analyze >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends systemd
fi

if [ -x .tools/compose/bin/docker-compose ]; then exit 0; fi
case "$(docker-compose version --short 2>/dev/null || true)" in
    "" | 1.*) ;; # Version 1 cannot read today's files.
    *) exit 0 ;;
esac

uv=$(PATH="$PATH:$PWD/.tools/bin" command -v uv) || {
    echo "uv is missing; run \`make install\` first." >&2
    exit 1
}
# Rattler is conda's installer as a Python library, so the machine needs no conda.
"$uv" run --quiet --no-project --with py-rattler==0.30.0 python - <<'PYTHON'
import asyncio
import os
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main():
    machine = VirtualPackage.detect()
    packages = await solve(["conda-forge"], ["docker-compose >=2"], virtual_packages=machine)
    await install(packages, Path(".tools/compose").absolute(), show_progress=False)


asyncio.run(main())
# Rattler's threads can crash an interpreter that is shutting down, so skip the shutdown.
os._exit(0)
PYTHON
