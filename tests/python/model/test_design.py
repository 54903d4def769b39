"""Roles come from the structure of the data, and modes must be crossed."""

import anndata
import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.model.design import Design

QUICK = {"rank": 2, "sparsity": 1, "starts": 2, "resamples": 0}


def table(**levels):
    samples = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    return samples.set_axis([f"s{i}" for i in range(len(samples))])


def counts(samples, log2_change, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(5, 1, log2_change.shape[1]) * 2.0**log2_change
    values = rng.negative_binomial(25, 25 / (25 + means))
    return anndata.AnnData(values, samples, pd.DataFrame(index=[f"g{j}" for j in range(400)]))


def with_own_genes(samples, column):
    """Each level of the column raises 25 genes of its own eightfold, and nothing else happens."""
    codes = pd.factorize(samples[column])[0]
    return counts(samples, 3.0 * (np.arange(400) // 25 == codes[:, None]))


def two_species(name):
    samples = table(colony=[f"c{i}" for i in range(10)], day=[0, 3, 7, 14])
    samples[name] = np.repeat(["A", "B"], 20)
    return counts(samples, np.random.default_rng(1).normal(size=(2, 400)).repeat(20, axis=0))


def centred_within(data, modes, **options):
    within = fo.sparse_cp(data, modes, **QUICK, **options).info["preprocess"]["within"]
    return within and within["name"]


DONORS = [f"p{i}" for i in range(10)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Nothing in these data is reproducible")
@pytest.mark.parametrize(
    ("name", "modes", "preprocess"),
    [
        ("ident", ["who", "ident"], "auto"),
        ("kind", ["who", "kind"], "auto"),
        ("kind", ["kind", "who"], fo.Preprocess(top_genes=300)),
    ],
)
def test_markers_of_cell_types_are_no_programme_whatever_the_name(name, modes, preprocess):
    data = with_own_genes(table(who=DONORS, **{name: ["B", "T", "NK", "mono"]}), name)
    fit = fo.sparse_cp(data, modes, preprocess=preprocess)
    assert fit.rank == 0
    assert (fit.design.role(name), fit.design.role("who")) == ("cell type", "subject")


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("treatment", ["a", "b", "c", "d"]),
        ("arm", ["control", "b", "c", "d"]),
        ("arm", ["b", "c"]),
        ("when", ["0h", "1h", "6h", "24h"]),
        ("when", [1, 2, 3, 4]),
    ],
)
def test_conditions_and_times_with_genes_of_their_own_are_not_centred_away(name, levels):
    data = with_own_genes(table(who=DONORS, **{name: levels}), name)
    assert centred_within(data, ["who", name]) is None


@pytest.mark.parametrize("name", ["Species", "organism", "clade"])
@pytest.mark.parametrize("preprocess", ["auto", fo.Preprocess(top_genes=300)])
def test_species_are_centred_whatever_the_name_or_the_other_options(name, preprocess):
    assert centred_within(two_species(name), ["colony", "day"], preprocess=preprocess) == name


def test_centring_can_be_switched_off_and_a_disease_is_kept():
    modes, data = ["colony", "day"], two_species("species")
    assert centred_within(data, modes, preprocess=fo.Preprocess(within=None)) is None
    samples = data.obs.rename(columns={"species": "group"})
    ill = counts(samples, 3.0 * np.outer(samples["group"] == "A", np.arange(400) < 120))
    assert centred_within(ill, modes) is None


def test_a_missing_species_is_taken_from_the_colony_or_refused():
    data = two_species("species")
    whole = fo.sparse_cp(data, ["colony", "day"], **QUICK)
    data.obs.loc["s1", "species"] = None
    assert fo.sparse_cp(data, ["colony", "day"], **QUICK).loadings.equals(whole.loadings)
    data.obs.loc[data.obs["colony"] == "c0", "species"] = None
    with pytest.raises(fo.InputError, match=r"missing for samples s0, s1.*within=None"):
        fo.sparse_cp(data, ["colony", "day"], **QUICK)


@pytest.mark.parametrize(
    ("levels", "roles"),
    [
        ({"hour": [1, 2, 3], "who": DONORS}, ["time", "subject"]),
        ({"x": [0, 6, 24], "who": DONORS}, ["time", "subject"]),
        ({"x": ["T1", "T2", "T3"], "who": DONORS}, ["time", "subject"]),
        ({"x": [0, 1, 2], "who": DONORS}, ["condition", "subject"]),
        ({"who": ["D1", "D2", "D3"], "day": [1, 2]}, ["subject", "time"]),
        ({"who": [101, 105, 230], "day": [1, 2]}, ["subject", "time"]),
        ({"sex": ["F", "M"], "day": [1, 2]}, ["condition", "time"]),
    ],
)
def test_the_subject_need_not_be_named_first(levels, roles):
    design = Design.resolve(table(**levels), list(levels))
    assert [design.role(name) for name in levels] == roles


def test_naming_time_first_changes_nothing_that_matters():
    data = fo.datasets.simulate(n_genes=300, n_species=1, n_shared=2, n_specific=0, effect=3)
    options = QUICK | {"resamples": 10}
    fits = [fo.sparse_cp(data, m, **options) for m in (["colony", "time"], ["time", "colony"])]
    usual, turned = (set(fo.select_genes(fit).query("selected")["gene"]) for fit in fits)
    assert len(usual & turned) >= 0.95 * len(usual | turned) > 0
    np.testing.assert_allclose(*(fit.factors["stability"] for fit in fits), atol=0.03)


def test_subjects_that_differ_only_in_case_give_a_warning():
    data = with_own_genes(table(subject=["A", "a", "B", "C"], day=[0, 3, 7]), "day")
    with pytest.warns(fo.FactoromeWarning, match="differ only in case.*'A', 'a'"):
        fo.hosvd(data, ["subject", "day"], rank=2, resamples=0)


@pytest.mark.parametrize(
    ("series", "hours", "jitter"),
    [
        ({"subject": DONORS}, [0.0, 0.5, 1, 24, 168], 0.04),
        ({"subject": DONORS}, [0.0, 720, 1440, 2160], 100),
        ({"strain": ["a", "b"], "replicate": [1, 2, 3]}, [0.0, 1, 2, 4], 0.1),
    ],
)
@pytest.mark.parametrize("method", ["sparse_cp", "hosvd"])
def test_near_equal_times_are_grouped(method, series, hours, jitter):
    exact = with_own_genes(table(**series, hour=hours), "hour")[1:].copy()
    rough = exact.copy()
    rough.obs["hour"] += np.random.default_rng(0).uniform(-jitter, jitter, rough.n_obs)
    options = QUICK if method == "sparse_cp" else {"rank": 2, "resamples": 0}
    modes = [next(iter(series)), "hour"]
    expected, found = (getattr(fo, method)(data, modes, **options) for data in (exact, rough))
    np.testing.assert_allclose(found.loadings, expected.loadings, atol=1e-6)
    assert list(expected.modes["hour"].index) == hours
    np.testing.assert_allclose(found.modes["hour"].index, hours, atol=jitter)
    assert found.samples["hour_as_given"].equals(rough.obs["hour"])
    assert f"{rough.n_obs} near-equal times grouped as {len(hours)}" in " ".join(
        repr(found).split()
    )


@pytest.mark.parametrize("fitter", [fo.sparse_cp, fo.tune_cp, fo.hosvd])
@pytest.mark.parametrize("modes", [["subject", "day"], ["mouse", "visit"], ["subject", "sex"]])
def test_modes_that_are_not_crossed_are_refused(fitter, modes):
    samples = table(subject=DONORS, visit=[1, 2, 3, 4])
    days = np.random.default_rng(0).uniform(0, 90, 40).round(1)
    samples = samples.assign(day=days, mouse=samples.index, sex=np.repeat(["F", "M"], 20))
    with pytest.raises(fo.InputError, match=f"{modes[0]!r} and {modes[1]!r} are not crossed"):
        fitter(with_own_genes(samples, "visit"), modes)
