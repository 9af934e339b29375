"""The learning rate over a training's steps."""

import keras


def warm_then_decay(peak: float, steps: int, warm_up_share: float) -> object:
    warm_up = int(steps * warm_up_share)
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=peak, warmup_steps=warm_up
    )
