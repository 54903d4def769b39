"""Every public function's docstring has an example, which runs as it is written."""

import doctest
import inspect
from operator import attrgetter

import matplotlib
import pytest

import factorome as fo
from factorome.public import PUBLIC_NAMES

NAMES = [
    *(name for name in PUBLIC_NAMES if name.islower()),
    "Preprocess",
    *(f"datasets.{name}" for name in fo.datasets.__all__),
    *(f"pl.{name}" for name in (*fo.pl.PLOTS, "save")),
]
# These need R or compile UMAP, which takes long, and have tests of their own.
SKIPPING = {"from_r", "embed", "pl.umap"}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(attrgetter(name)(fo))
    assert f"fo.{name}(" in text.partition("Examples\n--------")[2]
    assert ("+SKIP" in text) == (name in SKIPPING)
    test = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    said = []
    outcome = doctest.DocTestRunner(verbose=False).run(test, out=said.append)
    pyplot.close("all")
    assert not outcome.failed, "".join(said)
