"""toxic-bert, the teacher that is used as it was published."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from upstander.errors import UpstanderError
from upstander.model.batching import Floats
from upstander_training import hub
from upstander_training.distillation.corpus import remove_placeholders
from upstander_training.distillation.files import find, read_json_lines
from upstander_training.distillation.teachers.encoder import TextEncoder

LABELS = ("toxic", "insult", "threat", "identity_hate")
_AIMED_SHARE = 0.75  # The rest of the abuse score comes from `toxic`, which swearing raises too.


def stored_scores(data: Path) -> dict[str, float]:
    """Returns the abuse score of each text in the data folder's teacher files."""
    rows = [row for path in find(data, "teacher/*.jsonl.gz") for row in read_json_lines(path)]
    scores = _abuse(np.array([[row[label] for label in LABELS] for row in rows], np.float32))
    texts = (remove_placeholders(row["text"]) for row in rows)
    return dict(zip(texts, scores.tolist(), strict=True))


class ToxicBert:
    def __init__(self, name: str) -> None:
        config = json.loads((hub.locate(name) / "config.json").read_text("utf-8"))
        columns = {label: int(column) for column, label in config.get("id2label", {}).items()}
        if not columns.keys() >= set(LABELS):
            raise UpstanderError(f"`{name}` must be a classifier with labels {', '.join(LABELS)}")
        self._name, self._columns = name, [columns[label] for label in LABELS]
        self._encoder = TextEncoder(name, "first", trained_share=0)

    def scores(self, texts: Sequence[str]) -> Floats:
        """Returns the abuse score of each text."""
        pooled = np.tanh(self._dense("pooler.dense", self._encoder.embed(texts)))
        return _abuse(expit(self._dense("classifier", pooled))[:, self._columns])

    def _dense(self, layer: str, values: Any) -> Any:
        kernel, bias = (hub.read_tensor(self._name, f"{layer}.{p}") for p in ("weight", "bias"))
        return values @ kernel.T + bias


def _abuse(by_label: Floats) -> Floats:
    toxic, aimed = by_label[:, 0], by_label[:, 1:].max(axis=1)
    scores: Floats = _AIMED_SHARE * aimed + (1 - _AIMED_SHARE) * toxic
    return scores
