"""From the data folder to the shipped model's finished run."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from upstander.files.lines import read_lines
from upstander.model.batching import Floats
from upstander.model.text.spelling.tokenizer import Tokenizer
from upstander.monitoring.progress import Say
from upstander_training import hub
from upstander_training.distillation import own
from upstander_training.distillation.corpus import gather
from upstander_training.distillation.epochs import Epochs
from upstander_training.distillation.finishing import finish
from upstander_training.distillation.lessons import Lesson
from upstander_training.distillation.studying import Study
from upstander_training.distillation.teaching import Teaching
from upstander_training.distillation.varying import Swapper
from upstander_training.distillation.vocabulary import Vocabulary, choose_vocabulary
from upstander_training.distillation.word_vectors import prior_knowledge
from upstander_training.neural.vectors import read_vectors

_GLOVE = "papers/glove/glove.6B.100d.top100k.txt.xz"
_GLOVE_WORDS = 30_000
_VARIED_COPIES = 3


def build(data: Path, work: Path, encoder: str, epochs: int, say: Say) -> None:
    """Writes the run into `work`, beside the teacher's files."""
    lessons, left_out = gather(data)
    teaching = Teaching(lessons, data, work, encoder, say)
    targets = teaching.targets()
    vocabulary = _vocabulary_for(lessons, targets.scores, data)
    glove = read_vectors(data / _GLOVE, set(vocabulary.words()))
    known = prior_knowledge(vocabulary, teaching.meanings(vocabulary.words()), glove)
    dealer = Epochs(lessons, targets, Tokenizer(vocabulary.settings, vocabulary.lexicon))
    say(f"Training the student, which knows {len(known):,} words and pieces")
    learned = Study(known, vocabulary, dealer.steps * epochs).run(dealer, epochs, say)
    texts = Counter(lesson.source for lesson in lessons)
    teacher = hub.public_name(encoder)
    facts = {"recipe": "distilled", "teacher": teacher, "epochs": epochs, "training_texts": texts}
    run, model = finish(learned, vocabulary, left_out, facts)
    run.write(work, model)


def _vocabulary_for(lessons: Sequence[Lesson], scores: Floats, data: Path) -> Vocabulary:
    """Varied copies of the project's examples show how the words of their groups are used."""
    rows = [row for row, lesson in enumerate(lessons) if own.is_own(lesson)] * _VARIED_COPIES
    swapper = Swapper(Random(0))
    texts = [lesson.text for lesson in lessons] + [swapper.swap_words(lessons[row]) for row in rows]
    return choose_vocabulary(
        texts, np.append(scores, scores[rows]), _real_words(data), own.foul_words()
    )


def _real_words(data: Path) -> Iterator[str]:
    lines = itertools.islice(read_lines(data / _GLOVE), _GLOVE_WORDS)
    yield from filter(str.isalpha, (line.text.partition(" ")[0] for line in lines))
    for language in own.LANGUAGES:
        yield from own.swaps(language)
