"""What users run today. Each peer maps training sets and test points to predictions.

Peers are handed their datasets ready-drawn and compute no statistics, which flatters them.
"""

import numpy as np
from sklearn.base import clone


def loop(*estimators):
    """Return the scikit-learn loop over `estimators`; predictions are (trial, row, point)."""

    def run(X, y, points):
        return np.array(
            [
                [clone(one).fit(X_t, y_t).predict(points) for one in estimators]
                for X_t, y_t in zip(X, y, strict=True)
            ]
        )

    return run


def numpy_line(X, y, points):
    """Fit all the two-point lines at once; take the mean and variance at each test point."""
    x = X[:, :, 0]
    slope = (y[:, 1] - y[:, 0]) / (x[:, 1] - x[:, 0])
    g = slope[:, None] * points[:, 0] + (y[:, 0] - slope * x[:, 0])[:, None]
    g.mean(axis=0), g.var(axis=0)
    return g[:, None]


def numpy_polynomials(X, y, points, highest=12):
    """Fit every degree from one batched QR factorisation."""
    Q, R = np.linalg.qr(np.polynomial.legendre.legvander(X[:, :, 0], highest))
    z, basis = Q.mT @ y[:, :, None], np.polynomial.legendre.legvander(points[:, 0], highest).T
    g = np.empty((len(X), highest + 1, len(points)))
    for p in range(1, highest + 2):
        g[:, p - 1] = np.linalg.solve(R[:, :p, :p], z[:, :p])[:, :, 0] @ basis[:p]
    g.mean(axis=0), g.var(axis=0)
    return g


def numpy_neighbours(X, y, points, most=50):
    """Order the rows once, and average the first k for every k."""
    g = np.empty((len(X), most, len(points)))
    for t in range(len(X)):
        nearest = np.argsort((X[t] ** 2).sum(axis=1) - 2 * points @ X[t].T)[:, :most]
        g[t] = (y[t][nearest].cumsum(axis=1) / np.arange(1, most + 1)).T
    g.mean(axis=0), g.var(axis=0)
    return g


def forests(n_trees, classify):
    """Return full-depth bagged trees by name, from each library that is installed."""
    from sklearn import ensemble

    kind = "Classifier" if classify else "Regressor"
    options = {"n_estimators": n_trees, "max_features": None, "n_jobs": 1}
    found = {"scikit-learn": loop(getattr(ensemble, f"RandomForest{kind}")(**options))}
    try:
        import xgboost
        from sklearnex import ensemble as intelex
    except ImportError:
        print('XGBoost and intelex are left out; install them with pip install ".[benchmark]"')
        return found
    found["intelex"] = loop(getattr(intelex, f"RandomForest{kind}")(**options))
    # XGBoost cannot bootstrap; it takes the share of rows that a bootstrap sample holds.
    boosted = getattr(xgboost, f"XGBRF{kind}")(
        n_estimators=n_trees,
        max_depth=0,
        subsample=0.632,
        colsample_bynode=1,
        min_child_weight=0.1 if classify else 1,
        n_jobs=1,
    )
    return found | {"XGBoost": loop(boosted)}
