"""Loads the model that the settings name."""

from msgspec.structs import replace

from upstander.model.bundle import SHIPPED, Bundle, Thresholds
from upstander.model.classifier import Classifier
from upstander.scoring.second_opinion import SecondOpinion
from upstander.settings.groups import ModelSettings


def load_models(settings: ModelSettings) -> tuple[Classifier, SecondOpinion | None]:
    """Returns the model with the settings' thresholds, and the second opinion if there is one."""
    bundle = Bundle.read(settings.model or SHIPPED)
    description = bundle.description
    description = replace(description, thresholds=_thresholds(description.thresholds, settings))
    bundle = replace(bundle, description=description)
    device, threads = settings.device, settings.threads
    if not settings.second_opinion:
        return Classifier(bundle, device, threads), None
    first = Classifier(bundle, device, threads, evidence_from=settings.doubt_from)
    second = Classifier(Bundle.read(settings.second_opinion), device, threads)
    return first, SecondOpinion(second, settings.doubt_from, settings.doubt_below)


def _thresholds(bundled: Thresholds, settings: ModelSettings) -> Thresholds:
    """Applies the settings. If only one is set, the other moves as needed to stay in order."""
    review, flag = settings.review_threshold, settings.flag_threshold
    return Thresholds(
        review or min(bundled.review, flag or 1), flag or max(bundled.flag, review or 0)
    )
