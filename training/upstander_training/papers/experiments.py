"""The experiments: which recipes are run on which data. Each is one `upstander compare`."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from upstander_training.ranking import Outcome

Outcomes = dict[str, Outcome]

ENGLISH = (
    *("naive-bayes", "logistic-regression", "svc", "decision-tree", "random-forest"),
    *("lstm", "bilstm", "gru", "cnn-bilstm"),
    *("word-cnn", "char-cnn", "bigru", "bilstm-attention", "lstm-cnn", "transformer"),
    *("tfidf-regression", "e5-small", "e5-blend"),
)
ABLATIONS = ("cnn-bilstm", "without-focal-loss", "without-glove", "without-stemming")
ABLATION_SEEDS = range(3)
REGRESSION_SEEDS = range(5)
SPANISH = (
    *("random-forest", "linear-svm", "naive-bayes", "logistic-regression", "sgd"),
    *("gradient-boosting", "lstm-250", "tfidf-regression", "minilm", "minilm-blend"),
)
REMEDIES = ("unbalanced", "undersampled", "oversampled", "smote", "emoji-as-words")

VARIANTS = Path(__file__).with_name("variants.toml")


class Experiments(NamedTuple):
    data: Path
    runs: Path

    def english(self, name: str, recipes: Sequence[str], seed: int = 0) -> Outcomes:
        return _compare(
            recipes,
            data=self._find(f"mendeley_{name}/{name}_parsed_dataset.csv*"),
            embeddings=self._find("glove/glove.6B.100d*"),
            seed=seed,
            out=self.runs / f"{name}-{seed}",
        )

    def spanish(self, recipes: Sequence[str]) -> Outcomes:
        return _compare(
            recipes,
            data=self._find("offendes/training_set.tsv*"),
            test=self._find("offendes/test_set.tsv*"),
            abusive="OFP,OFG",
            language="spanish",
            out=self.runs / "offendes",
        )

    def _find(self, pattern: str) -> Path:
        found = sorted(self.data.glob(pattern))
        if found:
            return found[0]
        sys.exit(f"nothing in {self.data} matches {pattern}; docs/training.md says where to get it")


def _compare(recipes: Sequence[str], /, **options: object) -> Outcomes:
    flags = [f"--{name}={value}" for name, value in (options | {"recipes": VARIANTS}).items()]
    command = [sys.executable, "-m", "upstander", "compare", *recipes, *flags]
    finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode:
        sys.exit(finished.returncode)
    outcomes = msgspec.json.decode(finished.stdout, type=list[Outcome])
    by_recipe = {outcome.recipe: outcome for outcome in outcomes}
    return {name: by_recipe[name] for name in recipes}
