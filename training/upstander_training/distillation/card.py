"""The shipped model's card. Every figure in it is measured as it is written."""

from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from upstander.model.bundle import Bundle
from upstander.model.classifier import Classifier
from upstander.scoring.moderator import Moderator
from upstander_training.distillation.files import read_table
from upstander_training.distillation.measurements import Measurements
from upstander_training.templates import fill


def render_card(bundle: Bundle, data: Path) -> str:
    return fill(
        Path(__file__).with_name("card.md.jinja"),
        name=bundle.identity(),
        model=bundle.description,
        credits=_credits(bundle.description.provenance["training_texts"]),
        measurements=Measurements(Moderator(Classifier(bundle, "cpu")), data),
    )


def _credits(texts_by_source: dict[str, int]) -> Counter[tuple[str, ...]]:
    """Counts the texts under each title, credit and licence of credits.tsv."""
    known = {
        pattern: (row["title"], row["credit"], row["licence"])
        for row in read_table(Path(__file__).parent, "credits.tsv")
        for pattern in row["sources"].split()
    }
    counts: Counter[tuple[str, ...]] = Counter()
    for source, texts in texts_by_source.items():
        matches = (credit for pattern, credit in known.items() if fnmatch(source, pattern))
        counts[next(matches, (source, "Not recorded", "Not recorded"))] += texts
    return counts
