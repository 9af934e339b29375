"""A bundle's model card, written from what training recorded."""

from upstander.model.bundle import Bundle


def write_card(bundle: Bundle) -> str:
    described = bundle.description
    facts = described.provenance
    measured = facts["validation"]
    cuts = {"flag": described.thresholds.flag, "review": described.thresholds.review}
    rows = "\n".join(
        f"| {action} | {cut} | {measured[f'{action}_precision']} | {measured[f'{action}_recall']} |"
        for action, cut in cuts.items()
    )
    settings = "\n".join(
        f"| {name} | {value} |" for name, value in facts["hyperparameters"].items()
    )
    return f"""# {bundle.identity()}

The recipe `{facts["recipe"]}`, trained on {facts["training_texts"]:,} texts from `{facts["data"]}`
with seed {facts["seed"]}; epoch {facts["best_epoch"]} was kept.
Pretrained word vectors: {facts["embeddings"] or "none"}.

## Validation

ROC AUC is {measured["roc_auc"]} on {facts["validation_texts"]:,} held-out texts, of which
{facts["validation_abusive_share"]:.0%} are abusive. The same texts chose the epoch and the
thresholds, so expect less on other text. Scores rank texts; they are not calibrated.

| Action | From score | Precision | Recall |
| --- | --- | --- | --- |
{rows}

## Hyperparameters

| Name | Value |
| --- | --- |
{settings}
"""
