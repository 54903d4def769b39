"""One linear model of all the factors, and the choice of error for each of its terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from factorome.analysis.association.units import holds_many
from factorome.analysis.association.variables import Term, UntestableError, Variable, joint_codes
from factorome.model.mentions import Option
from factorome.numerics.stats.anova import FTest, LeastSquares
from factorome.numerics.stats.by_units import BetweenUnits, WithinUnits
from factorome.numerics.stats.mixed import MixedModel

SAMPLES = "samples"
_FEW_UNITS = 10
_MOST_MIXED_COEFFICIENTS = 500  # the mixed model holds their covariance for every factor


@dataclass(frozen=True)
class Outcome:
    """A term's test, the values that it was made on, and each factor's largest difference."""

    test: FTest
    n: int
    level: str
    contrast: np.ndarray
    estimate: np.ndarray


class Model:
    """``terms`` and ``held`` terms, on samples that have a value for all of them.

    With a ``unit`` it is a mixed model. Where that model's assumptions fail, or ``mixed`` is off, a
    term is tested on what each unit says of it. ``times`` puts a unit's samples in order.
    """

    def __init__(
        self,
        scores: np.ndarray,
        terms: Sequence[Term],
        held: Sequence[Term] = (),
        unit: Variable | None = None,
        *,
        times: np.ndarray | None = None,
        mixed: bool = True,
    ) -> None:
        self.scores, self.terms, self.held, self.unit = scores, terms, held, unit
        self._times, self._mixed = times, mixed
        everything = [*terms, *held]
        blocks = [term.columns([other.names for other in everything]) for term in everything]
        edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
        self.places = {t: np.arange(*edges[k : k + 2]) for k, t in enumerate(everything)}
        self._overall = LeastSquares(sparse.hstack(blocks, format="csr"), scores)

    def test(self, term: Term) -> Outcome:
        """Test a term after all those that do not contain it (type II)."""
        columns, after = self.places[term], self._after(term)
        tested, fit = self._overall.added_by(columns, after), self._overall
        n, level = len(self.scores), SAMPLES
        if self.unit is None or term.names == {self.unit.name} or not tested.size:
            test = fit.test(tested)
        elif (inside := self._within.added_by(columns, after)).size:
            test, level = self._test_within(tested, inside), f"within {self.unit.name}"
            fit = self._within
        else:
            test, n, level = self._test_between(term, tested), self.unit.n_levels, self.unit.name
        if test is None:
            raise UntestableError(
                f"{term.name!r} cannot be tested on these {n:,} values ({level}): it is constant, "
                f"has a level of its own for each of them, or is fixed by {Option('adjust')} or "
                "another term. Choose a covariate whose values have independent replicates."
            )
        return Outcome(test, n, level, *self._largest_difference(term, test, fit))

    def contrast(self, weights: np.ndarray, rows: np.ndarray) -> FTest | None:
        """Test ``weights @ coefficients``, a difference among ``rows``. None if it is undetermined.

        The ``variance`` is that of the difference.
        """
        tested = self._overall.contrast(weights)
        if tested is None:
            return None
        pooled = self._overall if self.unit is None else self._pooled
        test = _in_units_of(weights, tested, pooled.test(tested) if pooled else None)
        if self.unit is None:
            return test
        if (inside := self._within.contrast(weights)) is not None:
            own = _in_units_of(weights, inside, self._by_units.test(inside))
            return self._choose(test, own)
        own = self._contrast_between(weights, rows)
        if test is None or own is None:
            return own
        # With several groups of rows, the pooled error is also one within units.
        doubted = self._departs if not rows.all() else np.zeros(self.scores.shape[1], bool)
        return test.unless(doubted | self._overconfident(test, own), own)

    def _after(self, term: Term) -> np.ndarray:
        others = [
            places
            for other, places in self.places.items()
            if other is not term and not term.names < other.names
        ]
        return np.concatenate([np.zeros(0, int), *others])

    def _test_within(self, tested: np.ndarray, inside: np.ndarray) -> FTest | None:
        plain = self._within.test(inside)
        pooled = None if self._departs.all() or not self._pooled else self._pooled.test(tested)
        test = self._choose(pooled, self._by_units.test(inside))
        return test and plain and replace(test, r2=plain.r2)

    def _choose(self, pooled: FTest | None, own: FTest | None) -> FTest | None:
        if pooled is None or own is None:
            return own or (None if self._departs.any() else pooled)
        return pooled.unless(self._departs, own)

    def _test_between(self, term: Term, tested: np.ndarray) -> FTest | None:
        after = self._after(term)
        own = BetweenUnits(self._within, self.scores, after).test(self.places[term], after)
        if own is None:
            raise self._unreplicated(term)
        pooled = self._pooled.test(tested) if self._pooled else None
        if pooled is None:
            return own
        return replace(pooled.unless(self._overconfident(pooled, own), own), r2=own.r2)

    def _contrast_between(self, weights: np.ndarray, rows: np.ndarray) -> FTest | None:
        assert self.unit is not None
        design, scores = self._overall.design[rows], self.scores[rows]
        within = LeastSquares(design, scores, self.unit.take(rows).codes)
        found = BetweenUnits(within, scores, np.arange(len(weights))).contrast(weights)
        return found and replace(found[0], variance=found[0].variance * found[1] ** 2)

    def _overconfident(self, pooled: FTest, own: FTest) -> np.ndarray:
        """A mixed model that sees no variance between units takes every sample for a replicate.

        A few units often look alike by chance, and then its smallest P-values are far too small.
        """
        assert self.unit is not None
        singular = self._pooled.singular if isinstance(self._pooled, MixedModel) else True
        return singular & (self.unit.n_levels < _FEW_UNITS) & (own.pvalue > pooled.pvalue)

    def _unreplicated(self, term: Term) -> UntestableError:
        assert self.unit is not None
        name, count = self.unit.name, self.unit.n_levels
        return UntestableError(
            f"{term.name!r} cannot be told from chance differences between the {count} levels of "
            f"{name!r}: each group has only one, or the other terms use up the rest. The samples "
            f"of one {name!r} are not independent replicates, so a test needs more levels of it. "
            f"If the replicates are something else, name them in {Option('unit')}."
        )

    @cached_property
    def _within(self) -> LeastSquares:
        assert self.unit is not None
        return LeastSquares(self._overall.design, self.scores, self.unit.codes)

    @cached_property
    def _by_units(self) -> WithinUnits:
        return WithinUnits(self._within)

    @cached_property
    def _pooled(self) -> MixedModel | LeastSquares | None:
        """The model in which all samples share one residual variance, if it can be fitted."""
        assert self.unit is not None
        if not self._mixed or self._within.df_error < 1:
            return None
        if self._overall.df_error == self._within.df_error:  # the units are among the fixed terms
            return self._overall
        if self._overall.basis.shape[1] > _MOST_MIXED_COEFFICIENTS:
            return None
        return MixedModel(self._overall, self.unit.codes)

    @cached_property
    def _departs(self) -> np.ndarray:
        """The factors for which one residual variance within units is not to be trusted."""
        assert self.unit is not None
        count, unit = self.scores.shape[1], self.unit
        hypotheses = [self._within.added_by(self.places[t], self._after(t)) for t in self.terms]
        hypotheses = [tested for tested in hypotheses if tested.size]
        if not hypotheses or self._within.df_error < 1:
            return np.zeros(count, bool)
        # Samples that share a unit and all their covariates are not replicates of its response.
        # With few units, no check could show that it is safe to count them as such.
        variables = [variable for term in self.terms for variable in term.variables]
        repeated = np.median(np.bincount(joint_codes([unit, *variables]))) > 1
        if holds_many(unit.codes) or (repeated and unit.n_levels < _FEW_UNITS):
            return np.ones(count, bool)
        return self._by_units.departs(hypotheses, self._times)

    def _largest_difference(
        self, term: Term, test: FTest, fit: LeastSquares
    ) -> tuple[np.ndarray, np.ndarray]:
        names, weights = term.differences()
        columns = self.places[term]
        undetermined = weights @ fit.null_space(np.r_[self._after(term), columns])[columns]
        known = np.abs(undetermined).sum(axis=1) <= 1e-6 * np.abs(weights).sum(axis=1)
        if not known.any():
            return np.full(len(test.r2), ""), np.full(len(test.r2), np.nan)
        differences = weights[known] @ test.coefficients[columns]
        largest = np.abs(differences).argmax(axis=0)
        return np.array(names)[known][largest], differences[largest, np.arange(len(largest))]


def _in_units_of(weights: np.ndarray, tested: np.ndarray, test: FTest | None) -> FTest | None:
    return test and replace(test, variance=test.variance * (weights @ tested).item() ** 2)
