import numpy as np
import pandas as pd
import pytest
from scipy import stats

import factorome as fo
from factorome.model.contract import Views
from factorome.model.factorization import build_fit
from problems import plier as problems

GENES = [f"Gene{i}" for i in range(300)]


def fit_of(loadings, genes=GENES, modes=None, **columns):
    """``modes`` gives each mode's values, the same for every factor."""
    rank, modes = loadings.shape[1], modes or {}
    levels = {name: pd.Index([f"{name}{i}" for i in range(len(v))]) for name, v in modes.items()}
    cells = pd.MultiIndex.from_product(levels.values()).to_frame(index=False) if modes else None
    samples = pd.DataFrame(index=["a"]) if cells is None else cells.set_axis(list(modes), axis=1)
    samples.index = samples.index.astype(str)
    return build_fit(
        None,
        loadings,
        np.ones((len(samples), rank)),
        factors={},
        info={},
        records=[Views(("rna", "atac"), "samples")] if "view" in columns else [],
        modes={name: (levels[name], np.outer(v, np.ones(rank))) for name, v in modes.items()},
        axes=(pd.DataFrame(columns, genes), samples),
    )


def pairs(table, column="factor"):
    best = table[table["reciprocal"]]
    return list(zip(best[f"{column}_a"], best[f"{column}_b"], strict=True))


def test_spearman_on_shared_genes_whatever_their_order_case_and_sign():
    rng = np.random.default_rng(0)
    left = np.round(rng.normal(size=(300, 3)), 1)
    right = np.column_stack([-left[:, 2], left[:, 0]]) + rng.normal(size=(300, 2))
    capitals = [gene.upper() for gene in GENES]
    table = fo.match_factors(fit_of(left), fit_of(right[:99:-1], capitals[:99:-1]))
    found = table.pivot(index="factor_a", columns="factor_b", values="correlation")
    np.testing.assert_allclose(found, stats.spearmanr(left[100:], right[100:])[0][:3, 3:])
    assert pairs(table) == [("F1", "F2"), ("F3", "F1")]
    assert set(table["n_genes"]) == {200}


@pytest.mark.slow
def test_opposite_non_negative_factors_and_unrelated_ones_do_not_match():
    rng = np.random.default_rng(0)
    loadings = rng.random((300, 1))
    assert not pairs(fo.match_factors(fit_of(loadings), fit_of(1 - loadings)))
    noise = [fit_of(rng.normal(size=(300, 5))) for _ in range(41)]
    assert sum(bool(pairs(fo.match_factors(noise[0], other))) for other in noise[1:]) <= 4


RISING, SOME, MIXED = [0, 0.2, 1, 2], [1, 2, 0.5, 1], [1, -1, 1, -1]


@pytest.mark.parametrize(
    ("modes", "matching_signs"),
    [
        ({"subject": SOME, "time": RISING}, {1}),
        ({"subject": SOME, "time": RISING[::-1]}, {-1}),
        ({"subject": np.negative(SOME), "time": RISING}, {-1}),
        ({"subject": SOME, "time": [1, 1, 1, 0.9]}, {1}),
        ({"subject": SOME, "tissue": RISING[::-1]}, {1}),
        ({"subject": MIXED, "time": RISING}, {1, -1}),
        (None, {1, -1}),
    ],
)
def test_sign_counts_wherever_the_modes_fix_it(modes, matching_signs):
    loadings = np.random.default_rng(0).normal(size=(300, 1))
    first = fit_of(loadings, modes={"subject": SOME, "time": RISING})
    tables = {s: fo.match_factors(first, fit_of(s * loadings, modes=modes)) for s in (1, -1)}
    assert {sign for sign, table in tables.items() if pairs(table)} == matching_signs


def test_a_match_needs_similarity_and_not_only_significance():
    rng, genes = np.random.default_rng(0), [f"Gene{i}" for i in range(10_000)]
    left, noise = rng.normal(size=(2, 10_000, 1))
    for weight, expected in ((0.2, False), (-0.2, False), (1, True)):
        table = fo.match_factors(fit_of(left, genes), fit_of(weight * left + noise, genes))
        assert table["reciprocal"].item() == expected
        assert table["similarity"].item() == pytest.approx(weight / np.hypot(weight, 1), abs=0.03)


