import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from anndata import AnnData
from scipy import stats
from statsmodels.stats.anova import anova_lm

import factorome as fo
from problems.association import fit_of, visits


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
    return fit_of(samples, scores + rng.normal(0, noise, scores.shape), modes)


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


def test_a_trait_is_tested_on_the_subjects_weights(rng):
    fit = crossed(rng)
    table, weights = fo.associate(fit, "arm"), fit.modes["subject"]
    assert set(zip(table["n"], table["level"], strict=True)) == {(16, "subject")}
    np.testing.assert_allclose(table["pvalue"], stats.ttest_ind(weights[::2], weights[1::2]).pvalue)


def test_units_are_the_replicates_of_their_cells(rng):
    donor = rng.integers(10, size=2000)
    samples = pd.DataFrame({"donor": donor, "ill": donor < 5, "treated": np.arange(2000) % 2 == 0})
    fit = fit_of(samples, rng.normal(size=(10, 2))[donor] + rng.normal(size=(2000, 2)))
    table = fo.associate(fit, "ill", unit="donor")
    means = fit.scores.groupby(donor).mean()
    assert (table["n"] == 10).all()
    np.testing.assert_allclose(table["pvalue"], stats.ttest_ind(means[:5], means[5:]).pvalue)
    assert (fo.associate(fit, "treated", unit="donor")["level"] == "within donor").all()
    pd.testing.assert_frame_equal(fo.associate(fit, "ill"), table)
    assert (fo.associate(fit, "ill", unit="samples")["n"] == 2000).all()


def test_two_levels_within_a_few_units_is_the_paired_t_test(rng):
    fit = crossed(rng, subjects=8)
    own = fit.scores.groupby([fit.samples["late"], fit.samples["subject"]]).mean()
    paired = stats.ttest_rel(own.loc[True], own.loc[False])
    np.testing.assert_allclose(fo.associate(fit, "late")["pvalue"], paired.pvalue)
    np.testing.assert_allclose(
        fo.contrasts(fit, "late")[["lower", "upper"]].T, paired.confidence_interval()
    )


def test_autocorrelated_times_are_tested_by_corrected_repeated_measures_anova(rng):
    fit = fit_of(*visits(rng, 16, 8, autocorrelation=0.9))
    own = fit.scores["F1"].to_numpy().reshape(16, 8)
    within = own - own.mean(axis=1, keepdims=True)
    covariance = np.cov(within.T)
    statistic = 16 * (within.mean(axis=0) ** 2).sum() / np.trace(covariance)
    seen = np.trace(covariance) ** 2 / (covariance**2).sum()
    df = (16 * seen - 2) / (15 - seen)  # Huynh and Feldt
    row = fo.associate(fit, "day").iloc[0]
    assert row["level"] == "within subject"
    assert row["pvalue"] == pytest.approx(stats.f.sf(statistic, df, 15 * df))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"autocorrelation": 0.7}, {"slopes": 1, "absent": 0.15}], ids=str
)
def test_repeated_measures_are_calibrated(rng, options):
    fits = [fit_of(*visits(rng, rank=50, **options)) for _ in range(20)]
    table = pd.concat(fo.associate(fit, "arm * day + marker") for fit in fits)
    assert (table["pvalue"] < 0.05).groupby(table["covariate"]).mean().between(0.03, 0.07).all()
    steps = pd.concat(fo.contrasts(fit, "day", by="arm") for fit in fits[:5])
    assert 0.03 < (steps["lower"] * steps["upper"] > 0).mean() < 0.07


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
    row = fo.associate(fit_of(data, own, modes), "time").iloc[0]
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


def test_every_association_has_a_direction(rng):
    samples, scores = visits(rng, rank=1)
    treated, peak = samples["arm"] == "treated", samples["day"] == 14
    effect = -8 * (treated & peak) + 12 * (samples["day"] == 28) + 2 * samples["marker"]
    fit = fit_of(samples, scores + effect.to_numpy()[:, None])
    table = fo.associate(fit, "arm * day + marker").set_index("covariate").drop("arm")
    assert table["contrast"].tolist() == ["28 - 0", "slope", "(treated - placebo):(14 - 0)"]
    assert table["direction"].tolist() == ["up", "up", "down"]
    assert table["estimate"].tolist() == pytest.approx([12, 2, -8], rel=0.2)


