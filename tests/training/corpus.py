"""Small made-up labelled files, in which a few words give each class away."""

import csv
import random

FILLER = [
    *("the", "video", "today", "really", "this", "game", "music", "channel", "you", "are"),
    *("so", "a", "your", "stream", "again", "photo", "morning", "watching", "friends", "and"),
]
CUES = {
    "clean": ["lovely", "thanks", "helpful"],
    "insult": ["idiot", "loser", "pathetic"],
    "threat": ["hurt", "destroy", "punch"],
}
WORDS = [*FILLER, *(cue for cues in CUES.values() for cue in cues)]

BINARY = {"clean": "0", "insult": "1"}
THREE_CLASSES = {name: name for name in CUES}


def make_rows(labels=BINARY, each=100, seed=0):
    rng = random.Random(seed)
    rows = []
    for _ in range(each):
        for kind, label in labels.items():
            words = rng.sample(FILLER, rng.randint(3, 6)) + rng.sample(CUES[kind], 2)
            rng.shuffle(words)
            rows.append((" ".join(words), label))
    return rows


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
