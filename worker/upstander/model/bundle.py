"""The bundle: a folder that is the only contract between training and serving."""

import hashlib
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from upstander.errors import UpstanderError
from upstander.model.words import WordSettings

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"

MANIFEST = "manifest.json"
CARD = "CARD.md"
_NETWORK = "model.onnx"
_VOCABULARY = "vocabulary.txt"
_STOP_WORDS = "stop_words.txt"
_REFERENCES = "references.json"


class Thresholds(Struct, frozen=True):
    """The lowest scores that earn each action."""

    review: float
    flag: float


class Description(Struct, frozen=True):
    """What a network's inputs and outputs mean, and where it came from."""

    labels: tuple[str, ...]
    abusive_labels: tuple[str, ...]
    thresholds: Thresholds
    text: WordSettings
    provenance: dict[str, Any]

    def __post_init__(self) -> None:
        if not self.abusive_labels or not set(self.abusive_labels) <= set(self.labels):
            raise ValueError("abusive_labels must name one or more of the labels")


class Reference(Struct, frozen=True):
    """A text and the probabilities that the original network gave it."""

    text: str
    probabilities: list[float]


class _Versioned(Struct, frozen=True):
    format: int


class _Manifest(_Versioned, frozen=True):
    name: str
    model: Description
    checksums: dict[str, str]


class Bundle(Struct, frozen=True):
    name: str
    description: Description
    network: bytes
    vocabulary: list[str]
    stop_words: list[str]
    references: list[Reference]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Reads a bundle, or says which file is missing or damaged."""
        try:
            manifest = _read_manifest(folder)
            files = {
                name: _read_checked(folder / name, manifest.checksums.get(name))
                for name in (_NETWORK, _VOCABULARY, _STOP_WORDS, _REFERENCES)
            }
            return cls(
                manifest.name,
                manifest.model,
                files[_NETWORK],
                files[_VOCABULARY].decode().splitlines(),
                files[_STOP_WORDS].decode().splitlines(),
                msgspec.json.decode(files[_REFERENCES], type=list[Reference]),
            )
        except OSError as error:
            raise UpstanderError(
                f"{folder} is not a bundle ({error.filename}: {error.strerror}); "
                "`upstander export` makes one"
            ) from error
        except msgspec.DecodeError as error:
            raise UpstanderError(f"the bundle {folder} is damaged: {error}") from error

    def write(self, folder: Path) -> None:
        for name, content in self._files().items():
            (folder / name).write_bytes(content)

    def identity(self) -> str:
        """The name and a digest of all that decides a verdict, as events carry them."""
        return f"{self.name}@{_checksum(self._files()[MANIFEST])[:7]}"

    def _files(self) -> dict[str, bytes]:
        files = {
            _NETWORK: self.network,
            _VOCABULARY: "".join(f"{token}\n" for token in self.vocabulary).encode(),
            _STOP_WORDS: "".join(f"{word}\n" for word in self.stop_words).encode(),
            _REFERENCES: _pretty(self.references),
        }
        checksums = {name: _checksum(content) for name, content in files.items()}
        return files | {
            MANIFEST: _pretty(_Manifest(FORMAT, self.name, self.description, checksums))
        }


def _read_manifest(folder: Path) -> _Manifest:
    content = (folder / MANIFEST).read_bytes()
    version = msgspec.json.decode(content, type=_Versioned).format
    if version != FORMAT:
        raise UpstanderError(
            f"the bundle {folder} has format {version}, and this release reads format {FORMAT}: "
            "upgrade Upstander"
        )
    return msgspec.json.decode(content, type=_Manifest)


def _read_checked(path: Path, checksum: str | None) -> bytes:
    content = path.read_bytes()
    if _checksum(content) != checksum:
        raise UpstanderError(f"{path} does not match its checksum: copy or export the bundle again")
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
