"""The stop words, stemmer and emoji names for a recipe's `language`."""

from nltk.corpus import stopwords
from nltk.stem import SnowballStemmer

from upstander.errors import UpstanderError
from upstander_training.recipes.schema import Stemmer

_EMOJI_CODES = {
    "arabic": "ar",
    "chinese": "zh",
    "english": "en",
    "french": "fr",
    "german": "de",
    "indonesian": "id",
    "italian": "it",
    "japanese": "ja",
    "korean": "ko",
    "persian": "fa",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
    "turkish": "tr",
}


def stop_words(language: str) -> tuple[str, ...]:
    try:
        available = stopwords.fileids()
    except (LookupError, OSError) as error:
        raise UpstanderError(
            "NLTK's stop words are not installed: run `python -m nltk.downloader stopwords`, "
            "point NLTK_DATA at a folder that holds corpora/stopwords, or --set stop_words=false"
        ) from error
    _require(language, available, "stop words", "stop_words=false")
    return tuple(sorted(stopwords.words(language)))


def stemmer_name(stemmer: Stemmer, language: str) -> str:
    if stemmer != "snowball":
        return stemmer
    _require(language, list(SnowballStemmer.languages), "Snowball rules", "stemmer=none")
    return language


def emoji_code(language: str) -> str:
    _require(language, list(_EMOJI_CODES), "emoji names", "emoji_words=false")
    return _EMOJI_CODES[language]


def _require(language: str, available: list[str], what: str, alternative: str) -> None:
    if language not in available:
        raise UpstanderError(
            f"there are no {what} for `{language}`: --set {alternative}, "
            f"or choose a language from {', '.join(available)}"
        )
