"""Fine-tunes a teacher for one epoch. A run that was stopped goes on from its last checkpoint."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy.special import logit

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.losses import TARGET_EPSILON, WARM_UP_SHARE, graded_loss
from upstander_training.distillation.teachers.encoder import BATCH_SIZE, IDS, padded
from upstander_training.distillation.teachers.network import TeacherNetwork
from upstander_training.neural.batches import shuffled_batches
from upstander_training.neural.schedule import warm_up_then_decay

_CHECKPOINT_STEPS = 100
_LEARNING_RATE_TIMES_WIDTH = 0.042  # A wider encoder needs a lower rate: 5.5e-5 for RoBERTa.
_OTHER_OUTPUTS_WEIGHT = 0.2


def fine_tune(
    network: TeacherNetwork, texts: Sequence[str], targets: Floats, checkpoints: Path, say: Say
) -> None:
    """`targets` has a row of OUTPUTS for each text, with NaN for those that are not known."""
    windows = network.encoder.tokenize(texts)
    batches = shuffled_batches(windows.lengths, BATCH_SIZE, np.random.default_rng(0))
    known = (~np.isnan(targets)).sum(axis=0)
    network.bias.assign(logit((np.nansum(targets, axis=0) / (known + 1)).clip(TARGET_EPSILON)))
    rate = _LEARNING_RATE_TIMES_WIDTH / network.encoder.transformer.width
    schedule = warm_up_then_decay(rate, len(batches), WARM_UP_SHARE)
    optimizer = keras.optimizers.Adam(schedule, beta_2=0.98, global_clipnorm=1.0)
    optimizer.build(network.weights)
    state = tf.train.Checkpoint(state=[*network.weights, *(v.value for v in optimizer.variables)])
    manager = tf.train.CheckpointManager(state, checkpoints, max_to_keep=1)
    manager.restore_or_initialize()
    learn = _training_step(network, optimizer)
    for start in range(int(optimizer.iterations), len(batches), _CHECKPOINT_STEPS):
        began, stretch = time.process_time(), batches[start : start + _CHECKPOINT_STEPS]
        loss = np.mean([learn(padded(windows.only(rows)), targets[rows]) for rows in stretch])
        manager.save()
        speed = windows.lengths[np.concatenate(stretch)].sum() / (time.process_time() - began)
        say(
            f"Step {start + len(stretch):,} of {len(batches):,}: "
            f"loss {loss:.4f}, {speed:,.0f} tokens a CPU second"
        )


def _training_step(network: TeacherNetwork, optimizer: Any) -> Callable[..., Any]:
    # The weights' shapes never change, so XLA compiles the update once.
    update = tf.function(optimizer.apply, jit_compile=True, autograph=False)

    def learn(ids: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = _loss(targets, network(ids))
        update(tape.gradient(loss, network.weights))
        return loss

    signature = [IDS, tf.TensorSpec((None, None))]
    step: Callable[..., Any] = tf.function(learn, input_signature=signature, autograph=False)
    return step


def _loss(targets: Any, logits: Any) -> Any:
    others = targets[:, 1:]
    errors = tf.nn.sigmoid_cross_entropy_with_logits(ops.nan_to_num(others), logits[:, 1:])
    known = ops.sum(ops.where(ops.isnan(others), 0.0, errors), axis=1)
    return ops.mean(graded_loss(targets[:, :1], logits[:, :1]) + _OTHER_OUTPUTS_WEIGHT * known)
