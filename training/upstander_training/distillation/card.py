"""The shipped model's card. Every figure in it is measured as it is written."""

from pathlib import Path

from upstander.model.bundle import Bundle
from upstander.model.classifier import Classifier
from upstander.scoring.moderator import Moderator
from upstander_training.distillation.measurements import Measurements
from upstander_training.templates import fill


def render_card(bundle: Bundle, data: Path) -> str:
    return fill(
        Path(__file__).with_name("card.md.jinja"),
        name=bundle.identity(),
        model=bundle.description,
        measurements=Measurements(Moderator(Classifier(bundle, "cpu")), data),
    )
