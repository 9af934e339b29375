"""Loads a finished run from its folder, with its trained model."""

from pathlib import Path
from pickle import UnpicklingError

import msgspec

from upstander.errors import UpstanderError
from upstander_training.run import RUN_FILE, Run
from upstander_training.trained_model import SKLEARN_FILE, TrainedModel


def load_run(folder: Path) -> tuple[Run, TrainedModel]:
    """Raises UpstanderError if the folder does not hold a finished run."""
    try:
        run = msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=Run)
        return run, _load_model(folder)
    except (OSError, EOFError, ValueError, UnpicklingError, msgspec.DecodeError) as error:
        raise UpstanderError(
            f"{folder} is not a finished run of `upstander train`: {error}"
        ) from error


def _load_model(folder: Path) -> TrainedModel:
    """Imports TensorFlow only if the model is a network."""
    if (folder / SKLEARN_FILE).exists():
        from upstander_training.classical.model import TfidfModel

        return TfidfModel.load(folder)
    from upstander_training.neural.model import KerasModel

    return KerasModel.load(folder)
