"""The interface of a trained model, whether it is from Keras or from scikit-learn."""

from pathlib import Path
from typing import Protocol

from upstander.model.batching import Ids
from upstander.model.prediction import Outputs

KERAS_FILE, SKLEARN_FILE = "model.keras", "model.joblib"


class TrainedModel(Protocol):
    def run(self, ids: Ids) -> Outputs: ...

    def save(self, folder: Path) -> None: ...
