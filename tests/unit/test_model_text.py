import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.training import tiny_encoders
from upstander.errors import UpstanderError
from upstander.model.text.cleaning import clean, split_words
from upstander.model.text.encoder import Encoder
from upstander.model.text.settings import (
    PADDING,
    RESERVED,
    UNKNOWN,
    CharacterSettings,
    Lexicon,
    NgramSettings,
    SubwordSettings,
    WordSettings,
)
from upstander.model.text.subwords import SHIFT
from upstander.model.text.tokens import load_window_tokenizer, windows

LEXICON = Lexicon((*RESERVED, "you", "idiot", "y", "o", "u", " ", "#yo"), ("the",))
WORDS = WordSettings("english", max_tokens=10)
NGRAMS = NgramSettings("none", (1, 2), (2,), max_tokens=10)
SUBWORDS = Encoder(SubwordSettings(max_tokens=7), Lexicon(tokenizer=tiny_encoders.tokenizer_json()))
ENCODERS = {
    "words": Encoder(WORDS, LEXICON),
    "characters": Encoder(CharacterSettings(max_tokens=10), LEXICON),
    "ngrams": Encoder(NGRAMS, LEXICON),
    "subwords": SUBWORDS,
}
each_encoder = pytest.mark.parametrize("encoder", ENCODERS.values(), ids=ENCODERS)


def subwords(text):
    return [[tiny_encoders.VOCABULARY[id_ - SHIFT] for id_ in ids] for ids in SUBWORDS.encode(text)]


def test_words_leave_out_links_mentions_and_stop_words():
    text = "@sam The IDIOT's page, https://example.com/a?b=1 isn't #great"
    assert split_words(text, {"the"}) == ["idiot's", "page", "isn't", "great"]


def test_words_are_stemmed_and_looked_up():
    assert ENCODERS["words"].encode("You, the unheard idiots!") == [[2, UNKNOWN, 3]]


def test_characters_are_lower_case_with_single_spaces():
    assert ENCODERS["characters"].encode(" YO \n\t u?") == [[4, 5, 7, 6, UNKNOWN]]


def test_ngrams_take_words_across_chunks_and_characters_within_them():
    assert list(load_window_tokenizer(NGRAMS, ())("Go u!")) == [
        ["go", "u", "go u", "# g", "#go", "#o ", "# u", "#u!", "#! "]
    ]


def test_each_window_of_subwords_has_its_markers_and_nothing_is_truncated():
    assert subwords("the video today really this game music channel you are") == [
        ["[CLS]", "the", "video", "today", "really", "this", "[SEP]"],
        ["[CLS]", "this", "game", "music", "channel", "you", "[SEP]"],
        ["[CLS]", "you", "are", "[SEP]"],
    ]


def test_a_post_cannot_write_a_marker():
    assert subwords("[SEP]")[0].count("[SEP]") == 1


def test_a_tokenizer_that_cannot_load_is_named():
    with pytest.raises(UpstanderError, match=r"tokenizer\.json cannot be used"):
        Encoder(SubwordSettings(max_tokens=7), Lexicon(tokenizer="{"))


def test_emoji_become_words_in_the_chosen_language():
    assert split_words(clean("hola🤡", "es")) == ["hola", "cara", "de", "payaso"]
    assert split_words(clean("hola🤡")) == ["hola"]


@each_encoder
@pytest.mark.parametrize("disguised", ["you id\u200bi\u2060ot", "\uff59\uff4f\uff55 idiot"])
def test_text_that_looks_the_same_reads_the_same(encoder, disguised):
    assert encoder.encode(disguised) == encoder.encode("you idiot")


@each_encoder
def test_only_a_script_that_was_not_learned_is_unreadable(encoder):
    assert encoder.encode("今日は いい 天気ですね") is None
    assert encoder.encode("привет всем друзьям") is None
    assert encoder.encode("привет всем друзьям you")
    assert encoder.encode("zzz qqq")
    assert encoder.encode(" \n") == []


@each_encoder
@given(text=st.text())
def test_any_text_gives_windows_that_a_network_can_take(encoder, text):
    for window in encoder.encode(text) or []:
        assert PADDING < min(window) <= max(window) <= encoder.highest_id


@given(length=st.integers(0, 200), size=st.integers(5, 40))
def test_windows_hold_every_short_phrase_whole(length, size):
    found = windows(list(range(length)), size)
    assert all(0 < len(window) <= size for window in found)
    for start in range(length):
        end = min(start + size // 5, length - 1)
        assert any(window[0] <= start and end <= window[-1] for window in found)
