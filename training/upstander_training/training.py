"""From labelled texts to a finished run."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import msgspec
import numpy as np

from upstander.model import batching
from upstander.model.bundle import Description
from upstander.model.words import UNKNOWN, WordSettings, load_stemmer, split_words
from upstander_training import calibration, networks, vocabulary
from upstander_training.examples import Example, distinct, split
from upstander_training.fitting import Encoded, fit
from upstander_training.recipes import Recipe
from upstander_training.run import NETWORK, Run

LABEL = "bullying"


@dataclass(frozen=True)
class Plan:
    recipe_name: str
    recipe: Recipe
    data_name: str
    embeddings: Path | None
    seed: int


def train(
    plan: Plan, labelled: Sequence[tuple[str, bool]], out: Path, say: Callable[[str], None]
) -> Run:
    """Trains and writes a run. The vocabulary comes from the training side of the split alone."""
    recipe = plan.recipe
    keras.utils.set_random_seed(plan.seed)
    stop_words = vocabulary.load_stop_words(recipe.stop_words)
    stem = functools.cache(load_stemmer(recipe.stemmer))
    ignored = frozenset(stop_words)
    texts = [(split_words(text, ignored)[: recipe.max_tokens], label) for text, label in labelled]
    examples = distinct(Example(list(map(stem, words)), label) for words, label in texts)
    training, validation = split(examples, recipe.validation_share, plan.seed)
    say(f"{len(training):,} distinct texts to train on, and {len(validation):,} to validate on")

    stem_counts = Counter(token for example in training for token in example.stems)
    tokens = vocabulary.choose_vocabulary(stem_counts, recipe.vocabulary_size)
    matrix = None
    if plan.embeddings:
        word_counts = Counter(word for words, _ in texts for word in words)
        vectors = vocabulary.read_vectors(plan.embeddings, word_counts)
        matrix = vocabulary.embedding_matrix(tokens, word_counts, stem, vectors, plan.seed)
    else:
        say("No --embeddings: word vectors start at random and are learned, unlike the paper's")

    network = networks.cnn_bilstm(recipe, len(tokens), matrix)
    held_out = _encode(validation, tokens)
    out.mkdir(parents=True, exist_ok=True)
    epoch = fit(network, _encode(training, tokens), held_out, recipe, out / NETWORK, say)

    scores = network.predict(batching.pad(held_out.sequences), batch_size=256, verbose=0)[:, 0]
    thresholds = calibration.choose_thresholds(held_out.labels, scores)
    provenance = {
        "recipe": plan.recipe_name,
        "hyperparameters": msgspec.to_builtins(recipe),
        "data": plan.data_name,
        "embeddings": plan.embeddings and plan.embeddings.name,
        "seed": plan.seed,
        "training_texts": len(training),
        "validation_texts": len(validation),
        "validation_abusive_share": round(float(held_out.labels.mean()), 4),
        "best_epoch": epoch,
        "validation": calibration.measure(held_out.labels, scores, thresholds),
    }
    text = WordSettings(recipe.stemmer, recipe.max_tokens)
    run = Run(Description((LABEL,), (LABEL,), thresholds, text, provenance), tokens, stop_words)
    run.write(out, network)
    return run


def _encode(examples: Sequence[Example], tokens: list[str]) -> Encoded:
    ids = {token: index for index, token in enumerate(tokens)}
    return Encoded(
        [[ids.get(token, UNKNOWN) for token in example.stems] for example in examples],
        np.array([example.abusive for example in examples], np.float32),
    )
