"""The stages that build the shipped model's run from the data folder."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from upstander.files.lines import read_lines
from upstander.model.batching import Floats
from upstander.model.bundle import SHIPPED, Bundle
from upstander.model.classifier import Classifier
from upstander.model.text.spelling.tokenizer import Tokenizer
from upstander.monitoring.progress import Say
from upstander.scoring.moderator import Moderator
from upstander_training import hub
from upstander_training.distillation import synthetic_data
from upstander_training.distillation.augmentation import WordSwapper
from upstander_training.distillation.calibration import calibrate, score_texts
from upstander_training.distillation.corpus import Corpus, load_corpus
from upstander_training.distillation.epochs import EpochSampler
from upstander_training.distillation.plan import Plan
from upstander_training.distillation.report import (
    compare_models,
    compare_outputs,
    describe_corpus,
    measured_examples,
)
from upstander_training.distillation.soft_targets import SoftTargets, soft_targets
from upstander_training.distillation.teachers.ensemble import Ensemble, blend
from upstander_training.distillation.train_student import StudentTrainer
from upstander_training.distillation.training_example import TrainingExample
from upstander_training.distillation.vocabulary import Vocabulary, choose_vocabulary
from upstander_training.distillation.word_vectors import pretrained_features
from upstander_training.evaluation.tables import Table
from upstander_training.neural.model import KerasModel
from upstander_training.neural.vectors import read_vectors
from upstander_training.run import Run

_GLOVE = "papers/glove/glove.6B.100d.top100k.txt.xz"
_GLOVE_WORDS = 30_000
_AUGMENTED_COPIES = 3


def build(plan: Plan, stop_after: str | None, say: Say) -> Iterator[Table]:
    """Runs the stages in order, and yields their figures. The last writes the run into `work`."""
    corpus = load_corpus(plan.data)
    yield describe_corpus(corpus)
    if stop_after == "corpus":
        return

    teachers = Ensemble(plan, say)
    teachers.fit(corpus.training)
    measured = measured_examples(corpus)
    texts = [example.text for example in measured]
    shipped = {
        "shipped": Moderator(Classifier(Bundle.read(SHIPPED), "cpu")).score_batch(texts).scores
    }
    logits = teachers.logits(measured)
    blended = blend(logits)
    by_teacher = {name: each[:, 0] for name, each in logits.items()}
    yield compare_models(measured, shipped | by_teacher | {"blend": blended[:, 0]})
    yield compare_outputs(measured, blended)
    if stop_after == "teachers":
        return

    targets = soft_targets(corpus.training, teachers, plan.scored_texts)
    say(f"{len(targets.examples):,} texts have targets")
    if stop_after == "targets":
        return

    run, model = _train_student(plan, corpus, targets, teachers, say)
    run.write(plan.work, model)
    yield compare_models(measured, shipped | {"student": score_texts(run, model, texts)})


def _train_student(
    plan: Plan, corpus: Corpus, targets: SoftTargets, teachers: Ensemble, say: Say
) -> tuple[Run, KerasModel]:
    languages = (*synthetic_data.LANGUAGES, synthetic_data.FOREIGN)
    rows = [row for row, each in enumerate(targets.examples) if each.language in languages]
    targets = SoftTargets([targets.examples[row] for row in rows], targets.values[rows])
    vocabulary = _vocabulary_for(targets.examples, targets.values[:, 0], plan.data)
    glove = read_vectors(plan.data / _GLOVE, set(vocabulary.words()))
    embeddings = teachers.multilingual.embeddings(vocabulary.words())
    features = pretrained_features(vocabulary, embeddings, glove)
    sampler = EpochSampler(targets, Tokenizer(vocabulary.settings, vocabulary.lexicon))
    say(f"Training the student on {len(rows):,} texts. It knows {len(features):,} words and pieces")
    trainer = StudentTrainer(features, vocabulary, sampler.steps * plan.epochs)
    trained_student = trainer.run(sampler, plan.epochs, say)
    facts = {
        "recipe": "distilled",
        "teacher": hub.public_name(plan.multilingual_encoder),
        "english_teacher": hub.public_name(plan.english_encoder),
        "epochs": plan.epochs,
        "training_texts": Counter(example.source for example in corpus.training),
    }
    held_out = [each for each in corpus.validation if each.language in languages]
    return calibrate(trained_student, vocabulary, held_out + corpus.everyday, facts)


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
