import inspect
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgba_array

import factorome as fo
from factorome.plotting.panels import colours, expression, results, sample_map, samples, selection
from factorome.plotting.panels.panel import shorten, visible_points

LONG = "positive regulation of production of molecular mediator of immune response in tissue"


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def values_of(fit):
    noise = np.random.default_rng(1).normal(size=(len(fit.samples), len(fit.genes)))
    return fit.scores @ fit.loadings.T + noise - 3


def test_a_factor_shows_its_genes_subjects_and_course(planted):
    fit = planted()
    genes, subjects, course = fo.pl.factor(fit, "F2", top=18)
    order = [f"g{i}" for i in (*range(20, 35), 37, 36, 35)]
    assert labels(genes.yaxis) == order
    assert [bar.get_width() for bar in genes.patches] == list(fit.loadings.loc[order, "F2"])
    weights = fit.modes["subject"].loc[labels(subjects.yaxis), "F2"]
    assert [bar.get_width() for bar in subjects.patches] == pytest.approx(list(weights))
    assert list(course.lines[0].get_xdata()) == [0, 5, 12, 108]
    assert list(course.lines[0].get_ydata()) == list(fit.modes["hour"]["F2"])


def test_subjects_are_coloured_by_the_trait_that_the_factor_follows(planted):
    fit = planted()
    fit = replace(fit, samples=fit.samples.assign(site=np.repeat(["a", "b"], 24)).iloc[:, ::-1])
    subjects = fo.pl.factor(fit)[1]
    assert subjects.get_legend().get_title().get_text() == "state"
    shown = {(bar.get_width() > 5, to_hex(bar.get_facecolor())) for bar in subjects.patches}
    assert len(shown) == 2
    assert fo.pl.factor(fit, color="site")[1].get_legend().get_title().get_text() == "site"


@pytest.mark.parametrize(
    ("name", "levels", "places"),
    [
        ("time", ["0h", "6h", "48h"], [0, 6, 48]),
        ("timePoint", ["TP1", "TP2", "TP10"], [1, 2, 10]),
        ("day", ["-7", "0", "1.5"], [-7, 0, 1.5]),
        ("day", ["day-1", "day-2", "day-9"], [1, 2, 9]),
        ("time", ["30min", "2h", "1d"], [0, 1, 2]),
        ("stage", ["egg", "larva", "adult"], [0, 1, 2]),
        ("date", pd.to_datetime(["2020-01-01", "2020-01-03", "2020-02-01"]), [0, 2, 31]),
        ("dose", [0, 0.1, 10], [0, 0.1, 10]),
        ("cluster", [0, 1, 2], None),
        ("tissue", ["t1", "t2", "t5"], None),
    ],
)
def test_time_stands_on_a_true_axis_and_other_modes_get_bars(planted, name, levels, places):
    layers = samples.factor(planted(times=levels, time=name))[-1].layers
    assert (list(layers["lines"]["x"]) if "lines" in layers else None) == places


def test_a_mode_can_be_named_as_time(planted):
    fit = planted(times=["t1", "t2", "t5"], time="sampling")
    assert list(samples.factor(fit, time="sampling")[-1].layers["lines"]["x"]) == [1, 2, 5]


def test_scores_give_means_over_time_and_quartiles_of_groups(planted):
    fit = planted()
    table = fit.samples.assign(score=fit.scores["F1"])
    lines = samples.scores(fit).layers["lines"]
    assert list(lines["y"]) == pytest.approx(list(table.groupby(["state", "hour"])["score"].mean()))
    strokes = samples.scores(fit, by="state").layers["segments"]
    ill = table["score"][table["state"] == "ill"]
    drawn = [strokes["x"][0], strokes["x"][2], strokes["xend"][0]]
    assert drawn == pytest.approx(np.percentile(ill, [25, 50, 75]))


