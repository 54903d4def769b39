#!/bin/sh
# install-test-tools.sh [PYTHON]: install what the tests need and this machine lacks. That is R, its
# packages, pandoc, qpdf, two browsers, and what it takes to compile rpy2 for PYTHON.
set -eu
cd "$(dirname "$0")/.."
has() { command -v "$1" >/dev/null; }

wanted=
has Rscript || wanted="r-base-core r-base-dev libopenblas0-pthread"
# Debian keeps Python's headers, and the shared library that R loads, in a package of their own.
headers=$("${1:-python3}" -c '
import os, sys, sysconfig
if not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
    print("python%d.%d-dev" % sys.version_info[:2])')
wanted="$wanted${headers:+ $headers}"
for tool in pandoc qpdf git; do
    has $tool || wanted="$wanted $tool"
done
has chromium || has chromium-browser || has google-chrome || wanted="$wanted chromium"
has firefox-esr || has firefox || wanted="$wanted firefox-esr"
if [ -n "$wanted" ]; then
    if ! has apt-get; then
        echo "The tests need these, or their like on your system. Install them and run this again:" >&2
        echo "$wanted" >&2
        exit 1
    fi
    # shellcheck disable=SC2086
    scripts/apt-install.sh $wanted
fi
Rscript scripts/install-r-packages.R
