"""A training run's folder: what `train` writes and `export` reads."""

from pathlib import Path
from typing import Self

import keras
import msgspec
from msgspec import Struct

from upstander.errors import UpstanderError
from upstander.model.bundle import Description

NETWORK = "model.keras"
_RUN = "run.json"


class Run(Struct, frozen=True):
    description: Description
    vocabulary: list[str]
    stop_words: list[str]

    @classmethod
    def read(cls, folder: Path) -> tuple[Self, keras.Model]:
        try:
            run = msgspec.json.decode((folder / _RUN).read_bytes(), type=cls)
            return run, keras.saving.load_model(folder / NETWORK, compile=False)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise UpstanderError(
                f"{folder} is not a finished run of `upstander train`: {error}"
            ) from error

    def write(self, folder: Path, network: keras.Model) -> None:
        network.save(folder / NETWORK)
        (folder / _RUN).write_bytes(msgspec.json.encode(self))
