"""Turn the data and options of ``sparse_cp`` and ``tune_cp`` into arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.columns import level_codes, sample_column
from factorome.model.crossing import crossed
from factorome.model.design import Design
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.grid import GENES, Grid, as_tensor_input
from factorome.model.limits import require_memory
from factorome.model.mentions import LOAD_INTO_MEMORY, Function, Option, Setting
from factorome.model.roles import Role
from factorome.numerics.cp.problem import Problem, Rules
from factorome.numerics.parallel.cluster import Workers
from factorome.numerics.parallel.threads import blas_threads, thread_count
from factorome.numerics.validation.splits import Halves, cell_sizes, split_mode
from factorome.preprocess.baselines import with_baselines
from factorome.preprocess.covariates import removed_offsets
from factorome.preprocess.prepare import Prepared, prepare

FEWEST_TO_SPLIT = 6
_SPLIT_ORDER: dict[Role | None, int] = {Role.SUBJECT: 0, Role.TIME: 2}
_SAFE_SQUARES = (1e-20, 1e20)  # the mean square that float32 can work with


@dataclass(frozen=True)
class CPInput:
    """Preprocessed data and its design, with labels and as arrays."""

    prepared: Prepared
    design: Design
    grid: Grid
    problem: Problem

    @property
    def mode_names(self) -> list[str]:
        """The genes, then the modes of the design."""
        return [GENES, *self.grid.names]

    @property
    def groups(self) -> str | None:
        """The column that sorts samples into species, or into the groups of ``within``."""
        within = self.prepared.record["within"]
        return within["name"] if within else self.design.first(Role.SPECIES)

    def check_rank(self, rank: object) -> int:
        """Refuse a rank that the samples or the genes cannot support."""
        value = whole_number(rank, "rank")
        samples, genes = self.problem.values.shape
        filled = len(cell_sizes(self.problem.codes))
        if value > min(filled, genes):
            combinations = "" if filled == samples else f" in {filled:,} cells of the design"
            raise InputError(
                f"A rank of {value:,} is more than {genes:,} genes and {samples:,} samples"
                f"{combinations} can support. Choose {min(filled, genes):,} or less."
            )
        return value

    def rules(self, sparsity: object, nonnegative: str | Iterable[str] | None) -> Rules:
        """Read the options that give each mode its penalty and its sign."""
        names = self.mode_names
        given = dict(sparsity) if isinstance(sparsity, Mapping) else {GENES: sparsity}
        if nonnegative is None:
            nonnegative = self.grid.names
        if not isinstance(nonnegative, Iterable):
            raise InputError(
                f"{Option('nonnegative')} must name modes among {name_some(names, 20)}."
            )
        fixed = [nonnegative] if isinstance(nonnegative, str) else list(nonnegative)
        for option, named in (("sparsity", given), ("nonnegative", fixed)):
            unknown = [name for name in named if name not in names]
            if unknown:
                raise InputError(
                    f"{Option(option)} names {name_some(unknown)}; the modes are "
                    f"{name_some(names, 20)}."
                )
        penalties = [check_penalty(given.get(name, 0.0)) for name in names]
        return Rules(np.array(penalties), np.array([name in fixed for name in names]))

    def halves(self, count: int, stratify: str | None, seed: list[int]) -> Halves:
        """Random splits, even in ``stratify``, or else in the groups where they allow it."""
        samples = self.prepared.samples
        if len(samples) < FEWEST_TO_SPLIT:
            raise InputError(
                f"{len(samples)} samples are too few to split in halves. Give {Option('rank')}, "
                f"{Option('sparsity')} and {Setting('resamples', 0)} to fit without "
                "cross-validation."
            )
        strata = np.zeros(len(samples), np.int64)
        # Times are split last: halves that share none could not predict each other's course.
        order = np.argsort(
            [_SPLIT_ORDER.get(self.design.role(name), 1) for name in self.grid.names], kind="stable"
        )
        mode, column = split_mode(self.problem.codes[order]), stratify or self.groups
        mode = None if mode is None else int(order[mode])
        if column is not None:
            _, codes = level_codes(sample_column(samples, column, "stratify"))
            if (
                mode is None
                or pd.Series(codes).groupby(self.problem.codes[mode]).nunique().max() == 1
            ):
                strata = codes
            elif stratify:
                raise InputError(
                    f"{Option('stratify')} must be constant within each {self.grid.names[mode]}, "
                    f"whose levels are what is split; {stratify!r} is not."
                )
        return Halves.of_design(self.problem.codes, mode, strata, count, seed)


def check_penalty(value: object) -> float:
    """Refuse anything but a finite number of 0 or more."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"A sparsity must be a number of 0 or more, not {value!r}.")
    return float(value)


def read_tensor(
    data: Any,
    modes: Sequence[str] | None,
    *,
    layer: str | None,
    mask_var: Any,
    preprocess: object,
    n_jobs: int | None,
) -> CPInput:
    """Check and preprocess the input."""
    expression, names = as_tensor_input(data, modes, layer=layer, mask_var=mask_var)
    if not expression.values.in_memory:
        raise InputError(
            f"Sparse CP needs its data in memory. {LOAD_INTO_MEMORY}, or, for single "
            f"cells, sum them with {Function('pseudobulk')} first."
        )
    expression, design, preprocess = with_baselines(expression, names, preprocess)
    expression, design = crossed(expression, design)
    prepared = prepare(expression, preprocess, scale="genes", allow_missing=True)
    samples, genes = prepared.matrix.shape
    require_memory(
        4.0 * samples * genes * (2 + 3 * thread_count(n_jobs)),
        f"Sparse CP of {genes:,} genes and {samples:,} samples",
        f"Sum single cells with {Function('pseudobulk')}, keep fewer genes with "
        f"{Option('top_genes')}, or lower {Option('n_jobs')}.",
    )
    grid = Grid.of(prepared.samples, names)
    offsets = removed_offsets(prepared.samples, prepared.record)
    with np.errstate(over="ignore"):
        problem = Problem.of(prepared.matrix.to_dense(np.float32), grid.codes, grid.shape, offsets)
        if not _SAFE_SQUARES[0] < problem.squares / problem.values.size < _SAFE_SQUARES[1]:
            raise InputError(
                "The values are too large or too small to fit as they are (beyond 1e10 or 1e-10). "
                f"Rescale them, or let {Option('preprocess')} do so."
            )
    return CPInput(prepared, design, grid, problem)


@contextmanager
def open_workers(n_jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Threads, joblib's active Dask backend, or the Dask scheduler at an address.

    BLAS has one thread throughout, so that no result depends on the number of cores.
    """
    with blas_threads(1), _client(scheduler) as client, Workers(n_jobs, client) as workers:
        yield workers


@contextmanager
def _client(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            f"{Option('scheduler')} needs Dask: install factorome's `dask` extra."
        ) from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client
