"""Turn a problem and a study's options into one `Source` for each training size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar import limits
from biasvar.arrays import Array, packed
from biasvar.engine.points import Points, block_numbers, shuffled_blocks
from biasvar.engine.sources import Resampled, Simulated, Source, Stream, address, checked
from biasvar.errors import InputError, suggest
from biasvar.learners.prediction import as_truth
from biasvar.losses import Loss, named_loss
from biasvar.problems.dataset import Dataset
from biasvar.problems.sampler import Sampler, as_sampler


@dataclass(frozen=True)
class Design:
    """The options of `simulate` that decide which data are drawn."""

    n_train: tuple[int, ...]
    seed: int
    loss: str | None
    x_test: Any
    n_test: int
    design: Any

    def sources(self, problem: Any) -> tuple[Loss, list[Source]]:
        """Return the study's loss, and its sources."""
        if self.loss is not None:
            named_loss(self.loss)
        if isinstance(self.design, str) and self.design not in ("random", "fixed"):
            hint = suggest(self.design, ["random", "fixed"])
            raise InputError(f"there is no design {self.design!r}. {hint}", "design")
        if isinstance(problem, Dataset):
            return self._resampled(problem)
        return self._simulated(as_sampler(problem))

    @property
    def is_random(self) -> bool:
        """Whether every trial has its own training inputs."""
        return isinstance(self.design, str) and self.design == "random"

    def _chosen_loss(self, suitable: tuple[str, ...]) -> Loss:
        if self.loss is not None and self.loss not in suitable:
            choices = " or ".join(map(repr, suitable))
            raise InputError(f"{self.loss!r} does not suit this problem; use {choices}.", "loss")
        return named_loss(self.loss or suitable[0])

    def _simulated(self, problem: Sampler) -> tuple[Loss, list[Source]]:
        loss = self._chosen_loss(problem.losses)
        dim = np.asarray(problem.draw_inputs(2, np.random.default_rng(0))).size // 2
        limits.require_at_most(dim, limits.DIMENSIONS, "inputs", "problem")
        limits.require_memory(40 * dim * self.n_test, "the test points", "n_test")
        limits.require_memory(40 * dim * max(self.n_train), "one training set", "n_train")
        at_design = isinstance(self.x_test, str) and self.x_test == "train"
        if at_design and self.is_random:
            raise InputError('"train" needs fixed training inputs: add design="fixed".', "x_test")
        points = None if at_design else self._points(problem.test_sampler, dim, loss)
        classes = None if problem.classes is None else tuple(problem.classes)
        sources: list[Source] = []
        for n in self.n_train:
            design = self._training_inputs(problem, n, dim)
            if points is None or at_design:
                assert design is not None
                points = _truth_at(design, problem, loss, None)
            sources.append(
                Simulated(n, self.seed, points, classes, problem.schema, problem, design)
            )
        return loss, sources

    def _points(self, sampler: Sampler, dim: int, loss: Loss) -> Points:
        if self.x_test is not None:
            X = input_rows(self.x_test, dim, "x_test")
            limits.require_at_most(len(X), limits.TEST_POINTS, "test points", "x_test")
            return _truth_at(X, sampler, loss, None)
        rng = np.random.default_rng(address(self.seed, Stream.TEST_POINTS))
        blocks = block_numbers(self.n_test)
        sizes = np.bincount(blocks).tolist()
        X = np.concatenate(
            [checked(sampler.spread_inputs(n, rng), (n, dim), "inputs") for n in sizes]
        )
        return _truth_at(X, sampler, loss, blocks)

    def _training_inputs(self, problem: Sampler, n: int, dim: int) -> Array | None:
        if self.is_random:
            return None
        if isinstance(self.design, str):
            rng = np.random.default_rng(address(self.seed, Stream.DESIGN, n))
            return checked(problem.draw_inputs(n, rng), (n, dim), "inputs")
        X = input_rows(self.design, dim, "design")
        if len(X) != n:
            raise InputError(f"has {len(X)} rows, and n_train is {n}; they must agree.", "design")
        return X

    def _resampled(self, dataset: Dataset) -> tuple[Loss, list[Source]]:
        if self.x_test is not None:
            raise InputError(
                "a Dataset has its own test rows: give it X_test and y_test.", "x_test"
            )
        if not self.is_random:
            raise InputError("a Dataset's labels cannot be redrawn at fixed inputs.", "design")
        split = dataset.split(self.loss)
        loss = self._chosen_loss(split.losses)
        disjoint = dataset.resampling == "disjoint"
        if disjoint:
            self._require_disjoint_sets(len(split.y), loss)
        limits.require_at_most(len(split.y_test), limits.TEST_POINTS, "test rows", "problem")
        truth = as_truth(split.y_test, None if split.classes is None else len(split.classes))
        points = Points(packed(split.X_test), packed(truth), None, shuffled_blocks(truth.shape[1]))
        return loss, [
            Resampled(n, self.seed, points, split.classes, split.schema, split.X, split.y, disjoint)
            for n in self.n_train
        ]

    def _require_disjoint_sets(self, pool: int, loss: Loss) -> None:
        if max(self.n_train) > pool // 2:
            raise InputError(
                f"the largest size that these data allow is {pool // 2}, not {max(self.n_train)}. "
                f"Variance is measured between training sets that share no rows, and the pool has "
                f"{pool} rows once the test rows are set aside; sets that overlap would make the "
                "learner look steadier than it is.",
                "n_train",
            )
        if not (loss.quadratic or loss.bounded):
            raise InputError(
                f"pairs of disjoint training sets give no unbiased split of {loss.name} loss. Use "
                "brier or squared loss, or a ReferenceProblem.",
                "loss",
            )


def input_rows(given: Any, dim: int | None, key: str) -> Array:
    """Return the user's inputs as a new (n, dim) array; a flat list is n values of one input."""
    names = [f"x{j + 1}" for j in range(dim or 0)]
    if names and set(getattr(given, "columns", ())) == set(names):
        given = given[names]
    try:
        X = np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError("should be rows of numbers, all of one length.", key) from None
    X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or not len(X) or dim not in (None, X.shape[1]):
        raise InputError(f"should have shape (n, {dim or 'd'}), not {np.shape(given)}.", key)
    if not np.isfinite(X).all():
        raise InputError("holds a value that is not finite.", key)
    return X


def _truth_at(X: Array, sampler: Sampler, loss: Loss, blocks: Array | None) -> Points:
    n = len(X)
    if sampler.classes is None:
        truth = checked(sampler.truth(X.copy()), (n,), "true values")[None]
        variance = checked(sampler.noise_variance(X.copy()), (n,), "noise variances")
        if variance.min() < 0:
            raise InputError("its noise variance is negative.", "problem")
    else:
        truth = checked(sampler.truth(X.copy()), (n, len(sampler.classes)), "probabilities").T
        variance = np.zeros(n)
        if truth.min() < 0 or abs(truth.sum(axis=0) - 1).max() > 1e-6:
            raise InputError("its class probabilities must be at least 0 and sum to 1.", "problem")
    return Points(X, packed(truth), loss.noise(truth, variance), blocks)
