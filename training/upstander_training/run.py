"""A training run's folder: what `train` writes and `export` reads."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Self

import msgspec
from msgspec import Struct, field

from upstander.errors import UpstanderError
from upstander.model.bundle import Description
from upstander.model.text.settings import Lexicon
from upstander_training.originals import KERAS_FILE, SKLEARN_FILE, Original, load_original

_RUN = "run.json"


class Run(Struct, frozen=True):
    description: Description
    lexicon: Lexicon
    has_partner: bool = False
    """Whether the folder holds a second run, which this one is blended with."""
    prefilter_weights: bytes = field(default=b"", name="screen")

    @classmethod
    def read(cls, folder: Path) -> tuple[Self, Original]:
        try:
            run = msgspec.json.decode((folder / _RUN).read_bytes(), type=cls)
            return run, load_original(folder)
        except (OSError, EOFError, ValueError, UnpicklingError, msgspec.DecodeError) as error:
            raise UpstanderError(
                f"{folder} is not a finished run of `upstander train`: {error}"
            ) from error

    def write(self, folder: Path, original: Original) -> None:
        """Replaces any run that is in the folder. One cut short is not taken for finished."""
        self.clear(folder)
        original.save(folder)
        (folder / _RUN).write_bytes(msgspec.json.encode(self))

    @staticmethod
    def clear(folder: Path) -> None:
        for name in (_RUN, KERAS_FILE, SKLEARN_FILE):
            (folder / name).unlink(missing_ok=True)
