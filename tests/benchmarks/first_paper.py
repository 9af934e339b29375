"""The first paper's CNN-BiLSTM, for the benchmarks that time it."""

import json

from tests.support.processes import upstander


def train_first_paper_model(traffic, folder):
    """It need only learn enough to flag about as many posts as the others do."""
    rows = [
        json.dumps({"text": text, "label": label})
        for label, texts in enumerate((traffic.everyday[:6000], traffic.abusive))
        for text in texts
    ]
    (folder / "posts.jsonl").write_text("\n".join(rows))
    data = ("--data", folder / "posts.jsonl")
    upstander("train", "cnn-bilstm", *data, "--epochs", 8, "--out", folder / "run")
    return folder / "run"
