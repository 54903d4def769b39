#!/bin/sh
# Install what the tests need and this machine lacks: R, its packages, pandoc, qpdf and two browsers.
set -eu
cd "$(dirname "$0")/.."
has() { command -v "$1" >/dev/null; }

wanted=
has Rscript || wanted="r-base-core r-base-dev libopenblas0-pthread"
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
