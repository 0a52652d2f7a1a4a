"""The adapter for any object with `fit` and `predict`."""

import contextlib
import inspect
import numbers
import re
from collections.abc import Generator, Hashable, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import PlainValidator

from biasvar import limits
from biasvar.arrays import Array
from biasvar.errors import InputError, TrialError
from biasvar.learners.base import Learner, Task
from biasvar.learners.batch import Batch
from biasvar.learners.copies import borrowed_generators, is_sklearn, seeded_copy, unfitted
from biasvar.learners.prediction import Prediction
from biasvar.spec import spec

# Their `predict` is the argmax of `predict_proba`, which gives every tie to the first class.
_ARGMAX_CLASSIFIERS = frozenset(
    {
        "AdaBoostClassifier",
        "BaggingClassifier",
        "BernoulliNB",
        "CategoricalNB",
        "DecisionTreeClassifier",
        "ExtraTreeClassifier",
        "ExtraTreesClassifier",
        "GaussianNB",
        "GradientBoostingClassifier",
        "HistGradientBoostingClassifier",
        "KNeighborsClassifier",
        "LogisticRegression",
        "MultinomialNB",
        "RandomForestClassifier",
        "VotingClassifier",
    }
)


@spec
class Foreign(Learner):
    """Any object with `fit` and `predict`, as a learner. `simulate` and ensembles wrap it for you.

    Each trial fits a fresh copy, in which every `random_state`, `seed` and generator is reseeded
    from the trial. The object itself is never changed, and later changes to it have no effect.

    Parameters
    ----------
    estimator : object
        Has ``fit(X, y)`` and ``predict(X)``. For probabilities it also needs ``predict_proba(X)``,
        with columns in the order of its `classes_`, or else of the sorted labels.
    """

    estimator: Any

    holds_gil: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _require_estimator(self.estimator)
        object.__setattr__(self, "estimator", unfitted(self.estimator))
        if is_sklearn(self.estimator):
            require_valid_parameters(self.estimator)

    def __repr__(self) -> str:
        return one_line(self.estimator)

    def validate(self, task: Task) -> None:
        """Raise `InputError` if the estimator cannot do `task`."""
        name = type(self.estimator).__name__
        regression = task.classes is None
        wanted = "regressor" if regression else "classifier"
        if is_sklearn(self.estimator):
            found = self.estimator.__sklearn_tags__().estimator_type or wanted
            if found != wanted:
                found = found.replace("_", " ")
                raise InputError(f"{name} is a {found}, and {task.wrong_kind} Use a {wanted}.")
            if any(isinstance(part, Learner) for part in self.estimator.get_params().values()):
                raise InputError(f"biasvar's learners have no `fit`, so cannot go inside a {name}.")
        needs_probabilities = not regression and task.needs == "probability"
        if needs_probabilities and not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"class probabilities are needed here, and {name} has no `predict_proba`. Wrap it "
                "in scikit-learn's CalibratedClassifierCV, or use votes and the zero_one loss."
            )
        if task.weighted:
            _weight_keyword(self.estimator)

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> list[Prediction]:
        """Fit a fresh copy to each training set."""
        values = np.zeros((batch.n_trials, batch.n_outputs, batch.n_points))
        position = 0
        try:
            with contextlib.closing(self._fill(values, batch)) as trials:  # also on Ctrl-C
                for begun in trials:
                    position = begun
        except Exception as error:
            if batch.trials is None or isinstance(error, InputError):
                raise
            raise TrialError(int(batch.trials[position])) from error
        return [Prediction(values)] * len(path)

    def _fill(self, values: Array, batch: Batch) -> Generator[int, None, None]:
        """Write each trial's predictions into `values`, yielding its position as it begins."""
        labels = None if batch.classes is None else _labels(batch.classes)
        keyword = "" if batch.weights is None else _weight_keyword(self.estimator)
        finite, checked = _surely_finite(self.estimator, batch), False
        # A lone tree spends a third of a small fit on checking inputs, and offers to skip that.
        trusts = {"check_input": False} if finite and _is_plain_tree(self.estimator) else {}
        dtype = np.float32 if trusts else np.float64
        with borrowed_generators(), contextlib.ExitStack() as settings:
            for t in range(batch.n_trials if batch.n_points else 0):
                yield t
                # Indexing by rows copies, so the estimator may write on what it is given.
                rows = np.repeat(
                    np.arange(batch.y.shape[1]), 1 if batch.counts is None else batch.counts[t]
                )
                y = batch.y[t, rows]
                weights = {} if batch.weights is None else {keyword: batch.weights[t, rows]}
                if labels is not None:
                    seen = y[weights[keyword] > 0] if weights else y
                    if seen.min() == seen.max():  # many classifiers refuse a single class
                        values[t, int(seen[0])] = 1.0
                        continue
                    y = labels[y.astype(np.intp)]
                model = seeded_copy(self.estimator, int(batch.seeds[t]))
                X = batch.X[t, rows].astype(dtype, copy=False)
                model.fit(_as_given(X, batch, t), y, **weights, **trusts)
                stacked = np.concatenate([batch.shared, batch.own[t]], dtype=dtype)
                points = _as_given(stacked, batch, t)
                if labels is None:
                    values[t, 0] = _numbers(model.predict(points, **trusts), batch.n_points)
                elif batch.needs == "probability" or _predicts_argmax(model):
                    given = model.predict_proba(points, **trusts)
                    values[t] = _probabilities(given, batch.n_points, model, labels, y)
                else:
                    given = _flat(model.predict(points), batch.n_points)
                    values[t] = _one_hot(given, labels, "predict")
                if not checked and _is_stock(self.estimator):
                    settings.enter_context(_fewer_checks(finite))
                    checked = True


