"""The words that a model knows, and the vectors that it starts them from."""

from collections import Counter
from collections.abc import Callable, Container, Mapping
from pathlib import Path

import numpy as np
from nltk.corpus import stopwords
from numpy.typing import NDArray

from upstander.errors import UpstanderError
from upstander.files.lines import read_lines
from upstander.model.words import PADDING, RESERVED


def load_stop_words(language: str) -> list[str]:
    try:
        return sorted(stopwords.words(language))
    except (LookupError, OSError) as error:
        raise UpstanderError(
            f"NLTK's {language} stop words are not installed: run `python -m nltk.downloader "
            "stopwords`, or point NLTK_DATA at a folder that holds corpora/stopwords"
        ) from error


def choose_vocabulary(stem_counts: Counter[str], size: int) -> list[str]:
    """The reserved tokens, then the commonest stems: `size` in all, at most."""
    return [*RESERVED, *(stem for stem, _ in stem_counts.most_common(size - len(RESERVED)))]


def read_vectors(path: Path, wanted: Container[str]) -> dict[str, NDArray[np.float32]]:
    """The wanted words' vectors from a GloVe, word2vec or fastText text file."""
    vectors: dict[str, NDArray[np.float32]] = {}
    width = None
    for line in read_lines(path):
        word, _, rest = line.text.replace("\t", " ").partition(" ")
        if word not in wanted or word in vectors:
            continue
        numbers = rest.split()
        if line.number == 1 and len(numbers) == 1:  # word2vec starts with its count and width.
            continue
        width = width or len(numbers)
        try:
            vectors[word] = np.array(numbers, np.float32).reshape(width)
        except ValueError as error:
            raise UpstanderError(
                f"{path}, line {line.number}: expected a word and {width} numbers"
            ) from error
    if not vectors:
        raise UpstanderError(f"{path} has a vector for none of the training words")
    return vectors


def embedding_matrix(
    vocabulary: list[str],
    word_counts: Mapping[str, int],
    stem: Callable[[str], str],
    vectors: Mapping[str, NDArray[np.float32]],
    seed: int,
) -> NDArray[np.float32]:
    """A vector for each stem: the mean of its words' vectors, weighted by their counts.

    Vector files hold words, not stems. A stem with no known word gets a random vector, which
    keeps slang and misspelt slurs apart from each other.
    """
    known = np.stack(list(vectors.values()))
    shape = (len(vocabulary), known.shape[1])
    rows = {token: row for row, token in enumerate(vocabulary)}
    sums, weights = np.zeros(shape), np.zeros(len(vocabulary))
    for word, vector in vectors.items():
        if (row := rows.get(stem(word))) is not None:
            sums[row] += word_counts[word] * vector
            weights[row] += word_counts[word]
    matrix = np.random.default_rng(seed).normal(0, known.std(), shape)
    found = weights > 0
    matrix[found] = sums[found] / weights[found, None]
    matrix[PADDING] = 0
    return matrix.astype(np.float32)
