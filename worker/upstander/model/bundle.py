"""The model bundle: the folder that training writes and serving reads."""

import hashlib
import shutil
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct, field
from numpy.typing import NDArray

from upstander.errors import UpstanderError
from upstander.model.text.settings import Lexicon, TextSettings

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"

MANIFEST = "manifest.json"
CARD = "CARD.md"
PARTNER = "partner"
_PARTNER_MANIFEST = f"{PARTNER}/{MANIFEST}"
_NETWORK = "model.onnx"
_HALF_NETWORK = "model.half.onnx"
_PREFILTER = "screen.npy"
_ALPHABET = "alphabet.json"
_VOCABULARY = "vocabulary.txt"
_STOP_WORDS = "stop_words.txt"
_TOKENIZER = "tokenizer.json"
_REFERENCES = "references.json"
_OPTIONAL_FILES = (_HALF_NETWORK, _PREFILTER, _ALPHABET, _VOCABULARY, _STOP_WORDS, _TOKENIZER)


class Thresholds(Struct, frozen=True):
    """The lowest score for each action."""

    review: Annotated[float, Meta(gt=0, le=1)]
    flag: Annotated[float, Meta(gt=0, le=1)]

    def __post_init__(self) -> None:
        if self.review > self.flag:
            raise ValueError("the threshold for review must not be above that for flag")


class PrefilterSettings(Struct, frozen=True):
    """How the scores of a bundle's prefilter are used."""

    clears_below: float
    """A window that the prefilter scores below this skips the network."""
    share: Annotated[float, Meta(ge=0, le=1)]
    """The prefilter's weight in the score of any other window."""


class Description(Struct, frozen=True, omit_defaults=True):
    """The part of the manifest that says what the network's inputs and outputs mean."""

    labels: tuple[str, ...]
    abusive_labels: tuple[str, ...]
    thresholds: Thresholds
    text: TextSettings
    provenance: dict[str, Any]
    prefilter: PrefilterSettings | None = field(default=None, name="screening")

    def __post_init__(self) -> None:
        if not self.abusive_labels or not set(self.abusive_labels) <= set(self.labels):
            raise ValueError("abusive_labels must name one or more of the labels")

    def mark_abusive(self) -> NDArray[np.bool_]:
        """Returns a mask of the labels that count as abuse."""
        return np.isin(self.labels, self.abusive_labels)


class Reference(Struct, frozen=True):
    """A test text, with the probabilities that the original model gave it at export."""

    text: str
    probabilities: list[float]


class _Versioned(Struct, frozen=True):
    format: int


class _Manifest(_Versioned, frozen=True):
    name: str
    model: Description
    checksums: dict[str, str]


class Bundle(Struct, frozen=True):
    """A bundle's files, in memory."""

    name: str
    description: Description
    network: bytes
    lexicon: Lexicon
    references: list[Reference]
    partner: "Bundle | None" = None
    """A second model with the same labels. The two models' probabilities are averaged."""
    prefilter_weights: bytes = b""
    """The prefilter's weights as a NumPy file, if it has a prefilter."""
    half_network: bytes = b""
    """The network in half precision, for a GPU."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Reads a bundle. Raises UpstanderError, naming the file, if one is missing or damaged."""
        try:
            manifest = _read_manifest(folder)
            files = _read_files(folder, manifest)
            lexicon = Lexicon(
                _from_lines(files[_VOCABULARY]),
                _from_lines(files[_STOP_WORDS]),
                files[_TOKENIZER].decode(),
                msgspec.json.decode(files[_ALPHABET] or b"[]", type=tuple[str, ...]),
            )
            references = msgspec.json.decode(files[_REFERENCES], type=list[Reference])
            partner = cls.read(folder / PARTNER) if _PARTNER_MANIFEST in files else None
            parts = (files[_NETWORK], lexicon, references, partner)
            return cls(
                manifest.name, manifest.model, *parts, files[_PREFILTER], files[_HALF_NETWORK]
            )
        except OSError as error:
            raise UpstanderError(
                f"{folder} is not a bundle ({error.filename}: {error.strerror}); "
                "`upstander export` makes one"
            ) from error
        except msgspec.DecodeError as error:
            raise UpstanderError(f"the bundle {folder} is damaged: {error}") from error

    def write(self, folder: Path) -> None:
        """Writes the bundle, replacing any bundle that is in the folder."""
        for name in _OPTIONAL_FILES:
            (folder / name).unlink(missing_ok=True)
        if (folder / _PARTNER_MANIFEST).exists():
            shutil.rmtree(folder / PARTNER)
        if self.partner:
            (folder / PARTNER).mkdir(exist_ok=True)
            self.partner.write(folder / PARTNER)
        for name, content in self._files().items():
            (folder / name).write_bytes(content)

    def identity(self) -> str:
        """Returns the name and a digest of everything that decides a verdict, as events carry
        them."""
        return f"{self.name}@{_checksum(self._files()[MANIFEST])[:7]}"

    def _files(self) -> dict[str, bytes]:
        contents = {
            _NETWORK: self.network,
            _HALF_NETWORK: self.half_network,
            _PREFILTER: self.prefilter_weights,
            _ALPHABET: _pretty(self.lexicon.alphabet) if self.lexicon.alphabet else b"",
            _VOCABULARY: _to_lines(self.lexicon.vocabulary),
            _STOP_WORDS: _to_lines(self.lexicon.stop_words),
            _TOKENIZER: self.lexicon.tokenizer.encode(),
            _REFERENCES: _pretty(self.references),
            _PARTNER_MANIFEST: self.partner._files()[MANIFEST] if self.partner else b"",
        }
        files = {name: content for name, content in contents.items() if content}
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


def _read_files(folder: Path, manifest: _Manifest) -> dict[str, bytes]:
    """Reads and checks the files. An optional file that the manifest does not list is empty."""
    listed = [name for name in (*_OPTIONAL_FILES, _PARTNER_MANIFEST) if name in manifest.checksums]
    return dict.fromkeys(_OPTIONAL_FILES, b"") | {
        name: _read_checked(folder / name, manifest.checksums.get(name))
        for name in (_NETWORK, *listed, _REFERENCES)
    }


def _read_checked(path: Path, checksum: str | None) -> bytes:
    content = path.read_bytes()
    if _checksum(content) != checksum:
        raise UpstanderError(f"{path} does not match its checksum: copy or export the bundle again")
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _to_lines(tokens: tuple[str, ...]) -> bytes:
    return "\n".join((*tokens, "")).encode()


def _from_lines(content: bytes) -> tuple[str, ...]:
    return tuple(content.decode().split("\n")[:-1])


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
