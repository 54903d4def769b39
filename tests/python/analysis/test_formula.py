import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import anova_lm

import factorome as fo
from problems.association import fit_of


@pytest.fixture
def fit():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({name: rng.choice(list("xyz"), 80) for name in "ab"})
    samples = samples.assign(u=rng.uniform(1, 9, 80), v=rng.normal(5, size=80))
    return fit_of(samples, rng.normal(size=(80, 1)))


def renamed(fit, **names):
    return fit_of(fit.samples.rename(columns=names), fit.scores.to_numpy())


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["a * b", "a * u + b", "(a + u + v) ** 2", "a * b * u"])
def test_terms_agree_with_nested_least_squares_models(fit, formula):
    data = fit.samples.assign(y=fit.scores["F1"])
    full = smf.ols(f"y ~ {formula}", data).fit()
    table = fo.associate(fit, formula).set_index("covariate")
    for term in table.index:
        others = [t for t in table.index if not set(term.split(":")) <= set(t.split(":"))]
        small, large = (
            smf.ols(f"y ~ {' + '.join(terms)}", data).fit() for terms in (others, [*others, term])
        )
        expected = anova_lm(small, large, scale=full.scale)["F"].iloc[1]
        df = small.df_resid - large.df_resid
        assert table.loc[term, "pvalue"] == pytest.approx(stats.f.sf(expected, df, full.df_resid))


def test_slopes_from_a_common_origin_are_not_centred(fit):
    model = smf.ols("y ~ u + u:a", fit.samples.assign(y=fit.scores["F1"])).fit()
    expected = anova_lm(model).loc["u:a", "PR(>F)"]
    assert fo.associate(fit, "u + u:a")["pvalue"][1] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["cell type", "u + v", "a*b", "CD4-high (%)", "orig.ident", "s", "_1_", "print(1)", "é"]
)
def test_any_name_stays_a_column(fit, name):
    odd = renamed(fit, a=name)
    assert fo.associate(odd, name)["pvalue"].equals(fo.associate(fit, "a")["pvalue"])
    expected = fo.associate(fit, "a * s(u)")["pvalue"]
    for formula in (f"`{name}` * s(u)", f"~{name} * s(u)"):
        table = fo.associate(odd, formula)
        assert table["covariate"].tolist() == [name, "u", f"{name}:u"]
        assert table["pvalue"].equals(expected)


def test_nothing_is_run(fit, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    fo.associate(renamed(fit, a=code), f"{code} * b")
    for formula in (f"a + {code}", f"a + {{{code}}}", f"s({code})"):
        with pytest.raises(fo.InputError, match="formula"):
            fo.associate(fit, formula)
    assert not list(tmp_path.iterdir())


def test_functions_choose_how_a_column_is_read(fit):
    samples = fit.samples.assign(w=np.log2(fit.samples["u"]), k=fit.samples["a"].map(ord) / 3)
    wider = fit_of(samples, fit.scores.to_numpy())
    table, expected = (fo.associate(wider, f) for f in ("log2(u) + factor(k)", "w + a"))
    np.testing.assert_allclose(table[["pvalue", "estimate"]], expected[["pvalue", "estimate"]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a * c", "'c' is neither a column"),
        ("a + _1_", "neither a column"),
        ("a +", "cannot be read"),
        ("F1 ~ a", "left of ~"),
        ("0 + a", "intercept"),
        ("~ 1", "no term"),
        ("a + (u | b)", "only random effect"),
        ("u + (1 | a) + (1 | b)", "one column of replicates"),
        ("s(a)", "holds no numbers"),
        ("s(u, 500)", "cannot be tested"),
    ],
)
def test_refusals(fit, formula, message):
    with pytest.raises(fo.InputError, match=message):
        fo.associate(fit, formula=formula)
