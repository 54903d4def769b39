"""The independent replicates are found, whatever their column is called."""

import re

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

import factorome as fo
from factorome.plotting.panels import results
from problems.association import cells, fit_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def level(samples, scores, covariate):
    return fo.associate(fit_of(pd.DataFrame(samples), scores), covariate)["level"].iloc[-1]


@pytest.mark.slow
@pytest.mark.parametrize("covariates", [["disease", "drug"], "disease * drug"])
@pytest.mark.parametrize(("mice", "each"), [(6, (150, 150)), (4, (40, 200)), (8, (4, 12))])
def test_cells_of_mice_without_an_effect_are_calibrated(rng, covariates, mice, each):
    table = fo.associate(fit_of(*cells(rng, mice, each, rank=2000)), covariates)
    assert set(table["level"]) == {"origin", "within origin"}
    assert (table["pvalue"] < 0.05).groupby(table["covariate"]).mean().between(0.02, 0.07).all()


@pytest.mark.parametrize("spell", [str, lambda m: int(m[1:]), lambda m: 20.5 + int(m[1:])])
def test_the_unit_may_be_text_a_number_or_only_a_weight(rng, spell):
    samples, scores = cells(rng)
    fit = fit_of(samples.assign(origin=samples["origin"].map(spell)), scores)
    means = pd.DataFrame(scores).groupby(samples["origin"]).mean()
    expected = stats.ttest_ind(means[::2], means[1::2]).pvalue
    np.testing.assert_allclose(fo.associate(fit, "disease")["pvalue"], expected)


def test_real_effects_between_and_within_mice_are_found(rng):
    samples, scores = cells(rng, spread=0.2)
    scores[:, 0] += 2 * (samples["disease"] == "ill")
    scores[:, 1] -= samples["drug"] == "yes"
    found = fo.associate(fit_of(samples, scores), ["disease", "drug"]).query("padj < 0.05")
    assert found[["factor", "covariate", "direction"]].to_numpy().tolist() == [
        ["F1", "disease", "up"],
        ["F2", "drug", "down"],
    ]


def test_the_coarsest_level_at_which_scores_cluster_is_the_unit(rng):
    library = np.arange(48 * 40) // 40
    samples = {"a": library, "b": library // 2, "c": library // 6, "disease": library < 24}
    scores = rng.normal(size=(len(library), 5)) + rng.normal(size=(24, 5))[samples["b"]]
    samples = pd.DataFrame(samples).astype(str)
    assert level(samples, scores, "disease") == "b"
    assert level(samples, scores + 2 * rng.normal(size=(8, 5))[library // 6], "disease") == "c"


def test_a_few_samples_a_level_are_one_unit_only_if_their_scores_cluster(rng):
    samples = {"tube": np.arange(24) // 3, "group": np.arange(24) < 12}
    scores = rng.normal(size=(24, 5))
    assert level(samples, scores, "group") == "samples"
    assert level(samples, scores + rng.normal(size=(8, 5))[samples["tube"]], "group") == "tube"


def test_finer_conditions_are_not_replicates(rng):
    kind = np.arange(36) // 6
    scores = rng.normal(size=(36, 5)) + 3 * rng.normal(size=(6, 5))[kind]
    factorial = {"strain": kind < 3, "diet": kind % 3, "both": kind}
    assert level(factorial, scores, "strain") == "samples"
    assert level({"subtype": kind, "tumour": kind > 0}, scores, "tumour") == "samples"
    assert level({"day": kind, "infected": kind > 2}, scores, "infected") == "samples"


@pytest.mark.parametrize(("name", "kinds"), [("cell_type", 2), ("kind", 2), ("kind", 5)])
def test_a_column_that_cuts_across_the_mice_is_not_the_unit(rng, name, kinds):
    samples, scores = cells(rng)
    kind = rng.integers(kinds, size=len(samples))
    samples = samples.assign(**{name: kind}, pasted=samples["disease"] + kind.astype(str))
    scores += rng.normal(size=(kinds, 5))[kind]
    assert level(samples, scores, "disease") == "origin"
    assert level(samples, scores, "drug") == "within origin"


def test_cells_without_a_mouse_are_left_out_with_a_warning(rng):
    samples, scores = cells(rng)
    samples.loc[:9, "origin"] = None
    with pytest.warns(fo.FactoromeWarning, match="left out of the tests: s0, s1"):
        assert level(samples, scores, "disease") == "origin"


@pytest.mark.parametrize(("name", "options"), [("origin", {"unit": "origin"}), ("donor", {})])
def test_one_donor_in_each_group_is_refused(rng, name, options):
    samples, scores = cells(rng, mice=2)
    fit = fit_of(samples.rename(columns={"origin": name}), scores)
    for verb, covariate in [
        (fo.associate, "disease"),
        (fo.associate, "disease * drug"),
        (fo.contrasts, "disease"),
    ]:
        with pytest.raises(fo.InputError, match="each group has only one"):
            verb(fit, covariate, **options)
    assert "disease" not in set(fo.associate(fit, **options)["covariate"])


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 4])
def test_selection_plots_and_the_headline_use_the_unit(rng, effect, tmp_path):
    samples, activity = cells(rng, rank=2, spread=1)
    # The groups differ by half of what chance gave these mice, so that no seed is unlucky.
    activity -= pd.DataFrame(activity).groupby(samples["disease"]).transform("mean").to_numpy() / 2
    activity[:, 0] += 2 * effect * (samples["disease"] == "ill")
    values = rng.normal(8, size=(len(samples), 400))
    values[:, :20] += np.repeat(activity, 10, axis=1)
    data = AnnData(values, obs=samples.drop(columns="drug").rename(index=str))
    fit = fo.pca(data, rank=2, resamples=19, preprocess=fo.Preprocess(scale="center"))
    assert fo.associate(fit, "disease", unit="samples")["padj"].min() < 1e-3

    assert fo.select_genes(fit, by="disease")["selected"].any() == bool(effect)
    assert len(results.associations(fit, "disease").layers["marks"]) == bool(effect)
    page = fo.report(fit, tmp_path / "report.html").read_text()
    assert set(re.findall(r"is high\w+ where (\w+) is", page)) == ({"disease"} if effect else set())
