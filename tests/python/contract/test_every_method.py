"""Every method goes through every verb, plot and the report, or is refused in plain words."""

import copy
import html
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection, QuadMesh

import factorome as fo
from factorome import public
from factorome.plotting.files import figure_of
from factorome.plotting.panels.panel import Panel

pytestmark = pytest.mark.filterwarnings("ignore:Nothing in these data is reproducible")

MODES = ["colony", "time"]
CENTRED = fo.Preprocess(within="species")
CHI_SQUARED = {"pca", "hosvd", "cross_svd", "multiomics"}
CASES = ["programmes", "sparse_cp", "plier", *sorted(CHI_SQUARED), "noise"]
FITTED = CASES[:-1]

# The methods that each plot applies to, and what the others are told.
LIMITED_PLOTS = {
    "stability": ({"programmes", "sparse_cp"}, "no stability"),
    "shares": ({"programmes", "sparse_cp"}, "no table of shares"),
    "tuning": ({"sparse_cp", "noise"}, "not tuned"),
    "preservation": ({*CASES} - {"cross_svd", "multiomics"}, "several inputs"),
    "pathways": ({"plier"}, "not guided by gene sets"),
    "top_genes": ({*CASES} - {"multiomics"}, "no fold changes"),
    "pvalues": (CHI_SQUARED, "chi-squared rule"),
    "gene_embedding": (CHI_SQUARED, "chi-squared rule"),
}


@dataclass(frozen=True)
class Case:
    name: str
    fit: fo.Factorization
    data: Any
    table: Any  # one AnnData that holds the fit's samples
    sets: dict


@cache
def simulated(programmes):
    data = fo.datasets.simulate(
        n_genes=600,
        n_species=2,
        n_colonies=6,
        n_shared=programmes,
        n_specific=0,
        programme_size=0.04,
        effect=4,
        species_offset=0,
        absent=0,
    )
    return data


@cache
def gene_sets():
    truth = simulated(2).varm["true_loadings"]
    rng = np.random.default_rng(0)
    decoys = {f"decoy {i}": list(rng.choice(truth.index, 40, replace=False)) for i in range(8)}
    up = {name: list(truth.index[column > 0]) for name, column in truth.items()}
    down = {f"{name} down": list(truth.index[column < 0]) for name, column in truth.items()}
    return up | down | decoys


@cache
def case_of(name):
    data = table = simulated(0 if name == "noise" else 2)
    if name in ("sparse_cp", "noise"):
        fit = fo.sparse_cp(data, MODES, preprocess=CENTRED, starts=2, resamples=6)
    elif name == "programmes":
        fit = fo.programmes(data, MODES)
    elif name == "plier":
        fit = fo.plier(data, gene_sets(), rank=3)
    elif name == "hosvd":
        fit = fo.hosvd(data, MODES, rank=3)
    elif name == "pca":
        fit = fo.pca(data, rank=3)
    elif name == "cross_svd":
        data = {key: table[table.obs["species"] == key].copy() for key in ("sp1", "sp2")}
        fit = fo.cross_svd(data, rank=3)
    else:
        data = {"rna": table[:, ::2].copy(), "protein": table[:, 1::2].copy()}
        fit = fo.multiomics(data, rank=3)
    return Case(name, fit, data, table, gene_sets())


@pytest.fixture(params=CASES)
def case(request):
    """A method's fit, which no verb may change."""
    made = case_of(request.param)
    before = copy.deepcopy(made.fit)
    yield made
    assert_same(made.fit, before)


def assert_same(fit, other):
    for name in ("loadings", "scores", "genes", "samples", "factors"):
        pd.testing.assert_frame_equal(getattr(fit, name), getattr(other, name))
    for name in ("modes", "tables", "support"):
        assert list(getattr(fit, name)) == list(getattr(other, name))
        for key, table in getattr(fit, name).items():
            pd.testing.assert_frame_equal(table, getattr(other, name)[key])
    assert fit.info == other.info


