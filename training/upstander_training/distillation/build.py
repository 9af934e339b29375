"""The steps that build the shipped model's run from the data folder."""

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
from upstander_training.distillation import synthetic_data
from upstander_training.distillation.augmentation import WordSwapper
from upstander_training.distillation.calibration import calibrate
from upstander_training.distillation.corpus import load_corpus
from upstander_training.distillation.epochs import EpochSampler
from upstander_training.distillation.soft_targets import SoftTargetBuilder
from upstander_training.distillation.train_student import StudentTrainer
from upstander_training.distillation.training_example import TrainingExample
from upstander_training.distillation.vocabulary import Vocabulary, choose_vocabulary
from upstander_training.distillation.word_vectors import pretrained_features
from upstander_training.neural.vectors import read_vectors

_GLOVE = "papers/glove/glove.6B.100d.top100k.txt.xz"
_GLOVE_WORDS = 30_000
_AUGMENTED_COPIES = 3


def build(data: Path, work: Path, encoder: str, epochs: int, say: Say) -> None:
    """Writes the run into `work`, beside the teacher's files."""
    examples, held_out = load_corpus(data)
    soft_targets = SoftTargetBuilder(examples, data, work, encoder, say)
    targets = soft_targets.targets()
    vocabulary = _vocabulary_for(examples, targets.scores, data)
    glove = read_vectors(data / _GLOVE, set(vocabulary.words()))
    features = pretrained_features(vocabulary, soft_targets.embeddings(vocabulary.words()), glove)
    sampler = EpochSampler(examples, targets, Tokenizer(vocabulary.settings, vocabulary.lexicon))
    say(f"Training the student, which knows {len(features):,} words and pieces")
    trainer = StudentTrainer(features, vocabulary, sampler.steps * epochs)
    trained_student = trainer.run(sampler, epochs, say)
    texts = Counter(example.source for example in examples)
    teacher = hub.public_name(encoder)
    facts = {"recipe": "distilled", "teacher": teacher, "epochs": epochs, "training_texts": texts}
    run, model = calibrate(trained_student, vocabulary, held_out, facts)
    run.write(work, model)


def _vocabulary_for(examples: Sequence[TrainingExample], scores: Floats, data: Path) -> Vocabulary:
    """Chooses the vocabulary. Copies of the synthetic examples with swapped words count too."""
    is_synthetic = list(map(synthetic_data.is_synthetic, examples))
    rows = np.flatnonzero(is_synthetic).tolist() * _AUGMENTED_COPIES
    swapper = WordSwapper(Random(0))
    texts = [example.text for example in examples]
    texts += [swapper.swap_words(examples[row]) for row in rows]
    return choose_vocabulary(
        texts, np.append(scores, scores[rows]), _real_words(data), synthetic_data.profane_words()
    )


def _real_words(data: Path) -> Iterator[str]:
    lines = itertools.islice(read_lines(data / _GLOVE), _GLOVE_WORDS)
    yield from filter(str.isalpha, (line.text.partition(" ")[0] for line in lines))
    for language in synthetic_data.LANGUAGES:
        yield from synthetic_data.swaps(language)
