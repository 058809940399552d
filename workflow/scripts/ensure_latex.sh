#!/bin/sh
# Succeed once LaTeX is there: install Debian's where that needs no password, or say how to get it.
set -eu

has() { command -v "$1" >/dev/null; }
if has latexmk || has tectonic; then exit 0; fi

install="apt-get install -y --no-install-recommends texlive-latex-recommended latexmk"
echo "The report needs latexmk or tectonic, and neither is installed." >&2

if ! has apt-get; then
    echo "Run: micromamba install -c conda-forge tectonic" >&2
    exit 1
elif [ "$(id -u)" -eq 0 ]; then
    as_root=""
elif has sudo && sudo -n true 2>/dev/null; then
    as_root="sudo -n"
else
    echo "Run: sudo apt-get update && sudo $install" >&2
    exit 1
fi

echo "Installing texlive-latex-recommended and latexmk (about 150 MB)." >&2
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive $install -qq >/dev/null
