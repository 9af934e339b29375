"""A training run: the folder that `train` writes and `export` reads."""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from upstander.model.bundle import Description
from upstander.model.text.settings import Lexicon
from upstander_training.trained_model import KERAS_FILE, SKLEARN_FILE, TrainedModel

RUN_FILE = "run.json"


class Run(Struct, frozen=True):
    description: Description
    lexicon: Lexicon
    has_partner: bool = False
    """Whether the folder holds a second run, which this one is blended with."""
    prefilter_weights: bytes = field(default=b"", name="screen")

    def write(self, folder: Path, model: TrainedModel) -> None:
        """Replaces any run in the folder. run.json is written last, so it marks a finished run."""
        self.clear(folder)
        model.save(folder)
        (folder / RUN_FILE).write_bytes(msgspec.json.encode(self))

    @staticmethod
    def clear(folder: Path) -> None:
        for name in (RUN_FILE, KERAS_FILE, SKLEARN_FILE):
            (folder / name).unlink(missing_ok=True)
