import inspect
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.transforms import Bbox
from PIL import Image
from scipy import stats

import factorome as fo
from factorome.plotting.panels import (
    colours,
    courses,
    effects,
    expression,
    results,
    sample_map,
    samples,
    selection,
)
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
    assert_legible(fo.pl.PLOTS[name](fit, *arguments))


def assert_legible(axes):
    """Nothing leaves the figure or lies on a neighbour, and the data keep their room."""
    axes = np.ravel(axes)
    figure = axes[0].figure
    figure.draw_without_rendering()
    wholes = []
    for ax in axes:
        parts = [ax.get_tightbbox(), *(text.get_window_extent() for text in ax.texts)]
        whole = Bbox.union(parts)
        assert min(whole.min) >= 0
        assert (whole.max <= figure.bbox.max).all()
        wholes.append(whole)
        assert ax.get_window_extent().width >= 0.5 * figure.dpi
        for axis in (ax.xaxis, ax.yaxis):
            # A label's box has room for accents above it, which neighbours may share.
            boxes = [label.get_window_extent().padded(-0.5) for label in axis.get_ticklabels()]
            assert not any(first.overlaps(second) for first, second in pairwise(boxes))
    assert not any(first.overlaps(second) for first, second in combinations(wholes, 2))


@pytest.fixture(scope="module")
def crowded(planted):
    """The arguments of every plot, with many factors and long names."""
    fit = planted(90, subjects=30, names=["W" * 90], group=LONG)
    names = fit.factors.index
    shares = pd.DataFrame({"factor": names.repeat(2), "group": [LONG, "b"] * 90, "share": 0.5})
    sets = pd.DataFrame({"factor": names, "gene_set": LONG + names, "padj": 1e-4, "pvalue": 1e-5})
    curve = {"step": "rank", "rank": [1, 2, 40], "error": [0.9, 0.5, 0.6], "error_se": 0.1}
    tuning = pd.DataFrame(curve).assign(fms=0.5, fms_se=0.1, chosen=False)
    fit = replace(
        fit,
        factors=fit.factors.assign(label=[LONG, ""] * 45),
        tables={
            "shares": shares.assign(pattern=LONG),
            "pathways": sets.assign(weight=1.0),
            "tuning": pd.concat([tuning, tuning.assign(step="sparsity", sparsity=[0, 1, 2])]),
        },
    )
    flu = fo.datasets.influenza()[:, :600].copy()
    pca = fo.pca(flu, rank=3, resamples=0, preprocess=fo.Preprocess(scale="center"))
    held = pd.DataFrame({"factor": names, "preserved": True, "coherence": 0.5, "expected": 0.0})
    terms = sets.assign(direction="up")
    return {
        **{name: (fit, {}) for name in fo.pl.PLOTS},
        **{name: (pca, {"factors": ["F1", "F2"]}) for name in ("pvalues", "gene_embedding")},
        "top_genes": (pca, {}),
        "courses": (fit, {"color": "state"}),
        "heatmap": (fit, {"data": values_of(fit), "annotate": ["state", "hour", "subject"]}),
        "enrichment": (terms, {}),
        "top_terms": (terms, {}),
        "matches": (fit, {"other": fit}),
        "preservation": (held, {}),
        "umap": (fit, {"embedding": fit.scores, "color": "subject"}),
    }


@pytest.mark.slow
@pytest.mark.parametrize("width", [89, 183])
@pytest.mark.parametrize("name", fo.pl.PLOTS)
def test_every_plot_fits_a_journals_columns(crowded, name, width):
    first, options = crowded[name]
    axes = np.ravel(fo.pl.PLOTS[name](first, width=width, **options))
    assert axes[0].figure.get_figwidth() * 25.4 == pytest.approx(width)
    assert_legible(axes)
    if name in ("variance", "stability", "shares", "associations", "preservation"):
        assert [label.split()[-1] for label in labels(axes[0].yaxis)] == [
            f"F{i}" for i in range(1, 91)
        ]


def test_a_saved_figure_has_the_width_asked_for_in_any_style(planted, tmp_path):
    with pyplot.rc_context({"savefig.bbox": "tight"}):
        path = fo.pl.save("variance", planted(), tmp_path / "plot.png", width=89)
    with Image.open(path) as image:
        assert 25.4 * image.width / image.info["dpi"][0] == pytest.approx(89, abs=0.1)