def test_samples_without_a_value_are_counted_or_grey(planted):
    fit = planted()
    fit = replace(fit, samples=fit.samples.assign(batch=["a", "b", None] * 16, odd=[[1]] * 48))
    assert samples.scores(fit, by="batch").note == "16 samples have no batch"
    with pytest.raises(fo.InputError, match="holds lists"):
        samples.scores(fit, by="odd")
    panel = samples.scores(fit, color="batch")
    assert len(panel.layers["points"]) == 48
    assert (panel.key.groups[-1], panel.key.colours[-1]) == ("(missing)", colours.GREY)


def test_a_few_samples_without_annotations_are_named(planted):
    fit = planted(subjects=2)
    fit = replace(fit, modes={}, samples=fit.samples[[]])
    bars = samples.scores(fit)
    assert (bars.y.labels, list(bars.layers["bars"]["x"])) == (
        list(fit.scores.index),
        list(fit.scores["F1"]),
    )
    assert expression.heatmap(fit, values_of(fit)).x.labels == list(
        fit.scores["F1"].sort_values().index
    )


@pytest.mark.parametrize("values", ["raw", "zscore"])
def test_the_heatmap_holds_the_data_in_the_stated_order(planted, values):
    fit = planted()
    data = values_of(fit)
    panel = expression.heatmap(fit, data.iloc[::-1, ::-1], "F1", values=values, top=3)
    order = fit.samples.sort_values(["state", "hour"], kind="stable").index
    expected = data.loc[order, ["g0", "g1", "g2"]]
    if values == "zscore":
        expected = ((expected - expected.mean()) / expected.std()).clip(-3, 3)
    tiles = panel.layers["tiles"].pivot(index="x", columns="gene", values="value")
    np.testing.assert_allclose(tiles, expected)
    assert (panel.x.title, panel.x.labels) == ("samples by state, then hour", ["ill", "well"])


