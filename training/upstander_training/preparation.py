"""Builds the text settings and the vocabulary for a recipe and its training texts."""

import itertools
from collections import Counter
from collections.abc import Sequence

from upstander.errors import UpstanderError
from upstander.model.text.cleaning import clean
from upstander.model.text.settings import (
    RESERVED,
    CharacterSettings,
    Lexicon,
    NgramSettings,
    SubwordSettings,
    VocabularySettings,
    WordSettings,
)
from upstander.model.text.tokens import load_window_tokenizer
from upstander_training import hub, languages
from upstander_training.recipes.schema import Classical, Network, Pretrained, Recipe

_FEWEST_TEXTS_PER_NGRAM = 2


def prepare(
    recipe: Recipe, texts: Sequence[str]
) -> tuple[VocabularySettings | SubwordSettings, Lexicon]:
    emoji = languages.emoji_code(recipe.language) if recipe.emoji_words else None
    if isinstance(recipe, Pretrained):
        tokenizer = hub.read_tokenizer(recipe.pretrained)
        return SubwordSettings(max_tokens=recipe.max_tokens, emoji=emoji), Lexicon(
            (), (), tokenizer
        )
    settings = _settings(recipe, emoji)
    stop_words = languages.stop_words(recipe.language) if recipe.stop_words else ()
    tokens = _commonest_tokens(settings, stop_words, texts)[
        : recipe.vocabulary_size - len(RESERVED)
    ]
    if not tokens:
        raise UpstanderError("the training texts share no words to learn: is --text-column right?")
    return settings, Lexicon((*RESERVED, *tokens), stop_words)


def _settings(recipe: Classical | Network, emoji: str | None) -> VocabularySettings:
    if isinstance(recipe, Network) and recipe.tokens == "characters":
        return CharacterSettings(max_tokens=recipe.max_tokens, emoji=emoji)
    stemmer = languages.stemmer_name(recipe.stemmer, recipe.language)
    if isinstance(recipe, Network):
        return WordSettings(stemmer, max_tokens=recipe.max_tokens, emoji=emoji)
    sizes = recipe.word_ngrams, recipe.character_ngrams
    return NgramSettings(stemmer, *sizes, max_tokens=recipe.max_tokens, emoji=emoji)


def _commonest_tokens(
    settings: VocabularySettings, stop_words: Sequence[str], texts: Sequence[str]
) -> list[str]:
    """Ranks the tokens by how many texts have them in the first window, which training reads."""
    tokenize = load_window_tokenizer(settings, stop_words)
    counts: Counter[str] = Counter()
    for text in texts:
        for window in itertools.islice(tokenize(clean(text, settings.emoji)), 1):
            counts.update(iter(dict.fromkeys(window)))  # A set's order would not follow the seed.
    fewest = _FEWEST_TEXTS_PER_NGRAM if isinstance(settings, NgramSettings) else 1
    return [token for token, count in counts.most_common() if count >= fewest]
