"""The shipped network's one layer that Keras does not have."""

from typing import Any

from keras import layers, ops

from upstander_training.neural.steps import BELOW_ANY_TOKEN


class Neighbours(layers.Layer):  # type: ignore[misc]
    """A convolution at two thirds of the cost: half of the features look each way.

    Padding comes out below any token. As one more feature, that costs far less than a mask.
    """

    def __init__(self, distance: int, **options: Any) -> None:
        super().__init__(**options)
        self._distance = distance

    def build(self, values_shape: tuple[int, ...]) -> None:
        width = values_shape[-1]
        self.kernel = self.add_weight(shape=(2 * width, width))

    def call(self, values: Any, absent: Any) -> Any:
        reach, width = self._distance, values.shape[-1]
        padded = ops.pad(values, [[0, 0], [reach, reach], [0, 0]])
        before, after = padded[:, : -2 * reach, : width // 2], padded[:, 2 * reach :, width // 2 :]
        kernel = ops.concatenate([self.kernel, ops.full((1, width), BELOW_ANY_TOKEN)])
        return ops.concatenate([before, values, after, absent], axis=-1) @ kernel
