"""The table of commands, in the order of `upstander --help`, each with its group and an example."""

from collections.abc import Callable

from upstander.cli import check, demo, erase, lookup, rebuild, replay, run, score, send, tail
from upstander.cli.build import (
    adopt,
    compare,
    distil,
    evaluate,
    export,
    label,
    recipes,
    train,
    tune,
)

COMMANDS: dict[str, list[tuple[Callable[..., None], str]]] = {
    "Try: no servers needed": [
        (demo.demo, "upstander demo"),
        (score.score, 'upstander score --text "You are an idiot."'),
    ],
    "Run: the worker on Kafka and Redis": [
        (check.check, "upstander check --brokers kafka:9092 --redis-url redis://redis:6379"),
        (run.run, "upstander run --brokers kafka:9092 --redis-url redis://redis:6379"),
        (send.send, "upstander send posts.csv --brokers kafka:9092"),
        (replay.replay, "upstander replay --text-field data.body"),
        (rebuild.rebuild, "upstander rebuild --brokers kafka:9092 --redis-url redis://redis:6379"),
    ],
    "Moderate: flags and incidents": [
        (tail.tail, "upstander tail --new --only flag,incident"),
        (lookup.lookup, "upstander lookup --author a1"),
        (erase.erase, "upstander erase --author a1"),
    ],
    "Train: measure and build models": [
        (evaluate.evaluate, "upstander evaluate labelled.csv --report report.html"),
        (tune.tune, "upstander tune labelled.csv --reviews-per-day 500 --posts-per-day 20000"),
        (recipes.recipes, "upstander recipes tfidf-regression"),
        (train.train, "upstander train tfidf-regression --data labelled.csv --out runs/mine"),
        (export.export, "upstander export runs/mine --out models/mine"),
        (compare.compare, "upstander compare naive-bayes word-cnn --data labelled.csv --out runs"),
        (adopt.adopt, "upstander adopt unitary/toxic-bert --abusive insult --out models/bert"),
        (label.label, "upstander label posts.csv --model models/bert"),
        (distil.distil, "upstander distil DATA --out models/default"),
    ],
}
"""For each group's title, its commands and their examples. A command has its function's name."""
