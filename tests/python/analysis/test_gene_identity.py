"""Every verb takes the same names for the same gene."""

import anndata
import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.genes.identity import align_genes


@pytest.fixture(scope="module")
def counts():
    return fo.datasets.simulate(n_genes=200, n_species=1)


@pytest.fixture(scope="module")
def fit(counts):
    return fo.pca(counts, rank=3, resamples=0)


def renamed(data, names, values=None, **columns):
    values = data.X if values is None else values
    return anndata.AnnData(values, data.obs, pd.DataFrame(columns, list(names)))


def test_an_alignment_lists_what_was_lost():
    found = align_genes(
        pd.Index(["dl", "Tp53", "Myc", "MYc", "X"]), pd.Index(["TP53", "MYC", "dl"])
    )
    assert found.positions.tolist() == [2, 0, -1, -1, -1]
    assert found.lost.tolist() == ["Myc", "MYc", "X"]


def test_swapped_case_matches_in_every_verb(counts, fit):
    swapped = renamed(counts, counts.var_names.str.swapcase())[:, ::-1].copy()
    np.testing.assert_allclose(fo.project(fit, swapped), fit.scores, atol=1e-4)
    matches = fo.match_factors(fit, fo.pca(swapped, rank=3, resamples=0))
    assert (matches["n_genes"] == len(fit.genes)).all()
    both = fo.cross_svd({"a": counts, "b": swapped}, rank=2, resamples=0)
    assert len(both.genes) == 2 * len(fit.genes)


def test_project_matches_by_a_column_of_either_side(counts, fit):
    by_id = renamed(counts, [f"ID{i}" for i in range(200)], symbol=list(counts.var_names))
    with pytest.raises(fo.InputError, match="have 0 of the fit's"):
        fo.project(fit, by_id)
    np.testing.assert_allclose(fo.project(fit, by_id, gene_symbols="symbol"), fit.scores, atol=1e-4)
    fit_by_id = fo.pca(by_id, rank=3, resamples=0)
    scores = fo.project(fit_by_id, counts, gene_symbols="symbol")
    np.testing.assert_allclose(scores, fit.scores, atol=0.05)
    with pytest.raises(fo.InputError, match="not a column of the gene table"):
        fo.project(fit, by_id, gene_symbols="absent")


def test_counts_that_share_a_symbol_are_summed(counts, fit):
    part = counts.X // 3
    values, symbols = np.hstack([part, counts.X - part]), [*counts.var_names] * 2
    split = renamed(counts, [f"T{i}" for i in range(400)], values, symbol=symbols)
    np.testing.assert_allclose(fo.project(fit, split, gene_symbols="symbol"), fit.scores, atol=1e-4)
