"""All that the trainer uses of Keras's private modules. These need the ops, so they load later."""

from keras.src.callbacks import Callback, CallbackList, ProgbarLogger
from keras.src.optimizers import Optimizer
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
from keras.src.trainers.data_adapters.array_slicing import train_validation_split
from keras.src.trainers.data_adapters.data_adapter_utils import (
    class_weight_to_sample_weights,
    unpack_x_y_sample_weight,
)
from keras.src.trainers.epoch_iterator import EpochIterator
from keras.src.trainers.trainer import BaseTrainer
from keras.src.utils.python_utils import pythonify_logs
from keras.src.utils.traceback_utils import filter_traceback

__all__ = [
    "ArrayDataAdapter",
    "BaseTrainer",
    "Callback",
    "CallbackList",
    "EpochIterator",
    "Optimizer",
    "ProgbarLogger",
    "class_weight_to_sample_weights",
    "filter_traceback",
    "pythonify_logs",
    "train_validation_split",
    "unpack_x_y_sample_weight",
]
