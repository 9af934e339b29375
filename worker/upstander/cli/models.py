"""Loads the model that the settings name."""

from upstander.model.bundle import SHIPPED, Bundle
from upstander.model.classifier import Classifier
from upstander.moderator import Moderator
from upstander.settings.groups import ModelSettings


def load_moderator(settings: ModelSettings) -> Moderator:
    bundle = Bundle.read(settings.model or SHIPPED)
    return Moderator(Classifier(bundle, settings.device, settings.threads))
