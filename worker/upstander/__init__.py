"""Upstander flags bullying in a Kafka stream of posts. To score texts in your own program:

from upstander import Moderator

verdicts = Moderator.load().score(["You are an idiot.", "Good morning!"])
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upstander.errors import UpstanderError
    from upstander.scoring.moderator import Moderator
    from upstander.types import Verdict

__version__ = "0.1.0"
__all__ = ["Moderator", "UpstanderError", "Verdict", "__version__"]

# ONNX Runtime and Hugging Face's client report on their use unless these variables are set before
# they are imported. Every part of Upstander imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_MODULE_OF = {
    "Moderator": "upstander.scoring.moderator",
    "UpstanderError": "upstander.errors",
    "Verdict": "upstander.types",
}


def __getattr__(name: str) -> Any:
    """Imports a public name when it is first used, so that the client loads no ONNX Runtime."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'upstander' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)
