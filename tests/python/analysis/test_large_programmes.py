"""The default rule: programmes of any size are found, and the rest of the genes are left out."""

import shutil
import subprocess

import numpy as np
import pytest
from scipy import sparse, stats

import factorome as fo
from factorome.numerics.stats.unchanged import deviates, moderate
from problems import svd as svd_problems
from problems.large_programmes import METHODS, fit_by, gene_f1, rising, rising_f1


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("share", [0.02, 0.15, 0.4])
def test_a_rising_programme_of_any_size(method, counts, share):
    assert rising_f1(method, share, counts, runs=1) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.02, 0.4])
@pytest.mark.parametrize("spread", [0, 0.5])
def test_a_programme_that_the_mean_factor_takes_a_part_of(share, spread):
    assert rising_f1("pca", share, False, runs=1, baseline_spread=spread) >= 0.9


def test_missing_values_neither_hide_genes_nor_shrink_their_effects():
    rng = np.random.default_rng(0)
    (adata,) = rising(0.3, rng, counts=False, genes=500, subjects=20, times=2)
    adata.X[rng.random(adata.shape) < 0.2] = np.nan
    table = fo.select_genes(fo.hosvd(adata, ["subject", "time"], rank=3), "F2")
    assert gene_f1(table, adata.var_names[:150]) >= 0.9
    effects = table.set_index("gene")["effect"][adata.var_names[:150]]
    assert np.median(effects / adata.var["rise"][:150]) == pytest.approx(1, abs=0.07)


@pytest.mark.slow
def test_missing_expression_does_not_hide_a_programme_from_multiomics():
    rng = np.random.default_rng(0)
    views = rising(0.02, rng, counts=False, copies=2)
    for view in views:
        view.X[rng.random(view.shape) < 0.15] = np.nan
    assert gene_f1(fo.select_genes(fit_by("multiomics", *views)), views[0].var_names[:20]) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["methylation", "accessibility"])
def test_a_fifth_of_the_sites_of_a_sparse_view(kind):
    rng, classes = np.random.default_rng(0), np.arange(200) % 2
    view = svd_problems.marked_view(kind, classes, 2000, 0.3, np.random.default_rng(1))
    owners = np.random.default_rng(1).integers(10, size=2000)
    views = {
        kind: svd_problems.labelled(view),
        "rna": svd_problems.labelled(rng.poisson(3, (200, 300))),
    }
    table = fo.select_genes(fo.multiomics(views, rank=3))
    assert gene_f1(table, views[kind].var_names[owners < 2]) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", ["depth", "loading", "not detected"])
def test_noise_with_a_fault_of_whole_samples_gives_no_list(method, fault):
    rng = np.random.default_rng(0)
    views = rising(0, rng, counts=fault == "depth", genes=800, copies=2)
    for view in views:
        if fault == "depth":
            view.X = np.log2(view.X + 1)
        else:
            view.X += rng.normal(0, 0.5, (len(view), 1))
        if fault == "not detected":
            view.X[view.X < 5] = 0
    assert not fo.select_genes(fit_by(method, *views))["selected"].any()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_unchanged_genes_are_standard_normal_beside_a_large_programme(scale):
    rng = np.random.default_rng(0)
    errors, means = rng.lognormal(0, 0.4, 20_000), rng.normal(8, 2, 20_000)
    responses = rng.normal(0.5 * means - 9, np.hypot(errors, 1.5))
    responses[:8000] += rng.uniform(10, 13, 8000)
    found = deviates(
        scale * responses, scale * errors, np.full(20_000, 1e3), means, np.ones(20_000)
    )[8000:]
    assert found.mean() == pytest.approx(0, abs=0.05)
    assert found.std() == pytest.approx(1, abs=0.07)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [300, 3000])
def test_markers_that_crowd_out_the_other_counts_of_cells_add_no_gene(depth):
    """The unchanged genes of such cells are detected less, most of all those of middling level."""
    rng = np.random.default_rng(0)
    types = np.arange(2_400_000 // depth) % 3
    rates = np.tile(rng.lognormal(0, 1.3, 1500), (3, 1))
    rates[:, :60] = np.where(np.arange(60) // 20 == np.arange(3)[:, None], [[10], [50], [150]], 2)
    shares = (rates / rates.sum(axis=1, keepdims=True))[types]
    counts = rng.poisson(shares * depth * rng.lognormal(0, 0.5, (len(types), 1)))
    genes = fo.select_genes(fo.pca(svd_problems.labelled(sparse.csr_array(counts)), rank=4))
    found = genes["gene"][genes["selected"]].str[1:].astype(int).unique()
    assert np.count_nonzero(found < 60) == 60
    assert np.count_nonzero(found >= 60) <= 2


def test_genes_that_only_a_programme_switches_on_do_not_bend_the_curve():
    rng = np.random.default_rng(0)
    responses, detected = rng.normal(size=2000), np.ones(2000)
    responses[:400], detected[:400] = rng.normal(9, 1, 400), 0.5
    found = deviates(responses, np.ones(2000), np.full(2000, 1e3), rng.normal(size=2000), detected)
    assert found[:400].mean() == pytest.approx(9, abs=0.5)


def test_few_samples_give_students_tails():
    rng = np.random.default_rng(0)
    variances = 1 / rng.gamma(2, size=50_000)
    estimates, freedom = moderate(variances * rng.chisquare(4, 50_000) / 4, np.full(50_000, 4.0))
    found = deviates(
        rng.normal(0, np.sqrt(variances)), np.sqrt(estimates), freedom, freedom, np.ones(50_000)
    )
    assert np.mean(np.abs(found) > stats.norm.isf(0.001)) == pytest.approx(0.002, abs=0.001)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_moderated_variances_are_limmas():
    rng = np.random.default_rng(0)
    variances = rng.chisquare(5, 300) / rng.gamma(3, size=300)
    code = "cat(sprintf('%.17g', limma::squeezeVar(scan(file('stdin'), quiet = TRUE), 5)$var.post))"
    text = " ".join(map(str, variances))
    theirs = subprocess.check_output(["Rscript", "-e", code], input=text, text=True).split()
    np.testing.assert_allclose(moderate(variances, np.full(300, 5.0))[0], np.array(theirs, float))
