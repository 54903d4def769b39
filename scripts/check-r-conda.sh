#!/bin/sh
# check-r-conda.sh PYTHON [R_VERSION ...]: the package on conda-forge's R, with its current
# reticulate and Seurat 5. PYTHON has uv and factorome's libraries. The versions are by default 4.4
# and the newest for which conda-forge has those packages.
set -eu
cd "$(dirname "$0")/.."
python=$1
shift
[ $# -gt 0 ] || set -- 4.4 newest
work=${FACTOROME_CONDA_FOLDER:-$PWD/build/conda}
# conda-forge has no Bioconductor, so those packages are borrowed from the system's R.
borrowed=$(Rscript -e 'cat(setdiff(.libPaths(), .Library), sep = ":")')
unset R_HOME R_LIBS_SITE R_LIBS_USER PYTHONPATH VIRTUAL_ENV
export RETICULATE_PYTHON="$python"

for version in "$@"; do
    prefix=$work/r-$version
    [ "$version" = newest ] && base=r-base || base=r-base=$version
    if [ ! -x "$prefix/bin/Rscript" ]; then
        echo "Installing $base from conda-forge into $prefix."
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$base" \
            r-reticulate r-matrix "r-seurat>=5" r-ggplot2 r-patchwork r-testthat r-callr r-ps r-withr
    fi
    scratch=$work/scratch-$version
    rm -rf "$scratch"
    mkdir -p "$scratch/library"
    (
        export PATH="$prefix/bin:$PATH" R_USER_CACHE_DIR="$scratch" R_USER_DATA_DIR="$scratch"
        export R_LIBS="$scratch/library:$prefix/lib/R/library:$borrowed"
        R CMD INSTALL --no-docs --library="$scratch/library" . >"$scratch/log" 2>&1 ||
            { cat "$scratch/log"; exit 1; }
        Rscript --vanilla scripts/check-r-conda.R

        # rpy2 is compiled for this R, so it must not come from uv's cache, or go there.
        "$python" -m uv venv --quiet --python "$python" "$scratch/env"
        "$python" -m uv pip install --quiet --python "$scratch/env" -e . pytest hypothesis
        "$python" -m uv pip install --quiet --python "$scratch/env" --no-cache -e ".[r]"
        # This Python is not conda's, and would load a C++ library that is too old for conda's R.
        LD_PRELOAD="$prefix/lib/libstdc++.so.6" "$scratch/env/bin/python" -m pytest -q \
            tests/python/bridge/test_from_r.py -k "plain_values or logcounts or seurat"
    )
done
