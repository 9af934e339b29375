"""Lays results out as tables, for both the terminal and the HTML report."""

from typing import NamedTuple

from upstander_training.evaluation.results import Decisions, Results

_SCORE_NAMES = {
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "brier": "Brier score (lower is better)",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def describe(results: Results) -> str:
    return (
        f"{results.model} on {results.texts:,} texts: {results.abusive:,} abusive and "
        f"{results.unreadable:,} unreadable, scored at {results.texts_per_cpu_s:,.0f} per CPU "
        "second. In brackets are 95% bootstrap intervals."
    )


def tabulate(results: Results) -> list[Table]:
    scores = [[_SCORE_NAMES[name], str(figure)] for name, figure in results.scores.items()]
    tables = [Table("Scores", ["Metric", "Value"], scores), _abuse_table(results)]
    if results.likeliest_label:
        tables += _label_tables(results.likeliest_label)
    return tables


def _abuse_table(results: Results) -> Table:
    sides = results.review, results.flag
    found = [side.classes["abusive"] for side in sides]
    figures = {
        "Precision": [each["precision"] for each in found],
        "Recall": [each["recall"] for each in found],
        "F1": [each["f1"] for each in found],
        "Accuracy": [side.accuracy for side in sides],
        "MCC": [side.mcc for side in sides],
    }
    header = ["Metric", f"Review or flag ({sides[0].threshold})", f"Flag ({sides[1].threshold})"]
    return Table("Abuse found", header, [[name, *map(str, row)] for name, row in figures.items()])


def _label_tables(decisions: Decisions) -> list[Table]:
    averages = {f"{kind} avg": figures for kind, figures in decisions.averages.items()}
    rows = [[name, *map(str, row.values())] for name, row in (decisions.classes | averages).items()]
    overall = [["Accuracy", str(decisions.accuracy)], ["MCC", str(decisions.mcc)]]
    return [
        Table("Likeliest label", ["Metric", "Value"], overall),
        Table("Each label", ["Label", "Precision", "Recall", "F1"], rows),
    ]
