"""Measures a finished bundle for its card, on samples that are not used to train or tune it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from upstander.scoring.moderator import Moderator
from upstander_training.distillation.corpus import load_corpus, remove_placeholders
from upstander_training.distillation.evasions import EVASIONS, evade
from upstander_training.distillation.files import read_json_lines
from upstander_training.distillation.synthetic_data import LANGUAGES
from upstander_training.evaluation.metrics import Array

INDEPENDENT = ("impermium", "conda", "trac", "askfm", "youtoxic")
"""The English sets that resemble no training set. Only these count toward the headline."""
LIKE_TRAINING = ("cad", "hatecheck")
ENGLISH = INDEPENDENT + LIKE_TRAINING
SPANISH = ("offendes_es", "mexa3t_es")
_IDENTITY_TERMS = (
    *("women", "men", "black", "white", "gay", "trans", "muslim", "jewish"),
    *("christian", "immigrants", "disabled"),
)

_PROBES = "yardstick/probes.jsonl"
_FALSE_ALARM_RATE = 0.01
_FEWEST_SHARED_WORDS = 4
_DISGUISED_SHARE = 0.5
_BANDS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 1.01])

_Row = dict[str, Any]


class Measurements:
    def __init__(self, moderator: Moderator, data: Path) -> None:
        self._moderator, self._data = moderator, data
        self._thresholds = moderator.classifier.bundle.description.thresholds
        self._sets = {name: self._read(f"yardstick/{name}.jsonl.gz") for name in ENGLISH + SPANISH}
        self._rows = [row for rows in self._sets.values() for row in rows]

    def independent(self) -> dict[str, _Row]:
        """Returns the figures of each independent set, and last their unweighted mean."""
        by_set = {name: self._quality(self._sets[name]) for name in INDEPENDENT}
        rows = list(by_set.values())
        mean = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
        return by_set | {"mean": mean | {"posts": sum(row["posts"] for row in rows)}}

    def others(self) -> dict[str, _Row]:
        """Returns the figures of the Spanish sets, and of those that resemble training sets."""
        return {
            name: self._quality(self._sets[name]) | {"is_like_training": name in LIKE_TRAINING}
            for name in LIKE_TRAINING + SPANISH
        }

    def everyday(self) -> dict[str, _Row]:
        found = {}
        for language in LANGUAGES:
            texts = _texts(self._read(f"everyday/measure-{language}.jsonl.gz"))
            counts = self._moderator.score_batch(texts).counts()
            found[language] = {"posts": len(texts)} | {k: n / len(texts) for k, n in counts.items()}
        return found

    def probes(self) -> dict[str, list[bool]]:
        """Returns, by kind, whether the model got each probe right. Review counts as flagged."""
        rows, right = self._read(_PROBES), defaultdict(list)
        for row, is_reported in zip(rows, self._reported(_texts(rows)).tolist(), strict=True):
            right[row["kind"]].append(is_reported == (row["expect"] == "flag"))
        return right

    def shared_with_training(self) -> dict[str, int]:
        """Counts the measured texts that also occur in training. Public sets share some."""
        trained_on = {_words(example.text) for example in load_corpus(self._data).training}
        measured = {"samples": self._rows, "probes": self._read(_PROBES)}
        return {
            name: sum(
                len(words) >= _FEWEST_SHARED_WORDS and words in trained_on
                for words in map(_words, _texts(rows))
            )
            for name, rows in measured.items()
        }

    def evasions(self) -> dict[str, float]:
        """Returns the recall under each disguise, as a share of the recall without it."""
        texts, rng = _texts([row for row in self._rows if row["label"]]), Random(0)
        plain = self._reported(texts).mean()
        return {
            each.__name__: self._reported(
                [evade(t, each, _DISGUISED_SHARE, rng) for t in texts]
            ).mean()
            / plain
            for each in EVASIONS
        }

    def identities(self) -> dict[str, _Row]:
        """Returns the false positive rates of the harmless English posts with each term."""
        harmless = _texts([row for name in ENGLISH for row in self._sets[name] if not row["label"]])
        words = [{word.strip('.,!?"') for word in text.lower().split()} for text in harmless]
        scores = self._scores(harmless)
        groups = {term: np.array([term in each for each in words]) for term in _IDENTITY_TERMS}
        return {
            term: {
                "posts": int(rows.sum()),
                "flagged": (scores[rows] >= self._thresholds.flag).mean(),
                "reported": (scores[rows] >= self._thresholds.review).mean(),
            }
            for term, rows in ({"any": np.ones(len(scores), np.bool_)} | groups).items()
            if rows.any()
        }

    def calibration(self) -> list[_Row]:
        scores, truth = self._scores(_texts(self._rows)), _labels(self._rows)
        bands = np.digitize(scores, _BANDS) - 1
        return [
            {
                "from": _BANDS[band],
                "posts": int((bands == band).sum()),
                "mean_score": scores[bands == band].mean(),
                "abusive": truth[bands == band].mean(),
            }
            for band in np.unique(bands)
        ]

    def _quality(self, rows: Sequence[_Row]) -> _Row:
        scores, truth = self._scores(_texts(rows)), _labels(rows)
        figures = {"posts": len(rows), "abusive": truth.mean()}
        figures["auc"], figures["caught"] = ranking_quality(truth, scores)
        if "detoxify" in rows[0]:
            stored = np.array([row["detoxify"] for row in rows])
            figures["detoxify_auc"], figures["detoxify_caught"] = ranking_quality(truth, stored)
        for action in ("flag", "review"):
            is_taken = scores >= getattr(self._thresholds, action)
            figures[f"{action}_abusive"] = is_taken[truth].mean()
            figures[f"{action}_harmless"] = is_taken[~truth].mean()
        return figures

    def _scores(self, texts: Sequence[str]) -> Array:
        return self._moderator.score_batch(texts).scores

    def _reported(self, texts: Sequence[str]) -> Array:
        return self._scores(texts) >= self._thresholds.review

    def _read(self, name: str) -> list[_Row]:
        return list(read_json_lines(self._data / name))


def ranking_quality(truth: Array, scores: Array) -> tuple[float, float]:
    """Returns the ROC AUC, and the best recall with no more than 1% of false alarms."""
    false_alarm_rates, recalls, _ = roc_curve(truth, scores, drop_intermediate=False)
    return roc_auc_score(truth, scores), recalls[false_alarm_rates <= _FALSE_ALARM_RATE].max()


def _texts(rows: Sequence[_Row]) -> list[str]:
    return [row["text"] for row in rows]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", remove_placeholders(text).lower()))


def _labels(rows: Sequence[_Row]) -> Array:
    return np.array([row["label"] for row in rows], np.bool_)
