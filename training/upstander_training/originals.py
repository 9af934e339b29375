"""A trained model of either library, as a run keeps it."""

from pathlib import Path
from typing import Protocol

from upstander.model.batching import Ids
from upstander.model.prediction import Outputs

KERAS_FILE, SKLEARN_FILE = "model.keras", "model.joblib"


class Original(Protocol):
    def run(self, ids: Ids) -> Outputs: ...

    def save(self, folder: Path) -> None: ...


def load_original(folder: Path) -> Original:
    """Imports TensorFlow only for a network."""
    if (folder / SKLEARN_FILE).exists():
        from upstander_training.classical.model import TfidfModel

        return TfidfModel.load(folder)
    from upstander_training.neural.model import KerasModel

    return KerasModel.load(folder)