def test_sparse_loadings_match_sparse_and_dense_ones_by_their_members():
    rng, genes = np.random.default_rng(0), [f"Gene{i}" for i in range(5000)]
    sparse = np.zeros((5000, 3))
    sparse[:20, 0], sparse[20:40, 1], sparse[17:37, 2] = rng.uniform(1, 2, (3, 20))
    dense = -sparse[:, :2] + rng.normal(0, 0.05, (5000, 2))
    table = fo.match_factors(fit_of(sparse[:, :2], genes), fit_of(dense, genes))
    assert pairs(table) == [("F1", "F1"), ("F2", "F2")]
    assert table["correlation"].abs().max() < 0.2
    for other, expected in ((0, []), (1, [("F1", "F1")])):
        one, two = fit_of(sparse[:, [2]], genes), fit_of(sparse[:, [other]], genes)
        assert pairs(fo.match_factors(one, two)) == expected


def test_other_identifiers_need_gene_symbols():
    loadings = np.random.default_rng(0).normal(size=(300, 2))
    a, b = fit_of(loadings), fit_of(loadings, [f"ENSG{i}" for i in range(300)], symbol=GENES)
    with pytest.raises(fo.InputError, match=r"share only 0 genes.*Gene0.*ENSG0.*gene_symbols"):
        fo.match_factors(a, b)
    with pytest.raises(fo.InputError, match="not a column"):
        fo.match_factors(a, b, gene_symbols="name")
    assert pairs(fo.match_factors(a, b, gene_symbols="symbol")) == [("F1", "F1"), ("F2", "F2")]


def test_views():
    loadings = np.random.default_rng(0).normal(size=(300, 2))
    views, names = ["rna"] * 300 + ["atac"] * 100, GENES + GENES[:100]
    index = [f"{view}:{name}" for view, name in zip(views, names, strict=True)]
    both = fit_of(np.vstack([loadings, loadings[:100, ::-1]]), index, view=views, gene=names)
    assert pairs(fo.match_factors(both, fit_of(loadings))) == [("F1", "F1"), ("F2", "F2")]
    assert pairs(fo.match_factors(both, fit_of(loadings), view="atac"))[0] == ("F1", "F2")
    assert set(fo.match_factors(both, both)["n_genes"]) == {400}
    with pytest.raises(fo.InputError, match="rna, atac"):
        fo.match_factors(both, both, view="protein")


def test_a_fit_with_no_factors_matches_nothing():
    some, none = fit_of(np.ones((300, 2))), fit_of(np.ones((300, 0)))
    for table in (fo.match_factors(some, none), fo.match_factors(none, some)):
        assert table.empty
        assert "reciprocal" in table


def test_fits_of_different_methods_match():
    data, sets, _ = problems.planted(60, 600, [60, 200], decoys=20)
    table = fo.match_factors(fo.plier(data, sets, rank=2), fo.pca(data, rank=2, resamples=0))
    assert pairs(table) == [("F1", "F1"), ("F2", "F2")]


@pytest.mark.slow
def test_halves_of_the_influenza_subjects_share_programmes(shared_data):
    adata, sets = fo.datasets.influenza(), problems.blood(shared_data)[1]
    first = adata.obs["subject"].cat.codes.to_numpy() % 2 == 0
    table = fo.match_factors(fo.plier(adata[first], sets), fo.plier(adata[~first], sets))
    named = table.query("label_a != '' and label_b != ''")
    labels = [(set(sets[row.label_a]), set(sets[row.label_b])) for row in named.itertuples()]
    related = np.array([len(a & b) > 0.2 * min(len(a), len(b)) for a, b in labels])
    reciprocal = named["reciprocal"].to_numpy()
    assert related[reciprocal].sum() >= 6
    assert related[reciprocal].mean() > 4 * related[~reciprocal].mean()
    assert any("INTERFERON" in a and "INTERFERON" in b for a, b in pairs(named, "label"))
