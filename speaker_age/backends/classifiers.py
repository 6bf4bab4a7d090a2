"""The eight classifiers that Badr and Abdul-Hassan compare with the PNN, from scikit-learn.

All get centred and scaled vectors. Those that hang on one setting have it chosen on whole training speakers.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from speaker_age.backends.base import PROBABILITIES, Backend, Examples, Fit, Outputs, Vectors, joined
from speaker_age.hints import Array
from speaker_age.models.pnn import softmax
from speaker_age.models.projection import Projection, fit_projection
from speaker_age.settings import Settings

MAX_SEARCHED = 3000
SEARCH_FOLDS = 3
MAX_REFITTED = 10_000  # training vectors in a model that is fitted again whenever it is loaded

# Each classifier's setting, and the values to compare. The first wins a tie. Vectors have a length of about 1.
CANDIDATES: dict[str, tuple[str, tuple[float, ...]]] = {
    "adaboost": ("depth", (4,)),  # the usual stumps cannot tell eight classes apart
    "logistic": ("C", (30, 3, 300, 0.3)),
    "bagging": ("trees", (30,)),
    "svm": ("C", (3, 30, 0.3)),
    "knn": ("k", (5, 1, 15, 45)),
    "naive_bayes": ("variance smoothing", (0.01, 0.3)),
    "tree": ("leaf size", (1, 5, 20)),
    "forest": ("trees", (100,)),
}


@dataclass(frozen=True)
class Logistic:
    projection: Projection
    weights: Array  # (dims, classes)
    bias: Array  # (classes,)

    def predict(self, vectors: Vectors) -> Outputs:
        return {PROBABILITIES: softmax(self.projection(joined(vectors)) @ self.weights + self.bias)}


@dataclass(frozen=True)
class NaiveBayes:
    projection: Projection
    means: Array  # (classes, dims)
    variances: Array  # (classes, dims)
    priors: Array  # (classes,)

    def predict(self, vectors: Vectors) -> Outputs:
        inputs = self.projection(joined(vectors)).astype(float)
        costs = inputs**2 @ (1 / self.variances).T - 2 * inputs @ (self.means / self.variances).T
        costs += (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1)
        return {PROBABILITIES: softmax(np.log(self.priors) - costs / 2)}


@dataclass(frozen=True)
class Refitted:
    """scikit-learn keeps models only as pickles, so this keeps what it takes to fit the same one again."""

    projection: Projection
    name: str
    setting: int | float  # scikit-learn tells 5 from 5.0
    seed: int
    vectors: Array  # (n, dims), projected
    labels: Array  # (n,) class numbers

    @cached_property
    def estimator(self) -> Any:
        return _trained(self.name, self.setting, self.seed, self.vectors, self.labels)

    def predict(self, vectors: Vectors) -> Outputs:
        inputs = self.projection(joined(vectors))
        if hasattr(self.estimator, "predict_proba"):
            return {PROBABILITIES: self.estimator.predict_proba(inputs)}
        votes = self.estimator.decision_function(inputs)  # the SVM's: they rank the classes, and are not calibrated
        return {PROBABILITIES: softmax(votes if votes.ndim == 2 else np.column_stack([-votes, votes]))}


def best_setting(
    candidates: Sequence[float],
    classify: Callable[[Array, Array, Array], Sequence[Array]],
    examples: Examples,
    projection: Projection,
    seed: int,
    equal_priors: bool = False,
) -> float:
    """The candidate that classifies held-out training speakers best; the first, where there is no telling.

    `classify` maps training vectors, their labels and further vectors to those vectors' labels under each candidate.
    """
    sample = examples.at_most(MAX_SEARCHED, seed)
    if len(candidates) == 1 or (folds := sample.tuning_folds(seed, SEARCH_FOLDS)) is None:
        return candidates[0]
    vectors, labels = projection(joined(sample.vectors)), class_numbers(sample)
    weights = 1 / np.bincount(labels)[labels] if equal_priors else np.ones(len(labels))
    hits = np.zeros(len(candidates))
    for out in (folds == fold for fold in np.unique(folds)):
        hits += (np.array(classify(vectors[~out], labels[~out], vectors[out])) == labels[out]) @ weights[out]
    return candidates[int(hits.round(9).argmax())]


def class_numbers(examples: Examples) -> Array:
    return np.unique(examples.labels, return_inverse=True)[1]


def fit(name: str, examples: Examples, settings: Settings) -> Fit:
    seed, (setting_name, candidates) = settings.random.seed, CANDIDATES[name]
    projection = fit_projection(joined(examples.vectors), examples.mixed_units)

    def classify(vectors: Array, labels: Array, inputs: Array) -> list[Array]:
        return [_trained(name, candidate, seed, vectors, labels).predict(inputs) for candidate in candidates]

    setting = best_setting(candidates, classify, examples, projection, seed)
    vectors, labels = projection(joined(examples.vectors)), class_numbers(examples)
    notes = f"{setting_name} {setting:g}"
    if name in COMPACT:
        return Fit(COMPACT[name][1](projection, setting, vectors, labels), notes)
    if len(labels) > MAX_REFITTED:
        shuffled = np.random.default_rng(seed).permutation(len(labels))
        rows = np.union1d(shuffled[:MAX_REFITTED], np.unique(labels, return_index=True)[1])  # no class is lost
        vectors, labels, notes = vectors[rows], labels[rows], f"{notes}, on a sample of {len(rows)}"
    return Fit(Refitted(projection, name, setting, seed, vectors, labels), notes)


def _logistic(projection: Projection, setting: float, vectors: Array, labels: Array) -> Logistic:
    weights, bias = np.zeros((vectors.shape[1], labels.max() + 1)), np.zeros(labels.max() + 1)
    if labels.any() and vectors.any():
        fitted = _trained("logistic", setting, 0, vectors, labels)
        # Of two classes, only the second has weights.
        weights[:, -len(fitted.coef_) :], bias[-len(fitted.coef_) :] = fitted.coef_.T, fitted.intercept_
    return Logistic(projection, weights, bias)


def _naive_bayes(projection: Projection, setting: float, vectors: Array, labels: Array) -> NaiveBayes:
    from sklearn.naive_bayes import GaussianNB

    fitted = GaussianNB(var_smoothing=setting).fit(vectors.astype(float), labels)
    return NaiveBayes(projection, fitted.theta_, np.maximum(fitted.var_, 1e-12), fitted.class_prior_)


def _trained(name: str, setting: Any, seed: int, vectors: Array, labels: Array) -> Any:
    from sklearn import dummy, ensemble, linear_model, naive_bayes, neighbors, svm
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.tree import DecisionTreeClassifier

    if np.ptp(labels) == 0 or not np.ptp(vectors, axis=0).any():  # nothing to learn, which most of them refuse
        return dummy.DummyClassifier().fit(vectors, labels)
    makers: dict[str, Callable[[], Any]] = {
        "adaboost": lambda: ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=setting), random_state=seed),
        "logistic": lambda: linear_model.LogisticRegression(alpha=1 / setting, max_iter=300),
        "bagging": lambda: ensemble.BaggingClassifier(n_estimators=setting, random_state=seed),
        "svm": lambda: svm.SVC(C=setting, break_ties=True),
        "knn": lambda: neighbors.KNeighborsClassifier(min(setting, len(labels)), weights="distance"),
        "naive_bayes": lambda: naive_bayes.GaussianNB(var_smoothing=setting),
        "tree": lambda: DecisionTreeClassifier(min_samples_leaf=setting, random_state=seed),
        "forest": lambda: ensemble.RandomForestClassifier(setting, random_state=seed),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the search judges a candidate as far as it got
        warnings.filterwarnings("ignore", "The number of unique classes")  # a tiny set is no regression problem
        return makers[name]().fit(vectors, labels)


COMPACT: dict[str, tuple[type, Callable[[Projection, float, Array, Array], Any]]] = {
    "logistic": (Logistic, _logistic),
    "naive_bayes": (NaiveBayes, _naive_bayes),
}
BASELINES = {
    name: Backend(partial(fit, name), COMPACT[name][0] if name in COMPACT else Refitted, ("random",), classifier=True)
    for name in CANDIDATES
}
