"""Fits a classical recipe."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.frozen import FrozenEstimator

from upstander.errors import UpstanderError
from upstander.model.text.settings import RESERVED
from upstander.model.text.tokens import CHARACTER_MARK
from upstander_training.classical.model import TfidfModel, count_ids
from upstander_training.data.balance import example_weights, resample
from upstander_training.data.examples import Example
from upstander_training.job import Job
from upstander_training.recipes.schema import Classical, Estimator

_ESTIMATORS: dict[Estimator, Any] = {
    "naive_bayes": naive_bayes.MultinomialNB,
    "logistic_regression": functools.partial(linear_model.LogisticRegression, solver="newton-cg"),
    "sgd": functools.partial(linear_model.SGDClassifier, loss="log_loss"),
    "svc": svm.SVC,
    "linear_svm": svm.LinearSVC,
    "decision_tree": tree.DecisionTreeClassifier,
    "random_forest": ensemble.RandomForestClassifier,
    "gradient_boosting": ensemble.GradientBoostingClassifier,
}


def fit_estimator(recipe: Classical, job: Job) -> TfidfModel:
    job.say(f"Fitting {recipe.estimator} to {len(job.lexicon.vocabulary):,} n-grams")
    model = _fit(recipe, job, job.training)
    if hasattr(model.estimator, "predict_proba"):
        return model
    if recipe.refit:
        raise UpstanderError(
            f"{recipe.estimator} needs the validation texts to calibrate on: --set refit=false"
        )
    return _calibrate(model, job)


def refit(recipe: Classical, job: Job) -> TfidfModel:
    """Fits again on the training and validation texts, once the thresholds have been set."""
    job.say("Fitting again, with the validation texts")
    return _fit(recipe, job, [*job.training, *job.validation])


def _fit(recipe: Classical, job: Job, examples: Sequence[Example]) -> TfidfModel:
    sequences, targets = job.encode(examples)
    counts = count_ids(sequences, len(job.lexicon.vocabulary))
    weighting = _weighting(counts, job.lexicon.vocabulary, recipe.word_weight)
    features, targets = resample(weighting.transform(counts), targets, recipe.resampling, job.seed)
    estimator = _ESTIMATORS[recipe.estimator]()
    seeded = {"random_state": job.seed} if "random_state" in estimator.get_params() else {}
    try:
        estimator.set_params(**seeded | recipe.options)
        estimator.fit(
            features, targets, sample_weight=example_weights(targets, recipe.class_balance)
        )
    except ValueError as error:
        raise UpstanderError(f"scikit-learn cannot fit {recipe.estimator}: {error}") from error
    return TfidfModel(weighting, estimator)


def _weighting(
    counts: sparse.csr_matrix, vocabulary: Sequence[str], word_weight: float
) -> TfidfTransformer:
    """Fits the TF-IDF weights. Padding and unknown n-grams get a weight of 0."""
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    scale = np.array([1 if token[0] == CHARACTER_MARK else word_weight for token in vocabulary])
    scale[: len(RESERVED)] = 0
    weighting.idf_ = weighting.idf_ * scale
    return weighting


def _calibrate(model: TfidfModel, job: Job) -> TfidfModel:
    """Turns an SVM's margins into probabilities, by a sigmoid fitted to the validation texts."""
    sequences, targets = job.encode(job.validation)
    features = model.weighting.transform(count_ids(sequences, len(job.lexicon.vocabulary)))
    rows = np.arange(len(targets))  # One fold: a frozen estimator is never fitted.
    calibrated = CalibratedClassifierCV(FrozenEstimator(model.estimator), cv=[(rows, rows)])
    calibrated.fit(features, targets)
    calibrated.calibrated_classifiers_[0].estimator = model.estimator  # Unwrapped, for skl2onnx.
    return model._replace(estimator=calibrated)