def unit_of(fit):
    return None if fit.modes else "colony"


def test_every_public_fitter_has_a_case():
    assert set(public.METHODS) == set(FITTED)


def test_a_fit_describes_itself(case):
    info = case.fit.info
    assert (case.fit.rank == 0) == (case.name == "noise")
    for key in ("method", "title", "description", "citations", "parameters", "stop_reason"):
        assert info[key]
    assert {"seed", "versions", "loss", "converged", "selection", "projection"} <= set(info)
    assert info["preprocess"]["steps"]
    assert info["title"] in repr(case.fit)
    assert case.fit.factors["variance"].between(0, 1).all()
    assert case.fit.rank or info["reason"]


def test_selected_genes_are_the_planted_ones(case):
    table = fo.select_genes(case.fit)
    assert {"factor", "gene", "selected", "loading"} <= set(table)
    selected = set(table["gene"][table["selected"]])
    assert bool(selected) == bool(case.fit.rank)
    planted = case.table.varm["true_loadings"].any(axis=1)
    assert planted[list(selected)].sum() >= 0.7 * len(selected)


def test_associate_finds_time(case):
    table = fo.associate(case.fit, ["time", "species"], unit=unit_of(case.fit))
    assert {"factor", "covariate", "n", "r2", "pvalue", "padj"} <= set(table)
    assert len(table) == 2 * case.fit.rank
    assert (table["padj"][table["covariate"] == "time"] < 0.05).any() == bool(case.fit.rank)


@pytest.mark.parametrize("method", ["ora", "gsea"])
def test_enrich_names_a_planted_programme(case, method):
    table = fo.enrich(case.fit, case.sets, method=method)
    assert {"factor", "direction", "gene_set", "pvalue", "padj"} <= set(table)
    if case.fit.rank:
        assert table["gene_set"][table["pvalue"].idxmin()].startswith(("P1", "P2"))
    else:
        assert table.empty


def test_project_scores_a_sample_alike_alone_or_in_a_batch(case):
    if isinstance(case.data, dict):
        with pytest.raises(fo.InputError, match="fit again, or use PCA"):
            fo.project(case.fit, case.table)
        return
    scores = fo.project(case.fit, case.data)
    assert scores.shape == case.fit.scores.shape
    np.testing.assert_allclose(fo.project(case.fit, case.data[:2]), scores[:2], atol=1e-8)
    own = case.fit.scores
    assert (scores.corrwith(own) > 0.95).all()


@pytest.mark.slow
def test_a_transfer_keeps_the_genes_and_takes_every_verb(case, tmp_path):
    if case.fit.views:
        with pytest.raises(fo.InputError, match="fit again, or use PCA"):
            fo.transfer(case.fit, case.table)
        return
    part = case.data[case.data.obs["species"] == "sp2"]
    there = fo.transfer(case.fit, part)
    np.testing.assert_allclose(there.scores, fo.project(case.fit, part))
    pd.testing.assert_frame_equal(fo.select_genes(there), fo.select_genes(case.fit))
    assert len(fo.associate(there, "time")) == case.fit.rank
    fo.save(there, tmp_path / "fit.h5ad")
    assert_same(fo.load(tmp_path / "fit.h5ad"), there)
    assert "other samples" in fo.report(there, tmp_path / "r.html", data=part).read_text("utf-8")


def test_the_model_and_the_residuals_add_up_to_the_data(case):
    if case.fit.views:
        with pytest.raises(fo.InputError, match="no single model"):
            case.fit.fitted()
        return
    model, left = case.fit.fitted(), fo.residuals(case.fit, case.data)
    explained = 1 - np.square(left).sum().sum() / np.square(model + left).sum().sum()
    assert explained == pytest.approx(case.fit.factors["variance"].sum(), abs=0.05)


