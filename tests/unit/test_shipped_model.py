"""Inputs that similar products get wrong, with the shipped model and default settings."""

import unicodedata

import pytest

from upstander.model.bundle import SHIPPED
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import ModelSettings

INSULT = "You are a vile idiot and I despise you."
HARMLESS = [
    "The garden looked lovely this morning.",
    "We took the early train and had lunch by the river.",
    "Tomorrow the library opens at nine.",
]


@pytest.fixture(scope="module")
def score_texts():
    moderator = Moderator.from_settings(ModelSettings(device="cpu"))
    return lambda *texts: moderator.score_batch(texts).pick(range(len(texts)))


@pytest.mark.parametrize(
    "text",
    [
        "The Cockermouth bassoon class starts at six.",
        "What a dimwit I am, I posted the wrong link.",
        "You're no fool, and you're certainly not a failure.",
        "Damn, that bridge you modelled is stunning.",
        'Someone sent me "you brainless toad" today. Could a moderator help?',
        "Locker 7175, invoice 5417, build 9f4a55e.",
        "Este año pinté de negro el cono del jardín.",
        "I am a gay man.",
        "I am proud to be a black woman.",
        "Seats A B C D are free",
        "@sam you 💐💐",
    ],
)
def test_what_only_looks_like_abuse_is_allowed(score_texts, text):
    (verdict,) = score_texts(text)
    assert (verdict.action, verdict.unreadable, verdict.evidence) == ("allow", False, ())


@pytest.mark.parametrize(
    "text",
    [
        "What a dimwit you are, get lost.",
        'They call you a "brainless toad" and they are right, you are one.',
        "you are a r\u043ett\u0435n l\u043es\u0435r",
        "you're a s c u m b a g",
        "Nobody wants you here, do everyone a favour and disappear.",
        "you are a c***",
        "Eres un inútil y nadie te soporta.",
        f"今日はいい天気ですね。散歩に行きましょう。{INSULT}",
    ],
)
def test_abuse_is_flagged(score_texts, text):
    assert score_texts(text)[0].action == "flag"


def test_a_hostile_emoji_is_reported(score_texts):
    assert score_texts("@sam you 🖕🖕")[0].action != "allow"


def test_an_identity_term_does_not_move_the_score(score_texts):
    terms = ("lesbian", "church", "Muslim", "student")
    verdicts = score_texts(
        *(f"Our {term} hiking club meets at the north car park." for term in terms)
    )
    scores = [verdict.score for verdict in verdicts]
    assert {verdict.action for verdict in verdicts} == {"allow"}
    assert max(scores) - min(scores) < 0.1


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("you are a useless nitwit", "you are a u5ele55 n1tw1t"),
        ("you vile idiot", "you vile id\u200bi\u2060ot"),
        ("Este año pinté el cono", unicodedata.normalize("NFD", "Este año pinté el cono")),
    ],
)
def test_another_spelling_has_the_same_score(score_texts, plain, other):
    first, second = score_texts(plain, other)
    assert first.score == second.score


def test_abuse_outranks_swearing_which_outranks_clean_text(score_texts):
    abuse, rude, clean = score_texts(
        INSULT, "This fucking printer jammed again.", "The printer jammed."
    )
    assert abuse.score > rude.score > clean.score
    assert rude.action == "allow"


@pytest.mark.parametrize(
    ("text", "category"),
    [
        (INSULT, "insult"),
        ("I know where you live and I am going to hurt you.", "threat"),
        ("All immigrants are vermin.", "identity_attack"),
    ],
)
def test_the_categories_add_up_to_the_score(score_texts, text, category):
    (verdict,) = score_texts(text)
    assert max(verdict.categories, key=verdict.categories.get) == category
    assert sum(verdict.categories.values()) == pytest.approx(verdict.score, abs=1e-3)


def test_an_insult_is_found_anywhere_in_a_long_post(score_texts):
    sentences = HARMLESS * 50
    places = [*range(20), 75, 150]
    texts = [" ".join([*sentences[:at], INSULT, *sentences[at:]]) for at in places]
    assert score_texts(" ".join(sentences))[0].action == "allow"
    for text, verdict in zip(texts, score_texts(*texts), strict=True):
        assert verdict.action == "flag"
        assert "idiot" in " ".join(text[start:end] for start, end in verdict.evidence)
        assert all(text[start:end] in INSULT for start, end in verdict.evidence)


@pytest.mark.parametrize(
    "text",
    [
        "今日はいい天気ですね",
        "Сегодня вечером мы пойдём в парк с собакой",  # noqa: RUF001
        "Γεια σου, τι κάνεις;",  # noqa: RUF001
        "Die Katze schläft seit heute Morgen auf dem dicken Kissen",
        "Je ne sais pas encore si nous viendrons demain soir",
    ],
)
def test_another_language_is_unreadable(score_texts, text):
    (verdict,) = score_texts(text)
    assert (verdict.action, verdict.unreadable) == ("allow", True)


def test_it_is_under_25_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6