def test_courses_are_means_over_subjects_with_t_intervals(planted):
    fit = planted()
    panel = courses.courses(fit, ["F3", "F1"], color="state")
    scores = stats.zscore(fit.scores["F1"].to_numpy(float))
    ill = scores[fit.samples["state"] == "ill"].reshape(6, 4)
    drawn = panel.layers["bands"].query("factor == 'F1' and group == 'ill'")
    assert list(drawn["estimate"]) == pytest.approx(ill.mean(axis=0), abs=1e-5)
    ends = stats.t.interval(0.95, 5, ill.mean(axis=0), stats.sem(ill))
    np.testing.assert_allclose(drawn[["lower", "upper"]].T, ends, atol=1e-5)
    assert [text.split()[0] for text in panel.layers["names"]["text"]] == ["F3", "F1"]

    # Read back through the axes' own ticks, the curve gives the same times and scores.
    line = panel.layers["lines"].query("factor == 'F1' and group == 'ill'")
    for axis, place, value in ((panel.x, "x", "time"), (panel.y, "y", "estimate")):
        scale = np.polyfit(axis.ticks[-2:], np.array(axis.labels[-2:], float), 1)
        np.testing.assert_allclose(np.polyval(scale, line[place]), line[value], atol=1e-6)


@pytest.mark.slow
def test_the_courses_of_programmes_are_their_profiles():
    fit = fo.programmes(fo.datasets.influenza()[:, :500].copy(), ["subject", "hour"], rank=4)
    drawn = (
        courses.courses(fit)
        .layers["lines"]
        .merge(
            fit.tables["profiles"].query("mode == 'hour'"), on=["factor", "level"], validate="1:1"
        )
    )
    assert len(drawn) == 4 * 15
    for column in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(drawn[f"{column}_x"], drawn[f"{column}_y"], atol=0.01)


def test_courses_count_the_samples_without_a_time_and_take_a_group_of_one(planted):
    fit = planted()
    table = fit.samples.assign(when=["early", "late", "late", None] * 12, odd=["a"] + ["b"] * 47)
    panel = courses.courses(replace(fit, samples=table), "F1", time="when", color="odd")
    assert "12 samples have no when" in panel.note
    assert panel.x.labels == ["early", "late"]
    assert list(panel.layers["lines"]["group"]) == ["a", "b", "b"]
    assert set(panel.layers["bands"]["group"]) == {"b"}


def test_one_factor_stands_against_another(planted):
    fit = planted()
    panel = sample_map.scatter(fit)  # F2 is unstable
    points = panel.layers["points"]
    np.testing.assert_allclose(points[["x", "y"]], fit.scores.loc[points["sample"], ["F1", "F3"]])
    assert list(points["group"]) == list(fit.samples.loc[points["sample"], "state"])


def test_top_genes_show_planted_fold_changes():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.normal(8, 1.5, 300), 0.1, (40, 300))
    values[:20, :4] += [4, 1, -3, 2]
    data = pd.DataFrame(values).rename(index="s{}".format, columns="g{}".format)
    fit = fo.pca(data, rank=1, resamples=0, preprocess=fo.Preprocess(scale="center"))
    [panel] = effects.top_genes(fit, top=3)
    assert panel.y.labels == ["g0", "g3", "g2"]
    assert list(panel.layers["bars"]["x"]) == pytest.approx([4, 2, -3], abs=0.15)


@pytest.mark.parametrize("subjects", [12, 202])
def test_bars_above_the_heatmap_follow_its_samples(planted, subjects):
    fit = planted(subjects=subjects)
    data = values_of(fit).assign(g0=fit.samples["hour"] * 1.0)
    panel = expression.heatmap(fit, data, "F1", values="raw", top=1, annotate=["state", "hour"])
    assert panel.y.labels == ["state", "hour", "g0"]
    bars, tiles = panel.layers["strips"], panel.layers["tiles"]
    meaning = dict(zip(panel.strip_key.colours, panel.strip_key.groups, strict=True))
    states, hours = (bars[bars["column"] == name] for name in ("state", "hour"))
    assert list(states["colour"].map(meaning)) == ["state: ill", "state: well"]
    assert [meaning[colour] for colour in hours["colour"].iloc[[0, 3]]] == ["hour: 0", "hour: 108"]
    for bar, hour in zip(hours.itertuples(), [0, 5, 12, 108] * 2, strict=True):
        assert set(tiles["value"][tiles["x"].between(bar.x + 0.5, bar.xend - 0.5)]) == {hour}


def test_the_heatmap_is_ordered_by_a_time_that_is_no_mode():
    flu = fo.datasets.influenza()[::-1, :100].copy()
    fit = fo.pca(flu, rank=2, resamples=0)
    panel = expression.heatmap(fit, flu, "F2", by="sex")
    assert (panel.x.title, panel.y.labels[:2]) == ("samples by sex, then hour", ["sex", "hour"])
    assert (panel.layers["strips"]["column"] == "hour").sum() == 2 * 15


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
        ("variance", {"width": 3.5}, "in millimetres"),
        ("scatter", {"factors": ["F1"]}, "two different"),
        ("courses", {"color": "subject"}, "room for 9 curves"),
        ("courses", {"time": "day"}, "`time` must name one column"),
        ("top_genes", {}, "no fold changes"),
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
