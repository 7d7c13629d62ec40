"""SC-GAN's layers: convolutions with a spectral norm of 1, and self-attention made of them.

Keras's own SpectralNormalization overwrites the kernel as it trains, which the JAX backend then forgets.
"""

from functools import partial
from typing import Any, Literal

import keras
from keras import layers, ops

from carotid_tf.networks.hardware import has_slow_3d_gradients


class SpectralConv3D(layers.Layer):
    """With no bias. `resize` halves each side with a stride of 2, or doubles it with the transpose."""

    def __init__(
        self, filters: int, size: int = 1, resize: Literal["halve", "double"] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.resize = filters, size, resize
        self.kernel_initializer = keras.initializers.TruncatedNormal(stddev=0.02)
        self.singular_vector_initializer = keras.initializers.RandomNormal()

    def build(self, shape: tuple[Any, ...]) -> None:
        channels = (self.filters, shape[-1]) if self.resize == "double" else (shape[-1], self.filters)
        add = partial(self.add_weight, autocast=False)
        self.kernel = add((self.size,) * 3 + channels, self.kernel_initializer, name="kernel")
        self.singular_vector = add(
            channels[1:], self.singular_vector_initializer, trainable=False, name="singular_vector"
        )

    def normalised_kernel(self, training: bool = False) -> Any:
        """Training takes one step of the power iteration."""
        matrix = ops.reshape(self.kernel, (-1, self.kernel.shape[-1]))
        left = ops.stop_gradient(_unit(ops.matmul(matrix, _unit(self.singular_vector)[:, None])))
        right = ops.sum(left * matrix, axis=0)
        if training:
            self.singular_vector.assign(ops.stop_gradient(_unit(right)))
        return ops.cast(self.kernel / ops.norm(right), self.compute_dtype)

    def call(self, volumes: Any, training: bool = False) -> Any:
        kernel, stride = self.normalised_kernel(training), 2 if self.resize else 1
        if self.size == 1 and not self.resize:
            return ops.matmul(volumes, kernel[0, 0, 0])
        operation = ops.conv_transpose if self.resize == "double" else ops.conv
        convolve = partial(operation, strides=stride, padding="same")
        if training and has_slow_3d_gradients():
            return self._by_slices(convolve, volumes, kernel, stride)
        return convolve(volumes, kernel)

    def _by_slices(self, convolve: Any, volumes: Any, kernel: Any, stride: int) -> Any:
        """The same sums, from a 2D convolution for each plane of the kernel."""
        batch, before = ops.shape(volumes)[0], (self.size - stride) // 2
        sums: dict[int, Any] = {}  # By the output slice's place within a stride.
        for plane in range(self.size):
            shift, phase = divmod(plane - before, stride)
            if self.resize == "double":
                source = _shifted(volumes, -shift)
            else:
                source, phase = _shifted(volumes[:, phase::stride], shift), 0
            slices = convolve(ops.reshape(source, (-1, *ops.shape(source)[2:])), kernel[plane])
            sums[phase] = sums[phase] + slices if phase in sums else slices
        interleaved = ops.stack([sums[phase] for phase in sorted(sums)], axis=1)
        return ops.reshape(interleaved, (batch, -1, *ops.shape(interleaved)[2:]))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        zoom = {"halve": 0.5, "double": 2, None: 1}[self.resize]
        return (shape[0], *(size and int(size * zoom) for size in shape[1:4]), self.filters)


class SelfAttention3D(layers.Layer):
    """Each voxel looks at all of them, max-pooled by `pool`. It starts as the identity."""

    def __init__(self, key_width: int, value_width: int, pool: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.query = SpectralConv3D(key_width, name="query")
        self.key = SpectralConv3D(key_width, name="key")
        self.value = SpectralConv3D(value_width, name="value")
        self.pool = pool

    @property
    def layers(self) -> list[SpectralConv3D]:
        return [self.query, self.key, self.value, self.back]

    def build(self, shape: tuple[Any, ...]) -> None:
        for projection in (self.query, self.key, self.value):
            projection.build(shape)
        self.back = SpectralConv3D(shape[-1], name="back")
        self.back.build((*shape[:-1], self.value.filters))
        self.gain = self.add_weight((), "zeros", name="gain")

    def call(self, volumes: Any, training: bool = False) -> Any:
        batch, *sizes, _ = ops.shape(volumes)
        query, key, value = (part(volumes, training=training) for part in (self.query, self.key, self.value))
        key, value = (ops.max_pool(part, self.pool) for part in (key, value))
        query, key, value = (ops.reshape(part, (batch, -1, part.shape[-1])) for part in (query, key, value))
        seen = ops.matmul(ops.softmax(ops.matmul(query, ops.swapaxes(key, 1, 2))), value)
        seen = self.back(ops.reshape(seen, (batch, *sizes, self.value.filters)), training=training)
        return (volumes + self.gain * seen) / (1 + self.gain)

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape


def _unit(vector: Any) -> Any:
    return vector * ops.rsqrt(ops.sum(ops.square(vector)) + 1e-20)


def _shifted(volumes: Any, shift: int) -> Any:
    """Slice i is slice i + shift, or zeros."""
    padded = ops.pad(volumes, [(0, 0), (max(-shift, 0), max(shift, 0)), (0, 0), (0, 0), (0, 0)])
    return padded[:, max(shift, 0) :][:, : ops.shape(volumes)[1]]
