import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import anova_lm

import factorome as fo
from factorome.analysis.association.associate import associate_values
from factorome.model.factorization import build_fit, factor_names


def fit_of(samples, scores, modes=None, own=None):
    samples = samples.set_axis([f"s{i}" for i in range(len(samples))])
    rank = scores.shape[1]
    return build_fit(
        None,
        np.ones((3, rank)),
        scores if own is None else own,
        factors={"variance": np.full(rank, 1 / max(rank, 1))},  # no noise for loadings to follow
        info={},
        modes=modes,
        records=[],
        support={"model_scores": pd.DataFrame(scores, samples.index, factor_names(rank))},
        axes=(pd.DataFrame(index=list("abc")), samples),
    )


def crossed(rng, rank=3, subjects=16, times=6, noise=0.3):
    """Subjects x times with a rising course, as sparse CP would return them."""
    subject, time = np.divmod(np.arange(subjects * times), times)
    weights = rng.gamma(3, size=(subjects, rank))
    courses = np.sort(rng.random((times, rank)), axis=0)
    samples = pd.DataFrame(
        {
            "subject": subject,
            "time": time * 10,
            "arm": np.array(["a", "b"])[subject % 2],
            "age": rng.normal(40, 10, subjects)[subject],
            "late": time >= times // 2,
            "diet": (subject % 2 == 1) & (time >= times // 2),
        }
    )
    scores = weights[subject] * courses[time]
    modes = {
        "subject": (pd.Index(range(subjects)), weights),
        "time": (pd.Index(np.arange(times) * 10), courses),
    }
    return fit_of(samples, scores, modes, scores + rng.normal(0, noise, scores.shape))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cohort(rng):
    samples = pd.DataFrame(
        {
            "group": rng.choice(list("xyz"), 60),
            "dose": 1e9 + rng.normal(size=60),
            "batch": rng.choice(list("pq"), 60),
        }
    )
    return fit_of(samples, rng.normal(size=(60, 4)) + 1e4)


def test_anova_regression_and_bh_agree_with_scipy(cohort):
    table = fo.associate(cohort, ["group", "dose"]).set_index(["covariate", "factor"])
    by_group = [rows for _, rows in cohort.scores.groupby(cohort.samples["group"])]
    expected = stats.f_oneway(*by_group).pvalue
    np.testing.assert_allclose(table.loc["group", "pvalue"], expected, rtol=1e-6)
    np.testing.assert_allclose(
        table.loc["group", "padj"], stats.false_discovery_control(expected), rtol=1e-6
    )
    line = stats.linregress(cohort.samples["dose"], cohort.scores["F2"])
    assert table.loc[("dose", "F2"), ["r2", "pvalue"]].tolist() == pytest.approx(
        [line.rvalue**2, line.pvalue]
    )
    n, _, pvalues = associate_values(cohort.scores.to_numpy(), cohort.samples["group"])
    assert n == 60
    np.testing.assert_allclose(pvalues, expected, rtol=1e-6)


def test_adjustment_agrees_with_nested_models(cohort):
    data = cohort.samples.assign(y=cohort.scores["F1"], dose=cohort.samples["dose"] - 1e9)
    small, full = (smf.ols(f"y ~ batch + dose{term}", data).fit() for term in ("", " + group"))
    row = fo.associate(cohort, "group", adjust=["batch", "dose"]).iloc[0]
    assert row["pvalue"] == pytest.approx(anova_lm(small, full)["Pr(>F)"].iloc[1])
    assert row["r2"] == pytest.approx(1 - full.ssr / small.ssr)


def test_new_covariates_join_by_name_and_missing_values_are_left_out(cohort, rng):
    measured = pd.Series(rng.normal(size=50), cohort.samples.index[:9:-1], name="cells")
    row = fo.associate(cohort, measured).iloc[0]
    assert row["n"] == 50
    assert row["pvalue"] == pytest.approx(
        stats.pearsonr(measured, cohort.scores.loc[measured.index, "F1"]).pvalue
    )


def test_a_trait_is_tested_on_its_mode(rng):
    fit = crossed(rng)
    table = fo.associate(fit, ["arm", "late"]).set_index("covariate")
    weights, courses = fit.modes["subject"], fit.modes["time"]
    assert table[["n", "level"]].drop_duplicates().to_numpy().tolist() == [
        [16, "subject"],
        [6, "time"],
    ]
    np.testing.assert_allclose(
        table.loc["arm", "pvalue"], stats.ttest_ind(weights[::2], weights[1::2]).pvalue
    )
    np.testing.assert_allclose(
        table.loc["late", "pvalue"], stats.ttest_ind(courses.iloc[:3], courses.iloc[3:]).pvalue
    )


def test_units_are_the_replicates_of_their_cells(rng):
    donor = rng.integers(10, size=2000)
    samples = pd.DataFrame({"donor": donor, "ill": donor < 5, "treated": np.arange(2000) % 2 == 0})
    fit = fit_of(samples, rng.normal(size=(10, 2))[donor] + rng.normal(size=(2000, 2)))
    table = fo.associate(fit, "ill", unit="donor")
    means = fit.scores.groupby(donor).mean()
    assert (table["n"] == 10).all()
    np.testing.assert_allclose(table["pvalue"], stats.ttest_ind(means[:5], means[5:]).pvalue)
    assert (fo.associate(fit, "treated", unit="donor")["level"] == "within donor").all()
    with pytest.warns(fo.FactoromeWarning, match="unit='donor'"):
        fo.associate(fit, "ill")


def test_two_levels_within_units_is_the_paired_t_test(rng):
    fit = crossed(rng)
    own = fit.scores.groupby([fit.samples["late"], fit.samples["subject"]]).mean()
    np.testing.assert_allclose(
        fo.associate(fit, "late", unit="subject")["pvalue"],
        stats.ttest_rel(own.loc[True], own.loc[False]).pvalue,
    )


def test_a_mode_is_tested_by_repeated_measures_anova(rng):
    fit = crossed(rng, rank=1, noise=3)
    own = fit.scores.to_numpy().reshape(16, 6)
    within = own - own.mean(axis=1, keepdims=True)
    covariance = np.cov(within.T)
    statistic = 16 * (within.mean(axis=0) ** 2).sum() / np.trace(covariance)
    df = np.trace(covariance) ** 2 / (covariance**2).sum()  # Greenhouse and Geisser
    row = fo.associate(fit, "time").iloc[0]
    assert row["level"] == "within subject"
    assert row["pvalue"] == pytest.approx(stats.f.sf(statistic, df, 15 * df))


def test_a_change_midway_is_calibrated_although_every_factor_rises(rng):
    pvalues = fo.associate(crossed(rng, rank=2000), "diet")["pvalue"]
    assert 0.03 < (pvalues < 0.05).mean() < 0.07


def test_a_change_midway_is_found_in_the_own_scores(rng):
    fit = crossed(rng)
    fit.scores["F2"] += 3.0 * fit.samples["diet"]
    assert (fo.associate(fit, "diet")["padj"] < 0.01).tolist() == [False, True, False]


def test_a_response_that_differs_between_donors_is_not_a_shared_one(rng):
    donor, kind = np.divmod(np.arange(1200) // 50, 4)
    scores = rng.normal(size=(6, 4, 1000))[donor, kind] + rng.normal(size=(1200, 1000))
    fit = fit_of(pd.DataFrame({"donor": donor, "kind": kind.astype(str)}), scores)
    assert 0.01 < (fo.associate(fit, "kind", unit="donor")["pvalue"] < 0.05).mean() < 0.07


def test_replicates_of_two_strains_are_independent_samples(rng):
    strain, time = np.divmod(np.arange(24) // 3, 4)
    modes = {
        "strain": (pd.Index([0, 1]), np.ones((2, 1))),
        "time": (pd.RangeIndex(4), np.ones((4, 1))),
    }
    data = pd.DataFrame({"strain": strain, "time": time})
    own = rng.normal(size=(24, 1))
    model = smf.ols("y ~ C(strain) + C(time)", data.assign(y=own)).fit()
    row = fo.associate(fit_of(data, np.ones((24, 1)), modes, own), "time").iloc[0]
    assert row["pvalue"] == pytest.approx(anova_lm(model).loc["C(time)", "PR(>F)"])


def test_by_default_every_usable_column_is_tested(cohort):
    samples = cohort.samples.assign(
        name=cohort.samples.index,
        constant=0.1,
        one_level="a",
        empty=np.nan,
        lists=[[1]] * 60,
        infinite=np.inf,
        date=pd.date_range("2020-01-01", periods=60),
        count=pd.array([None, *range(59)], "Int64"),
        flag=pd.array([None, True, False] * 20, "boolean"),
    )
    table = fo.associate(fit_of(samples, cohort.scores.to_numpy()))
    tested = dict(zip(table["covariate"], table["n"], strict=True))
    assert tested == {"group": 60, "dose": 60, "batch": 60, "date": 60, "count": 59, "flag": 40}


def test_flat_factors_perfect_factors_and_no_factors(cohort):
    scores = np.column_stack([np.full(60, 0.1), cohort.samples["batch"] == "p"])
    table = fo.associate(fit_of(cohort.samples, scores), "batch")
    assert table["r2"].tolist() == pytest.approx([0, 1])
    assert table["pvalue"].tolist() == pytest.approx([1, 0])
    empty = fo.associate(fit_of(cohort.samples, np.empty((60, 0))))
    assert empty.empty
    assert empty.dtypes.equals(table.dtypes)


@pytest.mark.parametrize(
    ("covariates", "options", "message"),
    [
        ("grop", {}, "Its columns: group, dose, batch"),
        ("group", {"unit": "donor"}, "`unit` names 'donor'"),
        ("group", {"unit": ["batch", "dose"]}, "one column"),
        ("group", {"adjust": "group"}, "fixed by `adjust`"),
        (pd.Series([1.0, 2.0]), {}, "indexed by its name"),
        (pd.Series([1.0, np.inf], ["s0", "s1"]), {}, "infinite for samples s1"),
    ],
)
def test_refusals(cohort, covariates, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.associate(cohort, covariates, **options)


def time_pvalues(sparsity, **options):
    data = [
        fo.datasets.simulate(n_genes=600, n_species=1, rng=seed, **options) for seed in range(8)
    ]
    options = {"rank": 3, "sparsity": sparsity, "starts": 1, "resamples": 0, "n_jobs": 1}
    fits = [fo.sparse_cp(one, ["colony", "time"], **options) for one in data]
    return np.concatenate([fo.associate(fit, "time")["pvalue"] for fit in fits])


@pytest.mark.parametrize("sparsity", [0, 2])
def test_noise_that_was_fitted_to_a_mode_is_not_associated_with_it(sparsity):
    assert (time_pvalues(sparsity, n_shared=0, n_specific=0) < 0.05).sum() <= 2


def test_planted_time_courses_are_associated_with_their_mode():
    assert (time_pvalues(2, n_specific=0, n_colonies=30) < 0.05).mean() > 0.9
