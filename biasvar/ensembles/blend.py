"""Different learners, fitted on the same data and combined by a fixed rule."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Self

import numpy as np

from biasvar.ensembles.combining import Combiner, Rule, combining_bytes
from biasvar.ensembles.parameters import Members, chosen_rule, needs_of
from biasvar.errors import InputError
from biasvar.learners.base import Learner, Task
from biasvar.learners.batch import Batch
from biasvar.learners.prediction import Prediction
from biasvar.spec import NonNegative, spec


@spec
class Blend(Learner):
    """Learners fitted on the same training set, combined by a fixed rule.

    Parameters
    ----------
    estimators : list of learners
    weights : list of float, optional
        One for each member; only their ratios matter. Equal by default.
    rule : {"mean", "sum", "vote", "product", "min", "max", "median"}, optional
        By default the vote under 0-1 loss, and the mean otherwise. In classification, every
        rule but the vote combines the members' class probabilities.
    """

    estimators: Members
    weights: tuple[NonNegative, ...] | None = None
    rule: Rule | None = None

    def __post_init__(self) -> None:
        if self.weights is None:
            return
        if len(self.weights) != len(self.estimators):
            raise InputError(
                f"give one for each of the {len(self.estimators)} members, "
                f"not {len(self.weights)}.",
                "weights",
            )
        if not any(self.weights):
            raise InputError("at least one should be positive.", "weights")
        if self.rule in ("min", "max") and len(set(self.weights) - {0}) > 1:
            raise InputError(f"the rule {self.rule!r} cannot weigh its members.", "weights")

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> list[Prediction]:
        """Fit each member, and add it to the combination."""
        rule, needs = chosen_rule(self.rule, batch), needs_of(self.rule, batch)
        combiner = Combiner(rule, batch.classes is not None, batch.loss)
        watcher = batch.watch(False)
        weights = np.array(self.weights or [1.0] * len(self.estimators))
        for i, weight in enumerate((weights / weights.max()).tolist()):
            if weight > 0:
                values = self.estimators[i].predict(batch.member(i, needs=needs))
                combiner.add(values, weight)
                watcher.add(values, weight)
        return [Prediction(combiner.result(), watcher.report(rule))] * len(path)

    def member_task(self, task: Task) -> Task:
        """Ask for labels or probabilities, as the rule needs."""
        return replace(task, needs=needs_of(self.rule, task))

    def footprint(self, task: Task) -> int:
        """Add the members that the rule keeps."""
        kept = combining_bytes(self.rule, len(self.estimators), task.n_outputs * task.n_points)
        return super().footprint(task) + kept


@spec
class Vote(Blend):
    """The plurality vote of classifiers: a `Blend` with the rule "vote".

    Parameters
    ----------
    estimators : list of learners
    weights : list of float, optional
        Each member's number of votes; one each by default.
    """

    rule: Rule | None = field(default="vote", init=False)
