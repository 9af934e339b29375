"""Renders docs/papers.md, which compares the experiments' outcomes with the papers' figures."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from upstander_training.papers import experiments
from upstander_training.papers.experiments import Experiments, Outcomes
from upstander_training.templates import fill

_TEMPLATE = Path(__file__).with_name("page.md.jinja")
_ENGLISH_SETS = ("twitter", "kaggle")


def render_page(run: Experiments, hardware: str) -> str:
    def over_seeds(recipes: Sequence[str], seeds: range) -> dict[str, list[Outcomes]]:
        return {
            name: [run.english(name, recipes, seed) for seed in seeds] for name in _ENGLISH_SETS
        }

    return fill(
        _TEMPLATE,
        english={name: run.english(name, experiments.ENGLISH) for name in _ENGLISH_SETS},
        ablations=over_seeds(experiments.ABLATIONS, experiments.ABLATION_SEEDS),
        regressions=over_seeds(["tfidf-regression"], experiments.REGRESSION_SEEDS),
        spanish=run.spanish(experiments.SPANISH),
        remedies=run.spanish(experiments.REMEDIES),
        hardware=hardware,
        f1_spread=f1_spread,
    )


def f1_spread(by_seed: Sequence[Outcomes], recipe: str, less: str | None = None) -> str:
    """Formats a recipe's mean F1 and its range, or those of its lead over the recipe `less`."""

    def f1(outcomes: Outcomes, name: str | None) -> float:
        return outcomes[name].test.headline()[1].value if name else 0

    found = [f1(outcomes, recipe) - f1(outcomes, less) for outcomes in by_seed]
    form = "+.3f" if less else ".3f"
    return f"{mean(found):{form}} ({min(found):{form}} to {max(found):{form}})"