def as_learner(value: Any) -> Learner:
    """Return `value` as a `Learner`: itself, or any object with `fit` and `predict` adapted."""
    return value if isinstance(value, Learner) else Foreign(value)


def _as_member(value: Any) -> Learner:
    member = as_learner(value)
    level, depth = [member], 0
    while level:
        level = list({id(inner): inner for outer in level for inner in outer.members()}.values())
        depth += 1
    limits.require_at_most(depth, limits.NESTING, "levels of nested ensembles")
    return member


#: The type of an ensemble's parameter that holds a learner.
Member = Annotated[Learner, PlainValidator(_as_member)]


def one_line(value: Any) -> str:
    """Return a repr that is whole, on one line, and the same in every process."""
    show: Any = type(value).__repr__
    if show is object.__repr__:
        public = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
        text = f"{type(value).__name__}({', '.join(f'{k}={v!r}' for k, v in public.items())})"
    elif show.__qualname__ == "BaseEstimator.__repr__" and is_sklearn(value):
        text = show(value, N_CHAR_MAX=1_000_000)
    else:
        text = repr(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", re.sub(r"\n\s*", " ", text))


def _require_estimator(value: Any) -> None:
    from biasvar.learners.sweeps import Sweep  # that module imports this one

    if isinstance(value, type):
        raise InputError(f"{value.__name__} is a class; give an instance: {value.__name__}().")
    if isinstance(value, Sweep):
        raise InputError(
            "a sweep cannot be a member of an ensemble. Sweep the ensemble and reach inside it, "
            "as in sweep(Bagging(Tree()), estimator__max_depth=[1, 2])."
        )
    missing = [f"`{name}`" for name in ("fit", "predict") if not callable(getattr(value, name, 0))]
    if missing:
        raise InputError(
            f"a learner needs the methods `fit` and `predict`, and this {type(value).__name__} "
            f"lacks {' and '.join(missing)}."
        )


def _is_stock(value: Any) -> bool:
    """Whether it is one of scikit-learn's own estimators, whose ways are known; not a subclass."""
    return is_sklearn(value) and type(value).__module__.startswith("sklearn.")


def require_valid_parameters(estimator: Any) -> None:
    """Run now the checks that scikit-learn puts off until `fit`."""
    for place, part in {"": estimator, **estimator.get_params()}.items():
        if _is_stock(part) and hasattr(type(part), "_parameter_constraints"):
            try:
                part._validate_params()
            except ValueError as error:
                names = [place, *re.findall(r"^The '(\w+)' parameter", str(error))]
                raise InputError(str(error), "__".join(filter(None, names))) from None


def _weight_keyword(estimator: Any) -> str:
    """Return the argument of `fit` that takes row weights."""
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if is_sklearn(estimator) and hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    # scikit-learn's wrappers hand their keywords on. Other objects might drop them unread.
    if _is_stock(estimator) and any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        inner = getattr(estimator, "estimator", None)
        return "sample_weight" if inner is None else _weight_keyword(inner)
    raise InputError(
        f"rows are weighted here, and {type(estimator).__name__}.fit takes no `sample_weight`. "
        "Boost it with resample=True."
    )


def _surely_finite(estimator: Any, batch: Batch) -> bool:
    """Whether no check of scikit-learn's for NaN or infinity could fail on this batch."""
    if not _is_stock(estimator) or batch.schema is not None:
        return False
    # A step of a composite may make NaN from finite inputs, and trees overflow in float32.
    parts = vars(estimator).values()
    if any(hasattr(part, "fit") or callable(part) or isinstance(part, list) for part in parts):
        return False
    return all(abs(a).max(initial=0) < 1e30 for a in (batch.X, batch.y, batch.shared, batch.own))


def _is_plain_tree(estimator: Any) -> bool:
    is_tree = type(estimator).__module__.startswith("sklearn.tree.")
    return is_tree and estimator.criterion != "poisson"  # that one must check its labels' signs


def _fewer_checks(finite: bool) -> contextlib.AbstractContextManager[None]:
    """Turn off those checks of scikit-learn's that cannot fail once one fit has passed them."""
    import sklearn

    return sklearn.config_context(skip_parameter_validation=True, assume_finite=finite)


def _as_given(X: Array, batch: Batch, t: int) -> Any:
    if batch.schema is None:
        return X
    return batch.schema.decode(X, None if batch.columns is None else batch.columns[t])


def _labels(classes: tuple[Hashable, ...]) -> Array:
    """Return the labels that the estimator sees: the real ones if scikit-learn takes them."""
    text = all(isinstance(c, str) for c in classes)
    whole = all(
        isinstance(c, numbers.Real | np.bool_) and float(c).is_integer() and abs(float(c)) < 2**53
        for c in classes
    )
    return np.array(classes) if text or whole else np.arange(len(classes))


def _predicts_argmax(model: Any) -> bool:
    if not _is_stock(model):
        return False
    if hasattr(model, "steps"):
        return _predicts_argmax(model.steps[-1][1])
    if hasattr(model, "best_estimator_"):
        return _predicts_argmax(model.best_estimator_)
    name = type(model).__name__
    if name == "DummyClassifier":
        return model.strategy == "prior"
    return name in _ARGMAX_CLASSIFIERS and hasattr(model, "predict_proba")


def _flat(given: Any, n: int) -> Array:
    predicted = np.asarray(given)
    if predicted.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"`predict` gave shape {predicted.shape} for {n} points; it should give ({n},)."
        )
    return predicted.reshape(n)