def test_the_heatmap_repeats_the_preprocessing_of_the_fit():
    data = fo.datasets.simulate(n_genes=200, n_colonies=4, species_offset=3, absent=0)
    fit = fo.pca(
        data, rank=2, resamples=0, preprocess=fo.Preprocess(within="species", scale="genes")
    )
    tiles = expression.heatmap(fit, data.to_df(), "F1", by="species").layers["tiles"]
    assert tiles.groupby(["gene", tiles["x"] // 16])["value"].mean().abs().max() < 0.1


def test_a_wide_heatmap_averages_within_groups_only(planted):
    fit = planted(subjects=202)
    data = values_of(fit).assign(g0=(fit.samples["state"] == "ill") * 1.0)
    panel = expression.heatmap(fit, data, "F1", values="raw", top=1)
    assert set(panel.layers["tiles"]["value"]) == {0, 1}
    assert len(panel.layers["tiles"]) <= 302
    assert "averaged" in panel.note


def test_enrichment_is_signed_and_only_significant_sets_get_rows():
    table = pd.DataFrame(
        {
            "factor": ["F10", "F2", "F2", "F10"],
            "direction": ["down", "up", "up", "up"],
            "gene_set": ["a", "b", "c", "b"],
            "pvalue": [1e-5, 1e-4, 0.2, 0.01],
            "padj": [1e-4, 1e-3, 0.5, 0.1],
        }
    )
    panel = results.enrichment(table)
    assert (panel.x.labels, panel.y.labels) == (["F2", "F10"], ["b", "a"])
    assert list(panel.layers["tiles"]["value"]) == pytest.approx([3, 1, 0, -4])
    assert panel.layers["marks"][["gene_set", "factor"]].values.tolist() == [
        ["b", "F2"],
        ["a", "F10"],
    ]
    assert results.top_terms(table).y.labels == ["a  F10", "b  F2"]
    assert "No gene set" in results.top_terms(table.assign(padj=0.5)).note


def test_tuning_has_error_bars_and_marks_the_choice():
    table = pd.DataFrame(
        {
            "step": ["rank"] * 3 + ["sparsity"] * 2,
            "rank": [1, 2, 4, 2, 2],
            "sparsity": [0, 0, 0, 0.5, 2],
            "error": [0.9, 0.5, 0.6, np.nan, np.nan],
            "error_se": 0.1,
            "fms": [np.nan] * 3 + [0.7, 0.8],
            "fms_se": 0.05,
            "chosen": [False, True, False, False, True],
        }
    )
    rank, sparsity = fo.pl.tuning(fo.Tuning(2, 2.0, "", table))
    assert rank.get_title("left") == "Rank: 2 chosen"
    assert list(sparsity.lines[0].get_xdata()) == [2, 2]
    np.testing.assert_allclose(rank.collections[0].get_segments()[1], [[2, 0.4], [2, 0.6]])


def test_shares_are_stacked(planted):
    table = pd.DataFrame(
        {"factor": ["F1", "F1", "F2", "F2"], "group": [*"abab"], "share": [0.4, 0.6, 1, 0]}
    ).assign(pattern=["conserved"] * 2 + ["specific to a"] * 2)
    ax = fo.pl.shares(replace(planted(2), tables={"shares": table}))
    spans = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    np.testing.assert_allclose(spans, [(0, 0.4), (0.4, 0.6), (0, 1), (1, 0)])
    assert labels(ax.yaxis) == ["conserved  F1", "specific to a  F2"]


def test_the_selection_plots_agree_with_select_genes():
    fit = fo.pca(fo.datasets.influenza(), rank=3, resamples=0)
    table = fo.select_genes(fit, ["F2", "F3"])
    chosen = table["gene"][table["selected"]]

    columns = selection.pvalues(fit, ["F2", "F3"])[0].layers["columns"]
    counts = (columns["y"] - columns["start"]).groupby(columns["group"]).sum()
    assert (counts["selected"], counts.sum()) == (len(chosen), len(table))
    points = selection.gene_embedding(fit, ["F2", "F3"])[0].layers["points"]
    assert set(points["gene"][points["group"] == "selected"]) == set(chosen) != set()
    np.testing.assert_allclose(points[["x", "y"]], fit.loadings.loc[points["gene"], ["F2", "F3"]])


@pytest.mark.parametrize("rank", [2, 35])
@pytest.mark.parametrize("name", ["factor", "stability", "enrichment", "top_terms", "matches"])
def test_labels_neither_overlap_nor_leave_the_figure(planted, sets_of, name, rank):
    fit = planted(rank, subjects=40 if rank == 2 else 300, names=["W" * 90], group=LONG)
    sets = [sets_of(fit, LONG)]
    arguments = {"enrichment": sets, "top_terms": sets, "matches": [fit]}.get(name, [])
    axes = np.ravel(fo.pl.PLOTS[name](fit, *arguments))
    figure = axes[0].figure
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0) >= 0
    assert (np.array([drawn.x1, drawn.y1]) <= figure.get_size_inches()).all()
    for ax in axes:
        assert ax.get_window_extent().width >= 0.5 * figure.dpi
        for axis in (ax.xaxis, ax.yaxis):
            boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
            assert not any(first.overlaps(second) for first, second in pairwise(boxes))


def test_long_names_keep_both_ends():
    short = shorten(f"{LONG} (GO:0002702)")
    assert len(short) == 48
    assert short.startswith("positive regulation")
    assert short.endswith("(GO:0002702)")


def test_names_are_never_read_as_formulas(planted):
    fit = planted(names=[r"$\broken{$", "line\nbreak"], group="_hidden $x$")
    genes, subjects, _ = fo.pl.factor(fit)
    genes.figure.draw_without_rendering()
    assert labels(genes.yaxis)[:2] == [r"\$\broken{\$", "line break"]
    assert len(subjects.get_legend().get_texts()) == 2


def test_crowded_points_are_thinned_but_outliers_stay():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 2)), columns=["x", "y"])
    shown = visible_points(table)
    assert len(shown) < 50_000
    far = table[np.hypot(table["x"], table["y"]) > 4.6]
    assert len(far) > 2
    assert far["x"].isin(shown["x"]).all()


