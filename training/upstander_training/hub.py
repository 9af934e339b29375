"""Finds a pretrained encoder's files, in a folder or on Hugging Face."""

import functools
import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from upstander.errors import UpstanderError

_TOKENIZER = "tokenizer.json"
_WORD_PIECES, _TOKENIZER_CONFIG = "vocab.txt", "tokenizer_config.json"
_REQUIRED = ("config.json", "model.safetensors")
_MARKERS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


@functools.cache
def locate(name_or_folder: str) -> Path:
    """A folder with the encoder's files. None of them is a pickle or code."""
    given = Path(name_or_folder).expanduser()
    folder = given.resolve() if given.is_dir() else _download(name_or_folder)
    tokenizer = _WORD_PIECES if (folder / _WORD_PIECES).is_file() else _TOKENIZER
    if missing := [name for name in (*_REQUIRED, tokenizer) if not (folder / name).is_file()]:
        raise UpstanderError(
            f"the encoder `{name_or_folder}` has no {' or '.join(missing)}; "
            "Transformers' `save_pretrained` writes these for a model and its tokenizer"
        )
    return folder


def public_name(name_or_folder: str) -> str:
    """Without the folders above it: a bundle may be passed on."""
    given = Path(name_or_folder).expanduser()
    return given.resolve().name if given.is_dir() else name_or_folder


def read_tokenizer(name_or_folder: str) -> str:
    """The content of its tokenizer.json. Older BERT models come without, and get their own."""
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

    try:
        return Path(
            snapshot_download(
                name, allow_patterns=[*_REQUIRED, _TOKENIZER, _WORD_PIECES, _TOKENIZER_CONFIG]
            )
        )
    except Exception as error:  # Its errors, and its HTTP client's, share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise UpstanderError(
            f"`{name}` is not a folder, and Hugging Face did not give it: {cause}"
        ) from error
