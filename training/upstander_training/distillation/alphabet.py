"""Builds the alphabet, which says which symbol each character is read as.

The bundle stores it, so that scores do not change with Python's version of Unicode.
"""

# ruff: noqa: RUF001

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from upstander.model.text.spelling import normalization

ANY_FOREIGN = "字"

LOOK_ALIKES = {
    "a": "аαɑΔΛДд∂ªᎪꭺꓮΑ",
    "b": "вЬьβБƅßᏴꓐꮟ",
    "c": "сϲ¢©ςᏟꓚⲥƈ",
    "d": "ԁđðᎠꓓꮷ",
    "e": "еεєзЗэЭ€Σ∑℮ҽəǝᎬꓰ",
    "f": "ғϝƒꓝ",
    "g": "ɡԍցᏀꓖ",
    "h": "һнΗհħᎻꓧꮒ",
    "i": "іιıɩӏӀᎥꓲⲓ",
    "j": "јϳȷᎫꓙ",
    "k": "кκĸᏦꓗ",
    "l": "£łℓᏞꓡ",
    "m": "мΜᎷꓟ",
    "n": "пηиΝոռπŋꓠ",
    "o": "оοσօøФфθº°ⲟꓳסه",
    "p": "рρþᏢꓑⲣ",
    "q": "ԛզ",
    "r": "гя®ᎡꭱꓣᏒ",
    "s": "ѕ§ՏᏚꓢꮪ",
    "t": "тτ†Ꭲꓔ",
    "u": "υμսцʋꓴ",
    "v": "νѵᏙꓦ",
    "w": "ԝωшѡաᎳꓪ",
    "x": "хχ×ꓫ",
    "y": "уγүΥ¥Ꭹꓬ",
    "z": "ΖᏃꓜ",
}
"""Signs and letters of other scripts that look like Latin ones. Unicode's names give the rest."""

_PUNCTUATION = {
    '"': "“”„«»",
    "'": "‘’`´ʼ",
    "?": "¿",
    ".": "…;",
    "#": "%",
    "*": "∗✱",
    " ": "~™¡",
    normalization.DASH: "-_–—",
    chr(normalization.ENYE): "ñÑ",
    chr(normalization.TILDE): "\N{COMBINING TILDE}",
}
_GIVEN = {
    character: symbol
    for symbol, characters in (
        *((k.upper(), v) for k, v in LOOK_ALIKES.items()),
        *_PUNCTUATION.items(),
    )
    for character in characters
}
_NAMED_LETTER = re.compile(r"(?:.* )?LATIN .*?LETTER (?:SMALL CAPITAL )?([A-Z])(?: WITH .*)?")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{M}\p{Emoji_Modifier}\p{Cf}]")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_GAP = regex.compile(r"[\p{Z}\p{P}\p{S}\p{Cc}]")
_PLAIN = {*normalization.IN_WORDS.lower(), *normalization.MARKS, *normalization.AMBIGUOUS}
_ANY_EMOJI = "emoji"


def make_alphabet(texts: Iterable[str]) -> tuple[str, ...]:
    """Returns the characters of each symbol, with the plainest first.

    The commonest emoji in the texts get a symbol each, and the others share one.
    """
    shared, *free = (chr(each) for each in range(256) if each not in normalization.RESERVED_SYMBOLS)
    seen = Counter(each for text in texts if not text.isascii() for each in _EMOJI.findall(text))
    emoji = [each for each, _ in seen.most_common() if _symbol_of(each) == _ANY_EMOJI]
    emoji_symbols = dict(zip(emoji, free, strict=False))
    alphabet: list[list[str]] = [[] for _ in range(256)]
    for character in map(chr, range(sys.maxunicode + 1)):
        symbol = emoji_symbols.get(character) or _symbol_of(character)
        if symbol:
            alphabet[ord(shared if symbol == _ANY_EMOJI else symbol)].append(character)
    alphabet[normalization.FOREIGN] = [ANY_FOREIGN]
    return tuple(
        "".join(sorted(each, key=lambda one: one not in (chr(symbol), "ñ")))
        for symbol, each in enumerate(alphabet)
    )


def _symbol_of(character: str) -> str | None:
    """Returns a character's symbol, or None if the character is foreign."""
    given = _GIVEN.get(character) or _GIVEN.get(character.lower())
    if given:
        return given
    if _INVISIBLE.match(character):
        return chr(normalization.INVISIBLE)
    bare = _INVISIBLE.sub("", unicodedata.normalize("NFKD", character)).strip("()")[:1]
    if bare.lower() in _PLAIN:
        return bare.lower()
    given = _GIVEN.get(bare) or _GIVEN.get(bare.lower())
    if given:
        return given
    named = _NAMED_LETTER.fullmatch(unicodedata.name(character, ""))
    if named:
        return named[1].lower()
    if _EMOJI.match(character):
        return _ANY_EMOJI
    return " " if _GAP.match(character) else None
