"""A bundle's model card, written from what training recorded."""

from typing import Any

from upstander.errors import UpstanderError
from upstander.model.bundle import Bundle, Description


def render_card(bundle: Bundle) -> str:
    described = bundle.description
    facts = described.provenance
    if "hyperparameters" not in facts:
        raise UpstanderError("this run is from `upstander distil`, which exports it itself")
    kept = f"; epoch {facts['best_epoch']} was kept" if "best_epoch" in facts else ""
    settings = "\n".join(
        f"| {name} | {value} |" for name, value in facts["hyperparameters"].items()
    )
    return f"""# {bundle.identity()}

The recipe `{facts["recipe"]}`, trained on {facts["training_texts"]:,} texts from `{facts["data"]}`
with seed {facts["seed"]}{kept}.
Pretrained word vectors: {facts["embeddings"] or "none"}.
Labels: {", ".join(described.labels)}. The score sums {", ".join(described.abusive_labels)}.

## Validation

{_validation(described, facts)}

## Hyperparameters

| Name | Value |
| --- | --- |
{settings}
"""


def _validation(described: Description, facts: dict[str, Any]) -> str:
    measured = facts["validation"]
    cuts = {"flag": described.thresholds.flag, "review": described.thresholds.review}
    rows = "\n".join(
        f"| {action} | {cut} | {measured[f'{action}_precision']} | {measured[f'{action}_recall']} |"
        for action, cut in cuts.items()
    )
    refitted = facts["hyperparameters"].get("refit")
    afterwards = " The model was then fitted again, with those texts." if refitted else ""
    return f"""\
ROC AUC is {measured["roc_auc"]} on {facts["validation_texts"]:,} held-out texts, of which
{facts["validation_abusive_share"]:.0%} are abusive. The same texts chose the thresholds
and any epoch, so expect less on other text.{afterwards}
Scores rank texts; they are not calibrated.

| Action | From score | Precision | Recall |
| --- | --- | --- | --- |
{rows}"""


def render_adopted_card(bundle: Bundle) -> str:
    described = bundle.description
    return f"""# {bundle.identity()}

`{described.provenance["adopted_from"]}`, converted with its weights unchanged. Its own card and
licence apply. Labels: {", ".join(described.labels)}.
The score sums {", ".join(described.abusive_labels)}.

The thresholds, {described.thresholds.review} for review and {described.thresholds.flag} to flag,
were not measured. `upstander tune` picks them from your own posts.
"""
