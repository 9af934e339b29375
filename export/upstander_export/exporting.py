"""From a finished run to a bundle on disk."""

from pathlib import Path

import numpy as np

from upstander.errors import UpstanderError
from upstander.model.bundle import CARD, MANIFEST, Bundle, Reference
from upstander.model.classifier import Classifier, Network, predict
from upstander.model.session import Session
from upstander.model.words import RESERVED, WordEncoder
from upstander_export.card import write_card
from upstander_export.convert import to_onnx
from upstander_export.parity import check_parity
from upstander_training.run import Run

# Between them they pass through every step of text handling.
_REFERENCE_TEXTS = (
    "",
    "Thanks for explaining, that really helped!",
    "You\u2019re a PATHETIC id\u200biot and nobody likes you.",
    "@sam see https://example.com/a?b=1 \uff47\uff52\uff45\uff41\uff54 caf\u00e9s 42 \U0001f319",
    "今日はいい天気ですね",
)


def export_run(run_folder: Path, out: Path, name: str) -> tuple[Bundle, float]:
    """Writes a bundle only if it scores as the run does. Returns it, and the largest gap."""
    if out.is_dir() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise UpstanderError(f"{out} holds files that are not a bundle: choose another --out")
    run, original = Run.read(run_folder)
    network = to_onnx(original)
    gap = check_parity(
        original.predict_on_batch,
        Session(network, "cpu", threads=1).run,
        len(run.vocabulary),
        run.description.text.max_tokens,
    )
    references = _references(run, original.predict_on_batch)
    bundle = Bundle(name, run.description, network, run.vocabulary, run.stop_words, references)
    Classifier(bundle, "cpu")  # Loads it as the worker will, which replays the references.
    out.mkdir(parents=True, exist_ok=True)
    bundle.write(out)
    (out / CARD).write_text(write_card(bundle), "utf-8")
    return bundle, gap


def _references(run: Run, original: Network) -> list[Reference]:
    described = run.description
    own_words = run.vocabulary[len(RESERVED) :]
    texts = [*_REFERENCE_TEXTS, " ".join(own_words[:10]), " ".join(own_words[-150:])]
    encoder = WordEncoder(described.text, run.vocabulary, run.stop_words)
    abusive = np.isin(described.labels, described.abusive_labels)
    probabilities, _ = predict(texts, encoder, original, abusive)
    return [Reference(*pair) for pair in zip(texts, probabilities.tolist(), strict=True)]
