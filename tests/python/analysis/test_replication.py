"""Transfer, preservation and marker scores, against planted truth and real cohorts."""

import anndata
import numpy as np
import pandas as pd
import pytest

import factorome as fo
from problems import plier as blood
from problems import vaccine

GENES = [f"g{i}" for i in range(600)]


def cohort(seed, programmes, samples=40, global_sd=0.0):
    """Log values. ``programmes`` holds a loading for each gene, and a global factor moves all."""
    rng = np.random.default_rng(seed)
    spread = np.random.default_rng(99).uniform(0.3, 1, 600)
    values = 8 + spread * rng.normal(size=(samples, 600))
    for loadings in programmes:
        values += rng.normal(size=(samples, 1)) * loadings
    values += global_sd * rng.normal(size=(samples, 1)) * spread * rng.uniform(0.5, 1.5, 600)
    return pd.DataFrame(values, [f"c{seed}_{i}" for i in range(samples)], GENES)


def programme(start, size=30, falling=0):
    loadings = np.zeros(600)
    loadings[start : start + size] = 1.2
    loadings[start : start + falling] *= -1
    return loadings


SHARED, OWN = programme(0, falling=12), programme(24)  # a fifth of the second is in the first


@pytest.fixture(scope="module")
def fit():
    return fo.programmes(cohort(0, [SHARED, OWN], samples=80))


def factor_of(fit, loadings):
    return fit.loadings.corrwith(pd.Series(loadings, GENES)).abs().idxmax()


def preserved(fit, data, loadings, **options):
    table = fo.preservation(fit, data, permutations=200, **options).set_index("factor")
    return table.at[factor_of(fit, loadings), "preserved"]


@pytest.mark.slow
@pytest.mark.parametrize("global_sd", [0, 2])
def test_only_the_programme_that_the_other_cohort_has_is_preserved(fit, global_sd):
    others = [cohort(seed, [SHARED], global_sd=global_sd) for seed in range(1, 21)]
    options = {"preprocess": fo.Preprocess(normalize=None)}  # which leaves the global factor in
    assert sum(preserved(fit, other, SHARED, **options) for other in others) >= 19
    assert sum(preserved(fit, other, OWN, **options) for other in others) <= 1


@pytest.mark.slow
def test_shuffled_genes_and_changed_signs_are_not_preserved(fit):
    other, rng = cohort(1, [SHARED, OWN]), np.random.default_rng(0)
    shuffled = (other.set_axis(rng.permutation(GENES), axis=1) for _ in range(20))
    assert sum(fo.preservation(fit, data)["preserved"].any() for data in shuffled) <= 1
    assert not preserved(fit, cohort(1, [np.abs(SHARED)]), SHARED)


@pytest.mark.slow
def test_p_values_of_random_lists_are_uniform_and_coherence_is_the_mean_correlation():
    data, rng = cohort(2, [SHARED], global_sd=1), np.random.default_rng(0)
    lists = {f"L{i}": list(rng.choice(GENES, 15, replace=False)) for i in range(300)}
    table = fo.preservation(lists, data, permutations=200, preprocess=None)
    assert 0.02 < (table["pvalue"] < 0.05).mean() < 0.08
    expected = data[lists["L0"]].corr().to_numpy()[np.triu_indices(15, 1)].mean()
    assert table["coherence"][0] == pytest.approx(expected, abs=1e-5)
    assert table.equals(fo.preservation(lists, data, permutations=200, preprocess=None, n_jobs=1))


def test_genes_that_the_data_lack_are_counted_or_refused(fit):
    other = cohort(1, [SHARED, OWN])
    table = fo.preservation(fit, other.iloc[:, 30:]).set_index("factor")
    lost, cut = table.loc[factor_of(fit, SHARED)], table.loc[factor_of(fit, OWN)]
    assert (lost["n_shared"], lost["preserved"], np.isnan(lost["z"])) == (0, False, True)
    assert (cut["n_shared"], cut["preserved"]) == (24, True)
    with pytest.raises(fo.InputError, match="none of the genes to test"):
        fo.preservation(fit, other.add_prefix("x"))


def test_a_transfer_to_another_platform_rescales_and_says_so(fit):
    other = cohort(1, [SHARED, OWN])
    same, counts = fo.transfer(fit, other), fo.transfer(fit, (2**other).round())
    assert "with the preprocessing of that fit" in same.info["reason"]
    assert "estimated anew" in counts.info["reason"]
    assert (same.scores.corrwith(counts.scores) > 0.99).all()
    with pytest.raises(fo.InputError, match="rescale"):
        fo.transfer(fit, (2**other).round(), rescale=False)


def test_the_report_of_a_transfer_shows_the_new_data_and_what_is_preserved(fit, tmp_path):
    other = (2 ** cohort(1, [SHARED]).iloc[:, 3:]).round()
    with pytest.warns(fo.FactoromeWarning, match="Scores rest on 597"):
        there = fo.transfer(fit, other)
    page = fo.report(there, tmp_path / "r.html", data=other, preservation=other).read_text()
    assert "<b>1 of 2</b> tested factors" in page
    assert "F1: expression" in page


@pytest.mark.slow
def test_plasma_cells_of_one_vaccine_cohort_are_preserved_and_rise_in_the_other(tmp_path):
    small, large = vaccine.cohorts(tmp_path)
    fit = fo.programmes(large, ["subjectId", "bloodDrawDay"])
    members = fo.select_genes(fit).query("selected")
    plasma = members[members["gene"].isin(vaccine.PLASMA_CELL_GENES)]["factor"].mode()[0]
    assert fo.preservation(fit, small).set_index("factor").at[plasma, "preserved"]
    there = fo.transfer(fit, small)
    assert fo.associate(there, "bloodDrawDay").set_index("factor").at[plasma, "pvalue"] < 0.05
    assert there.modes["bloodDrawDay"][plasma].idxmax() == "d7"


def test_marker_scores_are_means_of_the_strongest_standardised_genes(fit):
    other, name = cohort(1, [SHARED, OWN]), factor_of(fit, SHARED)
    best = fit.loadings[name].abs().nlargest(20).index
    standardised = (other - other.mean()) / other.std()
    expected = (standardised[best] * np.sign(fit.loadings.loc[best, name])).mean(axis=1)
    np.testing.assert_allclose(fo.project(fit, other, markers=20)[name], expected, atol=1e-6)
    with pytest.raises(fo.InputError, match="3 or more samples"):
        fo.project(fit, anndata.AnnData(other[:2]), markers=20)


@pytest.mark.slow
def test_marker_scores_follow_measured_cell_fractions(shared_data):
    values, sets = blood.blood(shared_data)
    fits = [fo.plier(values, sets, rng=seed) for seed in range(5)]
    scores = [fo.project(fit, values, markers=20) for fit in fits]
    assert np.mean([blood.cell_fraction_score(found, shared_data) for found in scores]) >= 0.74
    np.testing.assert_allclose(fo.project(fits[0], values[:1], markers=20), scores[0][:1])
