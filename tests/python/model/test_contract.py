"""A fit that breaks its contract with the verbs is refused when it is built."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factorome as fo


@pytest.fixture(scope="module")
def data():
    return fo.datasets.simulate(n_genes=100, n_species=2, n_colonies=3, absent=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"selection": "guessing"}, "Unknown rule for genes 'guessing'"),
        ({"selection": "markers"}, "lacks 'correlations'"),
        ({"views": ["a", "b"]}, "lacks 'gene'"),
    ],
)
def test_a_record_needs_its_tables(data, change, message):
    fit = fo.pca(data, rank=2, resamples=0)
    with pytest.raises(fo.InputError, match=message):
        replace(fit, info=fit.info | change)


def test_a_table_of_the_wrong_shape_is_refused(data):
    fit = fo.cross_svd(data, rank=2, resamples=3)
    with pytest.raises(fo.InputError, match=r"expected \(2, 2\)"):
        replace(fit, support={"above_noise": fit.support["above_noise"][:1]})


def test_a_users_columns_do_not_make_views_or_a_prior(data):
    named = data.copy()
    named.var = named.var.assign(view="dorsal", gene="x", in_model=np.arange(100) < 3)
    fit = fo.pca(named, rank=2, resamples=0)
    assert fit.gene_names.equals(fit.genes.index)
    np.testing.assert_allclose(fo.project(fit, named), fit.scores, atol=1e-8)


def test_every_method_flags_a_factor_of_one_sample():
    values = np.random.default_rng(0).normal(size=(20, 300))
    values[4, :60] += 12
    fit = fo.pca(pd.DataFrame(values), rank=3, preprocess=fo.Preprocess(scale="center"))
    assert list(fit.factors["single_sample"]) == [True, False, False]


def test_the_design_is_printed_and_saved(data, tmp_path):
    fit = fo.hosvd(data, ["colony", "time"], rank=2, resamples=0)
    assert "Design: colony: subject, within species; time: time; species: species." in repr(fit)
    fo.save(fit, tmp_path / "fit.h5ad")
    assert fo.load(tmp_path / "fit.h5ad").design == fit.design
    assert len(set(fit.design.times(fit.samples, "time"))) == 4
