"""Free scores, described by the design, against planted truth and independent formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import factorome as fo
from factorome.analysis.profiles import with_profiles
from factorome.model.design import Design
from factorome.model.factorization import build_fit

HOURS = np.array([0, 6, 12, 24, 36, 48, 72, 96])


def course(hours):
    return 3 * np.exp(-(((hours - 36) / 25) ** 2))


def table(subjects=12):
    return pd.DataFrame(
        {"subject": np.repeat([f"p{i}" for i in range(subjects)], 8), "hour": [*HOURS] * subjects}
    )


def described(samples, scores, modes=("subject", "hour")):
    samples = samples.set_axis([f"s{i}" for i in range(len(samples))])
    fit = build_fit(
        None,
        np.ones((2, scores.shape[1])),
        scores,
        factors={},
        info={"preprocess": {"within": None}},
        records=[],
        design=Design.resolve(samples, modes),
        axes=(pd.DataFrame(index=["a", "b"]), samples),
    )
    return with_profiles(fit)


def shares(fit):
    return fit.tables["design_shares"].pivot(index="factor", columns="term", values="share")


def test_a_complete_design_gives_plain_means_and_the_t_interval_over_subjects():
    samples, scores = table(), np.random.default_rng(0).normal(size=(96, 1))
    fit, grid = described(samples, scores), scores.reshape(12, 8)
    np.testing.assert_allclose(fit.modes["hour"]["F1"], grid.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(fit.modes["subject"]["F1"], grid.mean(axis=1), atol=1e-5)
    found = fit.tables["profiles"].query("mode == 'hour'")
    expected = stats.t.interval(0.95, 11, grid.mean(axis=0), stats.sem(grid, axis=0))
    np.testing.assert_allclose(found[["lower", "upper"]].T, expected, atol=1e-4)


def test_a_subject_who_leaves_early_does_not_bend_the_course():
    samples = table()
    scores = course(samples["hour"]) + 10.0 * (samples["subject"] == "p0")
    stays = (samples["subject"] != "p0") | (samples["hour"] < 24)
    found = described(samples[stays], scores[stays].to_numpy()[:, None]).modes["hour"]["F1"]
    np.testing.assert_allclose(np.diff(found), np.diff(course(HOURS)), atol=1e-3)


@pytest.mark.parametrize("jitter", [0, 0.3, 8])
def test_intervals_cover_the_course_with_regular_and_irregular_times(jitter):
    rng, samples = np.random.default_rng(1), table(20)
    samples["hour"] = samples["hour"] + rng.uniform(-jitter, jitter, 160)
    subjects = rng.normal(size=(20, 150)).repeat(8, axis=0)
    scores = course(samples[["hour"]].to_numpy()) + subjects + rng.normal(size=(160, 150))
    fit = described(samples, scores)
    found = fit.tables["profiles"].query("mode == 'hour'")
    truth = course(found["level"].astype(float))
    assert 0.92 < truth.between(found["lower"], found["upper"]).mean() < 0.98
    assert fit.modes["hour"].idxmax().between(22, 50).mean() > 0.95


def test_intervals_of_a_design_without_subjects_come_from_its_replicates():
    samples = pd.DataFrame({"strain": ["a", "b"] * 18, "hour": HOURS[:6].repeat(6)})
    fit = described(samples, np.random.default_rng(2).normal(size=(36, 200)), ["strain", "hour"])
    found = fit.tables["profiles"]
    assert 0.93 < ((found["lower"] < 0) & (found["upper"] > 0)).mean() < 0.985


def test_variance_is_shared_among_subject_time_and_their_product():
    rng = np.random.default_rng(3)
    subject, time = (
        stats.zscore(rng.normal(size=12)).repeat(8),
        np.tile(stats.zscore(course(HOURS)), 12),
    )
    parts = np.column_stack([subject, time, subject * time, np.zeros(96)])
    found = shares(described(table(), parts + 0.33 * rng.normal(size=(96, 4))))
    expected = np.diag([0.9, 0.9, 0.9, 1])
    expected[:3, 3] = 0.1
    np.testing.assert_allclose(
        found[["subject", "hour", "subject:hour", "rest"]], expected, atol=0.12
    )


def test_noise_is_left_unexplained():
    found = shares(described(table(), np.random.default_rng(4).normal(size=(96, 100))))
    assert found["rest"].mean() > 0.92
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("modes", [["subject"], ["hour"], ["group", "subject", "hour"]])
def test_one_mode_or_nested_modes_are_described_too(modes):
    samples = table().assign(group=np.repeat(["a", "b"], 48))
    scores = 2.0 * (samples[["group"]] == "a").to_numpy() + course(samples[["hour"]].to_numpy())
    fit = described(samples, scores, modes)
    expected = pd.Series(scores[:, 0]).groupby(samples[modes[0]], sort=False).mean()
    np.testing.assert_allclose(fit.modes[modes[0]]["F1"], expected, atol=1e-3)


def test_programmes_have_the_planted_courses_and_species():
    data = fo.datasets.simulate(n_genes=1000)
    fit = fo.programmes(data, ["colony", "time"])
    truth = data.varm["true_loadings"].loc[fit.genes.index]
    pattern = fit.tables["shares"].groupby("factor")["pattern"].first()
    for name, planted in data.uns["true_programmes"].iterrows():
        factor = fit.loadings.corrwith(truth[name]).abs().idxmax()
        home = planted["species"]
        assert pattern[factor] == ("conserved" if home == "all" else f"specific to {home}")
        by_time = data.obsm["true_scores"][name].groupby(data.obs["time"].to_numpy()).mean()
        assert abs(np.corrcoef(fit.modes["time"][factor], by_time)[0, 1]) > 0.9
    assert len(fit.to_tensorly().factors) == 2