def test_continuous_time_is_a_curve(rng):
    samples, scores = visits(rng, 20, rank=1)
    samples = samples.assign(day=rng.uniform(0, 30, len(samples)))
    fit = fit_of(samples, scores + 3 * np.exp(-(((samples[["day"]].to_numpy() - 15) / 5) ** 2)))
    curve = fo.associate(fit, "day").iloc[0]
    assert curve["pvalue"] < 1e-10 < 0.01 < fo.associate(fit, "linear(day)")["pvalue"][0]
    assert curve["direction"] == "up"
    assert float(curve["contrast"].split()[0]) == pytest.approx(15, abs=3)


@pytest.mark.slow
def test_a_removed_batch_is_fitted_again(rng):
    samples = pd.DataFrame({"batch": np.arange(24) // 4, "group": rng.choice(["a", "b"], 24)})
    data = AnnData(rng.normal(8, size=(24, 50)), obs=samples.astype(str).rename(index=str))
    fit = fo.pca(data, rank=2, resamples=0, preprocess=fo.Preprocess(remove="batch"))
    model = smf.ols("y ~ batch + group", fit.samples.assign(y=fit.scores["F2"])).fit()
    assert fo.associate(fit, "group")["pvalue"][1] == pytest.approx(model.pvalues["group[T.b]"])


def test_contrasts_take_a_reference_as_any_front_end_spells_it(rng):
    samples, scores = visits(rng)
    kept = (samples["day"] < 35) | (samples["arm"] == "placebo")
    fit = fit_of(samples[kept], scores[kept])
    for reference in (7, 7.0, "7"):
        with pytest.warns(fo.FactoromeWarning, match=r"left out: 35 - 7 \| treated"):
            table = fo.contrasts(fit, "day", by="arm", reference=reference)
        assert table["contrast"].iloc[0] == "0 - 7 | placebo"
    np.testing.assert_allclose(table["padj"], stats.false_discovery_control(table["pvalue"]))
    with pytest.raises(fo.InputError, match="Its levels: 0, 7, 14"):
        fo.contrasts(fit, "day", reference=8)
    with pytest.raises(fo.InputError, match="cannot be tested"):
        fo.contrasts(fit, "marker")


@pytest.mark.slow
def test_genes_planted_in_one_strain_at_one_time_are_an_interaction(shared_data, rng):
    folder = shared_data / "fission"
    data = fo.read(folder / "counts.csv.gz", samples=folder / "samples.csv")
    data = data[:, data.X.mean(axis=0) > 100].copy()
    planted = rng.choice(data.n_vars, 400, replace=False)
    data.X[np.ix_((data.obs["strain"] == "mut") & (data.obs["minute"] == 60), planted)] *= 8
    fit = fo.sparse_cp(data, ["strain", "minute"], rank=4, sparsity=1, starts=2, resamples=0)
    factor = fit.loadings.reindex(data.var_names[planted]).mean().idxmax()
    row = fo.associate(fit, "strain * minute").set_index(["factor", "covariate"])
    row = row.loc[factor, "strain:minute"]
    assert row["pvalue"] < 1e-12
    assert (row["contrast"], row["direction"]) == ("(wt - mut):(60 - 0)", "down")


@pytest.mark.slow
def test_infection_is_tested_on_the_mice_of_the_cerebellum(shared_data):
    folder = shared_data / "cerebellum"
    data = fo.read(folder / "counts.csv.gz", samples=folder / "samples.csv")
    fit = fo.hosvd(data, ["sex", "time"], rank=3, resamples=0)
    best = fo.associate(fit, "infection").nsmallest(1, "pvalue").iloc[0]
    assert (best["n"], best["level"]) == (22, "samples")
    assert best["padj"] < 0.05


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
