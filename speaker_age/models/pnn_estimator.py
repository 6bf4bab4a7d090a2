"""The PNN as a scikit-learn classifier. The recipes do not import this, and so start without scikit-learn."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from speaker_age.hints import Array
from speaker_age.models import pnn


class PNNClassifier(ClassifierMixin, BaseEstimator):
    """Equal priors and the kernel exp(-d^2 / std^2). The default suits standardised features; the paper has 25."""

    classes_: Array
    patterns_: pnn.Patterns

    def __init__(self, std: float = 1.0) -> None:
        self.std = std

    def fit(self, X: Any, y: Any) -> Self:
        if not (isinstance(self.std, Real) and 0 < self.std < np.inf):
            raise ValueError(f"std must be a number above zero, not {self.std!r}")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.patterns_ = pnn.arrange(X, y)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return pnn.probabilities(self.patterns_, validate_data(self, X, dtype=np.float64, reset=False), self.std)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
