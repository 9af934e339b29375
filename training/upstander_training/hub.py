"""Finds a pretrained encoder's files, in a folder or on Hugging Face."""

import functools
from pathlib import Path

from upstander.errors import UpstanderError

_TOKENIZER = "tokenizer.json"
_FILES = ("config.json", _TOKENIZER, "model.safetensors")


@functools.cache
def locate(name_or_folder: str) -> Path:
    """A folder with the encoder's files. None of them is a pickle or code."""
    given = Path(name_or_folder).expanduser()
    folder = given.resolve() if given.is_dir() else _download(name_or_folder)
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise UpstanderError(
            f"the encoder `{name_or_folder}` has no {' or '.join(missing)}; "
            "Transformers' `save_pretrained` writes these for a model and its tokenizer"
        )
    return folder


def read_tokenizer(name_or_folder: str) -> str:
    return (locate(name_or_folder) / _TOKENIZER).read_text("utf-8")


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(_FILES)))
    except Exception as error:  # Its errors, and its HTTP client's, share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise UpstanderError(
            f"`{name}` is not a folder, and Hugging Face did not give it: {cause}"
        ) from error
