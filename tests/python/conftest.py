import pytest

import cornu

cornu.enable_keras()


@pytest.fixture(autouse=True)
def seeded():
    import keras

    keras.utils.set_random_seed(0)