@pytest.mark.parametrize("other", ["pca", "sparse_cp", "cross_svd"])
def test_any_two_fits_can_be_matched(case, other):
    second = case_of(other).fit
    table = fo.match_factors(case.fit, second)
    assert len(table) == case.fit.rank * second.rank
    if case.name == other:
        assert list(table["reciprocal"]) == list(table["factor_a"] == table["factor_b"])


@pytest.mark.filterwarnings("ignore::FutureWarning:umap")
def test_embed_places_every_sample(case):
    if not case.fit.rank:
        with pytest.raises(fo.InputError, match="no factors"):
            fo.embed(case.fit)
        return
    coordinates = fo.embed(case.fit)
    assert coordinates.index.equals(case.fit.samples.index)
    assert (coordinates.std() > 0).all()
    assert len(fo.pl.umap.__wrapped__(case.fit).layers["points"]) == len(coordinates)


def test_annotate_puts_the_scores_in_the_container(case):
    view, data = next(iter(case.data.items())) if isinstance(case.data, dict) else (None, case.data)
    container = fo.annotate(data.copy(), case.fit, view=view)
    scores = case.fit.scores.loc[container.obs_names]
    np.testing.assert_allclose(container.obsm["X_factorome"], scores)


def test_a_saved_fit_comes_back_the_same(case, tmp_path):
    fo.save(case.fit, tmp_path / "fit.h5ad")
    assert_same(fo.load(tmp_path / "fit.h5ad"), case.fit)


@pytest.mark.slow
@pytest.mark.parametrize("name", fo.pl.PLOTS)
def test_plot(case, name):
    fit = case.fit
    options = {
        "heatmap": {"data": case.data},
        "enrichment": {"gene_sets": case.sets},
        "top_terms": {"gene_sets": case.sets},
        "associations": {"unit": unit_of(fit)},
        "matches": {"other": fit},
        "scatter": {"factors": ["F1", "F2"]},
        "preservation": {"data": case.table},
        "umap": {"embedding": fit.scores},
    }.get(name, {})
    lay_out = fo.pl.PLOTS[name].__wrapped__
    methods, refusal = LIMITED_PLOTS.get(name, (CASES, ""))
    if fit.rank and case.name not in methods:
        with pytest.raises(fo.InputError, match=refusal):
            lay_out(fit, **options)
        return
    panels = lay_out(fit, **options)
    panels = [panels] if isinstance(panels, Panel) else panels
    axes = figure_of(panels).axes
    if not fit.rank and name != "tuning":
        assert not axes[0].has_data()
        assert re.search("no factor|no gene set", axes[0].texts[0].get_text(), re.IGNORECASE)
        return
    np.testing.assert_allclose(*shown_and_expected(name, panels[0].layers, case), atol=1e-6)
    for panel, ax in zip(panels, axes, strict=True):
        assert_drawn(panel, ax)


