"""Fits whose content is known, because it is planted."""

import matplotlib
import numpy as np
import pandas as pd
import pytest

from factorome.model.contract import ByStability
from factorome.model.expression import dropped_table
from factorome.model.factorization import build_fit, factor_names

matplotlib.use("Agg")

HOURS = (0, 5, 12, 108)


def planted(rank=3, *, subjects=12, times=HOURS, time="hour", names=(), group="ill"):
    """A tensor fit. Factor k has genes 20k to 20k + 19, the first the strongest and the last five
    negative. F1 is high in the odd subjects, who are in ``group``.
    """
    rng = np.random.default_rng(0)
    genes = [*names, *(f"g{i}" for i in range(len(names), 20 * rank + 200))]
    loadings = np.zeros((len(genes), rank))
    for k in range(rank):
        loadings[20 * k : 20 * k + 20, k] = np.arange(20, 0, -1) * np.repeat([1, -1], [15, 5])
    levels = pd.Index([f"s{i}" for i in range(subjects)]), pd.Index(times)
    weights, course = rng.random((subjects, rank)), rng.random((len(times), rank))
    weights[1::2, :1] += 5
    samples = pd.MultiIndex.from_product(levels, names=["subject", time]).to_frame(index=False)
    samples["state"] = np.repeat(np.resize(["well", group], subjects), len(times))
    samples.index = [f"x{i}" for i in samples.index]
    scores = (weights[:, None] * course).reshape(len(samples), rank)
    return build_fit(
        None,
        loadings,
        scores,
        axes=(pd.DataFrame(index=genes), samples),
        modes={"subject": (levels[0], weights), time: (levels[1], course)},
        factors={
            "variance": 0.2 / np.arange(1, rank + 1),
            "stability": np.resize([0.9, 0.2, 1.0], rank),
            "unstable": np.resize([False, True, False], rank),
        },
        info={
            "title": "Planted",
            "description": "The factors were planted.",
            "citations": ["A source."],
            "reason": "The rank was given." if rank else "Nothing recurs.",
            "parameters": {"rank": rank},
            "seed": 7,
        },
        tables={"dropped": dropped_table("gene", ["flat1", "flat2"], "constant")},
        records=[ByStability(pd.DataFrame(1.0 * (loadings != 0), genes, factor_names(rank)))],
    )


def sets_of(fit, prefix="set of"):
    """A gene set for each factor: its genes with positive loadings."""
    return {
        f"{prefix} {name}": list(column.index[column > 0]) for name, column in fit.loadings.items()
    }


@pytest.fixture(scope="session", name="planted")
def planted_fixture():
    return planted


@pytest.fixture(scope="session", name="sets_of")
def sets_of_fixture():
    return sets_of


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
