"""Pretrained word vectors, from the text formats of GloVe, word2vec and fastText."""

from collections import Counter
from collections.abc import Container
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from upstander.errors import UpstanderError
from upstander.files.lines import read_lines
from upstander.model.text.cleaning import clean, load_stemmer, split_words
from upstander.model.text.settings import PADDING, WordSettings
from upstander_training.job import Job


def read_vectors(path: Path, wanted: Container[str]) -> dict[str, NDArray[np.float32]]:
    """Returns the wanted words' vectors. Of `Paris` and `paris`, the first in the file is used."""
    vectors: dict[str, NDArray[np.float32]] = {}
    width = None
    for line in read_lines(path):
        word, _, rest = line.text.replace("\t", " ").partition(" ")
        word = word.lower()
        if word not in wanted or word in vectors:
            continue
        numbers = rest.split()
        if line.number == 1 and len(numbers) == 1:  # word2vec starts with its count and width.
            continue
        width = width or len(numbers)
        try:
            vectors[word] = np.array(numbers, np.float32).reshape(width or 1)
        except ValueError as error:
            raise UpstanderError(
                f"{path}, line {line.number}: expected a word and its numbers, as text, and as "
                "many on every line"
            ) from error
    if not vectors:
        raise UpstanderError(f"{path} has a vector for none of the training words")
    return vectors


def embedding_matrix(path: Path, job: Job) -> NDArray[np.float32]:
    """A vector for each stem: the mean of its words' vectors, weighted by their counts.

    Vector files hold words, not stems. A stem with no known word gets a random vector, which
    keeps slang and misspelt slurs apart from each other.
    """
    settings, vocabulary = job.encoder.settings, job.lexicon.vocabulary
    assert isinstance(settings, WordSettings)
    stem = load_stemmer(settings.stemmer)
    texts = (clean(example.text, settings.emoji) for example in job.training)
    counts = Counter(word for text in texts for word in split_words(text))
    vectors = read_vectors(path, counts)
    known = np.stack(list(vectors.values()))
    rows = {token: row for row, token in enumerate(vocabulary)}
    sums, weights = np.zeros((len(rows), known.shape[1])), np.zeros(len(rows))
    for word, vector in vectors.items():
        row = rows.get(stem(word))
        if word not in job.lexicon.stop_words and row is not None:
            sums[row] += counts[word] * vector
            weights[row] += counts[word]
    found = weights > 0
    job.say(f"{path.name} has vectors for {found.sum():,} of {len(rows):,} words")
    matrix = np.random.default_rng(job.seed).normal(0, known.std(), sums.shape)
    matrix[found] = sums[found] / weights[found, None]
    matrix[PADDING] = 0
    return matrix.astype(np.float32)
