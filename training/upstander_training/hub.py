"""Finds a pretrained encoder's files, in a folder or on Hugging Face."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from upstander import __version__
from upstander.errors import UpstanderError

_TOKENIZER = "tokenizer.json"
_WORD_PIECES, _TOKENIZER_CONFIG = "vocab.txt", "tokenizer_config.json"
_WEIGHTS = "model.safetensors"
_REQUIRED = ("config.json", _WEIGHTS)
_MARKERS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


@functools.cache
def locate(name_or_folder: str) -> Path:
    """Returns a folder with the encoder's files, and downloads them if needed. None is a pickle."""
    given = Path(name_or_folder).expanduser()
    folder = given.resolve() if given.is_dir() else _download(name_or_folder)
    tokenizer = _WORD_PIECES if (folder / _WORD_PIECES).is_file() else _TOKENIZER
    missing = [name for name in (*_REQUIRED, tokenizer) if not (folder / name).is_file()]
    if missing:
        raise UpstanderError(
            f"the encoder `{name_or_folder}` has no {' or '.join(missing)}; "
            "Transformers' `save_pretrained` writes these for a model and its tokenizer"
        )
    return folder


def read_tensor(name_or_folder: str, key: str) -> NDArray[np.float32]:
    """Returns one of the encoder's weights. Its stored name may have a prefix, as in `roberta.`."""
    with safe_open(locate(name_or_folder) / _WEIGHTS, "numpy") as file:
        names: list[str] = file.keys()
        matches = [name for name in names if f".{name}".endswith(f".{key}")]
        if not matches:
            raise UpstanderError(f"`{name_or_folder}` has no weights named {key}")
        return np.asarray(file.get_tensor(min(matches, key=len)), np.float32)


def public_name(name_or_folder: str) -> str:
    """Returns the encoder's name without its parent folders, since a bundle may be shared."""
    given = Path(name_or_folder).expanduser()
    return given.resolve().name if given.is_dir() else name_or_folder


def read_tokenizer(name_or_folder: str) -> str:
    """Returns the content of its tokenizer.json. For an older BERT model, it is built here."""
    folder = locate(name_or_folder)
    if (folder / _TOKENIZER).is_file():
        return (folder / _TOKENIZER).read_text("utf-8")
    config = folder / _TOKENIZER_CONFIG
    options = json.loads(config.read_text("utf-8")) if config.is_file() else {}
    pieces = (folder / _WORD_PIECES).read_text("utf-8").removesuffix("\n").split("\n")
    return _bert_tokenizer({piece: n for n, piece in enumerate(pieces)}, options)


def _bert_tokenizer(ids: dict[str, int], options: dict[str, Any]) -> str:
    tokenizer = Tokenizer(models.WordPiece(ids, max_input_chars_per_word=100))
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        strip_accents=options.get("strip_accents"),
        lowercase=options.get("do_lower_case", True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        [{"ids": [ids["[CLS]"]]}, {"seq": "A"}, {"ids": [ids["[SEP]"]]}]
    )
    tokenizer.add_special_tokens([each for each in _MARKERS if each in ids])
    return tokenizer.to_str()


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    wanted = [*_REQUIRED, _TOKENIZER, _WORD_PIECES, _TOKENIZER_CONFIG]
    # If the client was imported before Upstander, its own header describes the user's setup.
    headers = {"user-agent": f"upstander/{__version__}"}
    try:
        return Path(snapshot_download(name, allow_patterns=wanted, headers=headers))
    except Exception as error:  # Its errors, and its HTTP client's, share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise UpstanderError(
            f"`{name}` is not a folder, and Hugging Face did not give it: {cause}"
        ) from error
