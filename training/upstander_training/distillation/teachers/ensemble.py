"""The three teachers together, and the blend of their scores."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.losses import TARGET_EPSILON
from upstander_training.distillation.plan import Plan
from upstander_training.distillation.policy import LANGUAGES, OUTPUTS
from upstander_training.distillation.sampling import sample
from upstander_training.distillation.teachers.cache import cached
from upstander_training.distillation.teachers.teacher import Teacher
from upstander_training.distillation.teachers.toxic_bert import ToxicBert, stored_scores
from upstander_training.distillation.training_example import TrainingExample

_WEIGHTS = {"English": 0.5, "multilingual": 0.25, "toxic-bert": 0.25}


class Ensemble:
    def __init__(self, plan: Plan, say: Say) -> None:
        self._plan, self._say = plan, say
        self.toxicity = stored_scores(plan.data)
        """toxic-bert's abuse scores, for the texts that the data folder has them for."""
        folder = self._folder("english", plan.english_encoder, plan.english_texts)
        self._english = Teacher(plan.english_encoder, folder, say)
        folder = self._folder("multilingual", plan.multilingual_encoder, plan.multilingual_texts)
        self.multilingual = Teacher(plan.multilingual_encoder, folder, say)

    def fit(self, examples: Sequence[TrainingExample]) -> None:
        labelled = [each for each in examples if each.is_labelled() and each.language in LANGUAGES]
        english = [each for each in labelled if each.language == "en"]
        self._english.fit(sample(english, self._plan.english_texts), self.toxicity)
        self.multilingual.fit(sample(labelled, self._plan.multilingual_texts), self.toxicity)

    def logits(self, examples: Sequence[TrainingExample]) -> dict[str, Floats]:
        """Returns each teacher's rows of the policy's outputs, with NaN where it has no answer.

        The English teachers read a text's translation, where it has one. That carries their
        scores to other languages.
        """
        has_english = [bool(each.english()) for each in examples]
        texts = [each.english() for each in examples if each.english()]
        english, toxic_bert = np.full((2, len(examples), len(OUTPUTS)), np.nan, np.float32)
        english[has_english] = self._english.logits(texts)
        toxic_bert[has_english, 0] = self._toxic_bert_logits(texts)
        multilingual = self.multilingual.logits([each.text for each in examples])
        return dict(zip(_WEIGHTS, (english, multilingual, toxic_bert), strict=True))

    def _toxic_bert_logits(self, texts: Sequence[str]) -> Floats:
        missing = [text for text in texts if text not in self.toxicity]
        folder = self._folder("published", self._plan.toxic_bert) / "scores"
        found = cached(folder, missing, lambda part: self._toxic_bert.scores(part), self._say)
        known = self.toxicity | dict(zip(missing, found.tolist(), strict=True))
        scores = np.clip([known[text] for text in texts], TARGET_EPSILON / 10, 1 - TARGET_EPSILON)
        logits: Floats = logit(scores)
        return logits

    @functools.cached_property
    def _toxic_bert(self) -> ToxicBert:
        return ToxicBert(self._plan.toxic_bert)

    def _folder(self, role: str, model: str, *sizes: int) -> Path:
        return self._plan.work / "-".join([role, Path(model).name, *map(str, sizes)])


def blend(logits: dict[str, Floats]) -> Floats:
    """Returns probabilities: for each output, a weighted mean of the logits that are known."""
    known = np.ma.masked_invalid([logits[name] for name in _WEIGHTS])
    mean = np.ma.average(known, axis=0, weights=list(_WEIGHTS.values()))
    probabilities: Floats = expit(np.ma.filled(mean, np.nan)).astype(np.float32)
    return probabilities