def _numbers(given: Any, n: int) -> Array:
    predicted = _flat(given, n)
    if predicted.dtype.kind not in "biufO":
        raise ValueError(f"`predict` gave {predicted[0].item()!r}, which is not a real number.")
    return predicted


def _one_hot(given: Array, labels: Array, source: str) -> Array:
    """Return whether each of `given` is each class, shape (C, len(given))."""
    matches = labels[:, None] == given
    known = matches.any(axis=0)
    if not known.all():
        raise ValueError(
            f"`{source}` gave {given[~known].tolist()[0]!r}, which is not one of the classes "
            f"{labels.tolist()}. A classification problem needs a classifier."
        )
    return matches


def _probabilities(given: Any, n: int, model: Any, labels: Array, y: Array) -> Array:
    given = np.asarray(given, np.float64)
    order = getattr(model, "classes_", None)
    if order is None:
        order = np.unique(labels if given.shape[-1:] == labels.shape else y)
    if given.shape != (n, len(order)):
        raise ValueError(
            f"`predict_proba` gave shape {given.shape}; it should give ({n}, {len(order)}), "
            "a row for each point and a column for each class."
        )
    scores = np.zeros((len(labels), n))
    scores[_one_hot(np.asarray(order), labels, "classes_").argmax(axis=0)] = given.T
    total = scores.sum(axis=0)
    if not (scores.min() >= 0 and abs(total - 1).max() < 1e-4):  # room for float32; NaN fails
        raise ValueError("`predict_proba` gave a row that is negative, NaN or does not sum to 1.")
    return scores / total
