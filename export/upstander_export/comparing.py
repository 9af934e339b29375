"""Takes several recipes from the same texts to bundles, and measures each as it is served.

It is here because it needs both training and export, and training never imports export.
"""

import importlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from upstander.errors import UpstanderError
from upstander.model.classifier import Classifier
from upstander.monitoring.progress import Say
from upstander.scoring.moderator import Moderator
from upstander_export.card import render_card
from upstander_export.exporting import export_run
from upstander_training.data.classes import Classes
from upstander_training.data.examples import Example
from upstander_training.data.splits import apart_from, distinct, split
from upstander_training.evaluation.results import summarise
from upstander_training.evaluation.scoring import score
from upstander_training.plan import Plan
from upstander_training.ranking import OUTCOME, Outcome, fingerprint
from upstander_training.recipes.schema import Neural
from upstander_training.training import train

_TEST_SHARE = 0.2


class Contest(NamedTuple):
    training: list[Example]
    test: list[Example]
    classes: Classes

    @classmethod
    def between(
        cls, examples: list[Example], test: list[Example] | None, abusive: Sequence[str], seed: int
    ) -> Self:
        """No copy of a test text is trained on, even if the two files overlap."""
        if test is None:
            classes = Classes.of(examples, abusive)
            return cls(*split(distinct(examples), _TEST_SHARE, seed), classes)
        Classes.of(test, abusive)  # A test file that cannot be used fails before the training.
        training = apart_from(distinct(examples), test)
        if not training:
            raise UpstanderError("every text to train on is in the test file too")
        return cls(training, test, Classes.of(training, abusive))

    def run(self, plans: Sequence[Plan], out: Path, say: Say) -> list[Outcome]:
        """A recipe that fails is reported and left out, and the others go on."""
        outcomes = []
        for number, plan in enumerate(plans, 1):
            say(f"Recipe {number} of {len(plans)}: {plan.recipe_name}")
            try:
                outcomes.append(self._outcome(plan, out / plan.recipe_name, say))
            except UpstanderError as error:
                say(f"Error: {plan.recipe_name} is left out: {error}")
        return outcomes

    def _outcome(self, plan: Plan, folder: Path, say: Say) -> Outcome:
        inputs = fingerprint(plan, self)
        if outcome := Outcome.kept(folder, inputs):
            say(f"Kept the finished outcome in {folder}")
            return outcome
        (folder / OUTCOME).unlink(missing_ok=True)
        if isinstance(plan.recipe, Neural):  # Or the first network is charged for TensorFlow.
            importlib.import_module("upstander_training.neural.fitting")
        started = time.process_time()
        run = train(plan, self.training, self.classes, folder / "run", say)
        training_cpu_s = round(time.process_time() - started, 1)
        bundle, _ = export_run(folder / "run", folder / "bundle", plan.recipe_name, render_card)
        scored = score(Moderator(Classifier(bundle, "cpu")), self.test, self.classes.abusive, say)
        outcome = Outcome(
            plan.recipe_name,
            inputs,
            training_cpu_s,
            run.description.provenance["validation"],
            summarise(scored),
        )
        outcome.keep(folder)
        return outcome
