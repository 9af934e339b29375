"""From a finished run to a bundle on disk."""

from pathlib import Path

from upstander.errors import UpstanderError
from upstander.model.bundle import CARD, MANIFEST, PARTNER, Bundle, Reference
from upstander.model.classifier import Classifier
from upstander.model.prediction import Network, predict
from upstander.model.session import Session
from upstander.model.text.encoder import Encoder
from upstander.model.text.settings import RESERVED
from upstander_export import graphs
from upstander_export.card import write_card
from upstander_export.parity import check_parity
from upstander_training.classical.model import TfidfModel
from upstander_training.originals import Original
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
    bundle, gap = _checked_bundle(run_folder, name)
    Classifier(bundle, "cpu")  # Loads it as the worker will, which replays the references.
    out.mkdir(parents=True, exist_ok=True)
    bundle.write(out)
    (out / CARD).write_text(write_card(bundle), "utf-8")
    return bundle, gap


def _checked_bundle(run_folder: Path, name: str) -> tuple[Bundle, float]:
    run, original = Run.read(run_folder)
    network = _convert(original)
    encoder = Encoder(run.description.text, run.lexicon)
    converted = Session(network, "cpu", threads=1).run
    gap = check_parity(original.run, converted, encoder.highest_id, encoder.settings.max_tokens)
    references = _references(run, encoder, original.run)
    partner, its_gap = _checked_bundle(run_folder / PARTNER, name) if run.has_partner else (None, 0)
    bundle = Bundle(name, run.description, network, run.lexicon, references, partner)
    return bundle, max(gap, its_gap)


def _convert(original: Original) -> bytes:
    """Imports TensorFlow only for a network."""
    if isinstance(original, TfidfModel):
        from upstander_export import from_sklearn

        return graphs.serialise(from_sklearn.convert(original))
    from upstander_export import from_keras
    from upstander_training.neural.model import KerasModel

    assert isinstance(original, KerasModel)
    return graphs.serialise(from_keras.convert(original.network))


def _references(run: Run, encoder: Encoder, original: Network) -> list[Reference]:
    own_tokens = run.lexicon.vocabulary[len(RESERVED) :]
    longer_than_a_window = " ".join(_REFERENCE_TEXTS * 10)
    texts = [*_REFERENCE_TEXTS, " ".join(own_tokens[:150]), longer_than_a_window]
    probabilities, _ = predict(texts, encoder, original, run.description.mark_abusive())
    return [Reference(*pair) for pair in zip(texts, probabilities.tolist(), strict=True)]
