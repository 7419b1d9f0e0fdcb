"""A GAN in Keras on cornu, with a `train_step` of its own. It learns to draw points on a circle."""

from typing import Any

import numpy as np

import cornu

cornu.enable_keras()

import keras  # noqa: E402
from keras import ops  # noqa: E402

NOISE = 8


def network(inputs: int, outputs: int) -> keras.Model:
    hidden = [keras.layers.Dense(64, "leaky_relu") for _ in range(2)]
    return keras.Sequential([keras.Input((inputs,)), *hidden, keras.layers.Dense(outputs)])


class Gan(keras.Model):
    """A generator, and a discriminator that tells its points from real ones."""

    def __init__(self) -> None:
        super().__init__()
        self.generator, self.discriminator = network(NOISE, 2), network(2, 1)
        self.optimizers = [keras.optimizers.Adam(1e-3, beta_1=0.5) for _ in range(2)]
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def train_step(self, real: cornu.Tensor) -> dict[str, Any]:
        """Updates both networks. All of it is compiled into one function."""
        noise = keras.random.normal((real.shape[0], NOISE), seed=self.seeds)
        with cornu.GradientTape(persistent=True) as tape:
            on_real, on_fake = self.discriminator(real), self.discriminator(self.generator(noise))
            fooling = ops.mean(ops.softplus(-on_fake))
            telling = ops.mean(ops.softplus(-on_real) + ops.softplus(on_fake))
        weights = (self.generator.trainable_weights, self.discriminator.trainable_weights)
        for optimizer, loss, variables in zip(
            self.optimizers, (fooling, telling), weights, strict=True
        ):
            optimizer.apply(tape.gradient(loss, variables), variables)
        return {"generator_loss": fooling, "discriminator_loss": telling}


def main() -> None:
    keras.utils.set_random_seed(0)
    angles = np.random.uniform(0, 2 * np.pi, 32_768)
    gan = Gan()
    gan.compile()
    gan.fit(
        np.stack([np.cos(angles), np.sin(angles)], axis=1), batch_size=128, epochs=20, verbose=2
    )
    points = gan.generator.predict(np.random.normal(size=(1000, NOISE)), verbose=0)
    print(f"The mean radius of the generated points is {np.hypot(*points.T).mean():.3f}")


if __name__ == "__main__":
    main()
