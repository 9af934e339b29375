"""Loads the model that the settings name."""

from msgspec.structs import replace

from upstander.model.bundle import SHIPPED, Bundle, Thresholds
from upstander.model.classifier import Classifier
from upstander.scoring.second_opinion import SecondOpinion
from upstander.settings.groups import ModelSettings


def load_models(settings: ModelSettings) -> tuple[Classifier, SecondOpinion | None]:
    """Returns the model with the settings' thresholds, and the second opinion if there is one."""
    bundle = Bundle.read(settings.model or SHIPPED)
    described = bundle.description
    described = replace(described, thresholds=_thresholds(described.thresholds, settings))
    bundle, place = replace(bundle, description=described), (settings.device, settings.threads)
    if not settings.second_opinion:
        return Classifier(bundle, *place), None
    first = Classifier(bundle, *place, evidence_from=settings.doubt_from)
    second = Classifier(Bundle.read(settings.second_opinion), *place)
    return first, SecondOpinion(second, settings.doubt_from, settings.doubt_below)


def _thresholds(own: Thresholds, settings: ModelSettings) -> Thresholds:
    """Where only one is set, the bundle's other one gives way to it."""
    review, flag = settings.review_threshold, settings.flag_threshold
    return Thresholds(review or min(own.review, flag or 1), flag or max(own.flag, review or 0))