def test_many_groups_are_numbered_on_a_map_and_lumped_elsewhere(planted):
    fit = planted(subjects=14)
    panel = sample_map.umap(fit, fit.scores, color="subject")
    assert list(panel.layers["names"]["text"]) == [str(i) for i in range(1, 15)]
    assert panel.key.groups[10] == "11: s10"
    assert samples.scores(fit, color="subject").key.groups[-1] == "(6 others)"


# Linear RGB as seen without the red or the green cones (Vienot, Brettel and Mollon's projection).
@pytest.mark.parametrize("red_share", [0.11238, 0.29275])
def test_group_colours_stay_apart_for_dichromats(red_share):
    def closest(palette):
        red, green, blue = (to_rgba_array(palette)[:, :3] ** 2.2).T
        seen = np.column_stack([red_share * red + (1 - red_share) * green, blue]) ** (1 / 2.2)
        return min(np.linalg.norm(a - b) for a, b in combinations(seen, 2))

    assert closest(colours.GROUPS) > 0.1
    assert closest(colours.sign_key().colours) > 0.4
    assert closest(["tab:orange", "tab:green", "tab:red"]) < 0.15


def test_plots_draw_on_the_axes_that_they_are_given(planted):
    figure, axes = pyplot.subplots(1, 4)
    assert fo.pl.variance(planted(), ax=axes[3]) is axes[3]
    assert list(fo.pl.factor(planted(), ax=axes[:3])) == list(axes[:3])
    assert all(ax.has_data() for ax in axes)
    assert pyplot.get_fignums() == [figure.number]
    with pytest.raises(fo.InputError, match="must hold 3 matplotlib axes"):
        fo.pl.factor(planted(), ax=axes[0])


def test_every_option_is_documented():
    for plot in fo.pl.PLOTS.values():
        headings = {word.strip() for line in plot.__doc__.splitlines() for word in line.split(",")}
        assert set(inspect.signature(plot).parameters) <= headings


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_save_writes_a_file_without_pyplot(planted, tmp_path, suffix, start):
    path = fo.pl.save("factor", planted(), tmp_path / f"f.{suffix}", factors=["F2"], data=None)
    assert path.read_bytes().startswith(start)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("volcano", {}, "no plot 'volcano'.*factor, scores"),
        ("variance", {"color": "state"}, "no use for `color`"),
        ("heatmap", {}, "needs `data`"),
        ("heatmap", {"data": pd.DataFrame({"a": [1.0, 2]})}, "lack the fit's genes"),
        ("heatmap", {"data": 1, "values": "log"}, '"zscore" or "raw"'),
        ("factor", {"factor": "F9"}, "no factor F9"),
        ("factor", {"factors": ["F1", "F2"]}, "one factor"),
        ("factor", {"color": "sex"}, "`color` must name one column.*subject, hour, state"),
        ("factor", {"color": "hour"}, "no single value for each level of subject"),
        ("factor", {"time": "state"}, "must name a mode"),
        ("factor", {"top": 0}, "whole number"),
        ("factor", {"gene_symbols": "symbol"}, "not a column of the gene table"),
        ("umap", {"embedding": np.zeros((3, 2))}, "named like the fit's samples"),
        ("matches", {}, "two fits"),
        ("enrichment", {}, "Pass `gene_sets`"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(planted, tmp_path, name, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.pl.save(name, planted(), tmp_path / "plot.png", **options)
    assert not list(tmp_path.iterdir())


def test_the_wrong_table_is_refused(planted):
    with pytest.raises(fo.InputError, match="table of `enrich`"):
        fo.pl.enrichment(fo.associate(planted()))
    with pytest.raises(fo.InputError, match="already computed"):
        fo.pl.associations(fo.associate(planted()), "state")