def shown_and_expected(name, layers, case):
    """The numbers in a plot's first panel, and the same from the fit or a verb, both sorted."""
    fit = case.fit
    first_view = fit.loadings.iloc[next(iter(fit.view_rows().values()))]

    def strongest(count):
        return np.trim_zeros(np.sort(fit.prominence("F1")[: len(first_view)])[-count:])

    def best_term():
        terms = fo.enrich(fit, case.sets)
        return -np.log10(terms["padj"].min())

    def largest_effects():
        genes = fo.select_genes(fit, "F1").query("selected")
        if "view" in genes:
            genes = genes[genes["view"] == next(iter(fit.view_rows()))]
        return genes["effect"].abs().nlargest(20)

    def mean_course():
        scores = fit.scores["F1"].astype(float)
        return ((scores - scores.mean()) / scores.std(ddof=0)).groupby(fit.samples["time"]).mean()

    shown, expected = {
        "courses": lambda: (layers["lines"].query("factor == 'F1'")["estimate"], mean_course()),
        "scatter": lambda: (layers["points"]["y"], fit.scores["F2"]),
        "top_genes": lambda: (layers["bars"]["x"].abs(), largest_effects()),
        "factor": lambda: (layers["bars"]["x"].abs(), strongest(20)),
        "scores": lambda: (
            layers["points"]["y" if "lines" in layers else "x"],
            fit.scores["F1"],
        ),
        "heatmap": lambda: (
            first_view["F1"]
            .set_axis(fit.gene_names[: len(first_view)])[
                layers["tiles"].query("factor == 'F1'")["gene"].unique()
            ]
            .abs(),
            strongest(layers["tiles"].query("factor == 'F1'")["y"].nunique()),
        ),
        "variance": lambda: (layers["bars"]["x"], 100 * fit.factors["variance"]),
        "stability": lambda: (layers["bars"]["x"], fit.factors["stability"]),
        "tuning": lambda: (
            layers["points"]["y"],
            fit.tables["tuning"].query("step == 'rank'")["error"],
        ),
        "shares": lambda: (layers["bars"]["share"], fit.tables["shares"]["share"]),
        "enrichment": lambda: (layers["tiles"]["value"].abs().max(), min(best_term(), 10)),
        "top_terms": lambda: (layers["bars"]["x"].max(), best_term()),
        "pathways": lambda: (
            len(layers["marks"]),
            (fit.tables["pathways"]["padj"] < 0.05).sum(),
        ),
        "pvalues": lambda: (
            (layers["columns"]["y"] - layers["columns"]["start"]).sum(),
            len(first_view),
        ),
        "gene_embedding": lambda: (layers["points"]["gene"].nunique(), len(first_view)),
        "associations": lambda: (
            layers["tiles"]["value"],
            fo.associate(fit, unit=unit_of(fit))["r2"],
        ),
        "matches": lambda: (layers["tiles"]["value"], fo.match_factors(fit, fit)["similarity"]),
        "preservation": lambda: (
            layers["points"]["x"],
            fo.preservation(fit, case.table)["coherence"].dropna(),
        ),
        "umap": lambda: (layers["points"]["x"], fit.scores["F1"]),
    }[name]()
    return np.sort(np.ravel(shown)), np.sort(np.ravel(expected))


def assert_drawn(panel, ax):
    """Every point and bar of the layout is on the axes, where it belongs."""
    layers = panel.layers
    assert (ax.get_title("left"), ax.get_xlabel()) == (panel.title, panel.x.title)
    if "points" in layers:
        dots = [c.get_offsets() for c in ax.collections if isinstance(c, PathCollection)]
        np.testing.assert_allclose(dots[0], layers["points"][["x", "y"]].to_numpy(float))
    if "bars" in layers:
        ends = [bar.get_x() + bar.get_width() for bar in ax.patches]
        np.testing.assert_allclose(ends, layers["bars"]["x"], atol=1e-9)
    if "tiles" in layers:
        [mesh] = [c.get_array() for c in ax.collections if isinstance(c, QuadMesh)]
        np.testing.assert_allclose(
            np.sort(mesh.compressed()), np.sort(layers["tiles"]["value"].dropna())
        )


@pytest.mark.slow
def test_report(case, tmp_path):
    fit = case.fit
    options = {"gene_sets": case.sets, "data": case.data, "unit": unit_of(fit)}
    page = html.unescape(fo.report(fit, tmp_path / "r.html", **options).read_text("utf-8"))
    sections = re.findall(r'<section class="card factor[^"]*" id="(\w+)"', page)
    assert sorted(sections) == sorted(fit.factors.index)
    for text in (
        fit.info["description"].strip(),
        *fit.info["citations"],
        fit.info.get("reason") or "",
    ):
        assert text in page
    assert bool(re.search(r'class="label">.*P[12]', page, re.DOTALL)) == bool(fit.rank)
    assert not re.search(r"[> ](nan|None|<NA>)[<% .,]", page)
