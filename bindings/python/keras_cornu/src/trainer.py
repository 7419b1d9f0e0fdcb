"""`fit`, `evaluate` and `predict`, with each step compiled into one cornu function."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import cornu
from cornu._nests import leaves_of, map_leaves
from keras_cornu.src.epochs import Batches, run_epoch
from keras_cornu.src.keras_api import config, tree
from keras_cornu.src.keras_training_api import (
    BaseTrainer,
    CallbackList,
    Optimizer,
    class_weight_to_sample_weights,
    filter_traceback,
    pythonify_logs,
    train_validation_split,
    unpack_x_y_sample_weight,
)
from keras_cornu.src.steps import Step, as_tensor

Logs = dict[str, Any]
# Runs a step on each of some batches.
Steps = Callable[[Sequence[Any]], Any]


class Trainer(BaseTrainer):
    """The part of `keras.Model` that depends on the back end. See Keras for the arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.train_function: Steps | None = None
        self.test_function: Steps | None = None
        self.predict_function: Steps | None = None

    def train_step(self, data: Any) -> Logs:
        """One step of `fit`. An override takes its gradients with a `cornu.GradientTape`."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        with cornu.GradientTape() as tape:
            y_pred = self._forward(x, training=True)
            loss = self._tracked_loss(x, y, y_pred, sample_weight, training=True)
            if self.optimizer is not None:
                loss = self.optimizer.scale_loss(loss)
        if weights := self.trainable_weights:
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        else:
            warnings.warn("The model does not have any trainable weights.", stacklevel=2)
        logs: Logs = self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)
        return logs

    def test_step(self, data: Any) -> Logs:
        """One step of `evaluate`."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        y_pred = self._forward(x, training=False)
        self._tracked_loss(x, y, y_pred, sample_weight, training=False)
        logs: Logs = self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)
        return logs

    def predict_step(self, data: Any) -> Any:
        """One step of `predict`."""
        return self._forward(unpack_x_y_sample_weight(data)[0], training=False)

    def make_train_function(self, force: bool = False) -> Steps:
        """Sets `train_function`, which gives the logs after its last batch."""
        if self.train_function is None or force:
            step = Step(self, self.train_step)
            self.train_function = lambda batches: [step(batch) for batch in batches][-1]
        return self.train_function

    def make_test_function(self, force: bool = False) -> Steps:
        """Sets `test_function`, likewise."""
        if self.test_function is None or force:
            step = Step(self, self.test_step)
            self.test_function = lambda batches: [step(batch) for batch in batches][-1]
        return self.test_function

    def make_predict_function(self, force: bool = False) -> Steps:
        """Sets `predict_function`, which gives the outputs for its batches as NumPy arrays."""
        if self.predict_function is None or force:
            step = Step(self, self.predict_step)
            self.predict_function = lambda batches: _joined(
                [map_leaves(np.array, step(batch)) for batch in batches]
            )
        return self.predict_function

    @filter_traceback
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool | str = True,
        class_weight: dict[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | list[int] = 1,
    ) -> Any:
        """Trains for some epochs, and returns the `History`."""
        self._assert_compile_called("fit")
        if (limit := config.max_epochs()) and limit < epochs:
            warnings.warn(f"Limiting epochs to {limit}", stacklevel=2)
            epochs = limit
        if validation_split and validation_data is None:
            (x, y, sample_weight), validation_data = train_validation_split(
                (x, y, sample_weight), validation_split=validation_split
            )
        if validation_data is not None:
            validation = dict(
                zip(
                    ("x", "y", "sample_weight"),
                    unpack_x_y_sample_weight(validation_data),
                    strict=True,
                )
            )
            validation.update(
                batch_size=validation_batch_size or batch_size, steps=validation_steps
            )
        batches = self._batches(
            x,
            y,
            sample_weight,
            batch_size,
            steps_per_epoch,
            shuffle=shuffle,
            class_weight=class_weight,
        )
        self._symbolic_build(iterator=batches)
        batches.reset()
        callbacks = self._callback_list(callbacks, verbose, batches, epochs, add_history=True)

        self._eval_epoch_iterator: Any = None
        self.stop_training = False
        logs: Logs = {}
        callbacks.on_train_begin()
        for epoch in range(self._initial_epoch or initial_epoch, epochs):
            self.reset_metrics()
            callbacks.on_epoch_begin(epoch)
            logs = {}
            for latest in run_epoch("train", batches, callbacks, self.make_train_function()):
                logs = latest
                if self.stop_training:
                    break
            logs = dict(self._get_metrics_result_or_logs(logs))
            if validation_data is not None and self._should_eval(epoch, validation_freq):
                if self._eval_epoch_iterator is None:
                    self._eval_epoch_iterator = self._batches(**validation)
                scores = self.evaluate(
                    **validation,
                    callbacks=callbacks,
                    return_dict=True,
                    _use_cached_eval_dataset=True,
                )
                logs.update({f"val_{name}": score for name, score in scores.items()})
            callbacks.on_epoch_end(epoch, logs)
            if self.stop_training:
                break
        if isinstance(self.optimizer, Optimizer) and epochs > 0:
            self.optimizer.finalize_variable_values(self.trainable_weights)
        self._eval_epoch_iterator = None
        callbacks.on_train_end(logs=logs)
        return self.history

    @filter_traceback
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        """The loss and the metrics."""
        self._assert_compile_called("evaluate")
        is_validation = kwargs.pop("_use_cached_eval_dataset", False)
        if kwargs:
            raise ValueError(f"Arguments not recognized: {kwargs}")
        batches = (
            self._eval_epoch_iterator
            if is_validation
            else self._batches(x, y, sample_weight, batch_size, steps)
        )
        self._symbolic_build(iterator=batches)
        batches.reset()
        callbacks = self._callback_list(callbacks, verbose, batches)

        self.stop_evaluating = False
        logs: Logs = {}
        callbacks.on_test_begin()
        self.reset_metrics()
        for latest in run_epoch("test", batches, callbacks, self.make_test_function()):
            logs = latest
            if self.stop_evaluating:
                break
        logs = pythonify_logs(self._get_metrics_result_or_logs(logs))
        callbacks.on_test_end(logs)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    @filter_traceback
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        """The outputs for all samples, as NumPy arrays."""
        batches = self._batches(x, None, None, batch_size, steps)
        callbacks = self._callback_list(callbacks, verbose, batches)
        self.stop_predicting = False
        outputs = []
        callbacks.on_predict_begin()
        for output in run_epoch("predict", batches, callbacks, self.make_predict_function()):
            outputs.append(output)
            if self.stop_predicting:
                break
        callbacks.on_predict_end()
        if not outputs:
            raise ValueError("`predict` got no samples.")
        return _joined(outputs)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: dict[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Takes one step, and returns that batch's loss and metrics."""
        self._assert_compile_called("train_on_batch")
        if class_weight is not None:
            if sample_weight is not None:
                raise ValueError(
                    "Arguments `sample_weight` and `class_weight` cannot be specified at the same "
                    f"time. Received: sample_weight={sample_weight}, class_weight={class_weight}"
                )
            sample_weight = class_weight_to_sample_weights(y, class_weight)
        return self._on_batch(self.make_train_function(), (x, y, sample_weight), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """One batch's loss and metrics."""
        self._assert_compile_called("test_on_batch")
        return self._on_batch(self.make_test_function(), (x, y, sample_weight), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        """One batch's outputs, as NumPy arrays."""
        return self.make_predict_function()([(x,)])

    def _forward(self, x: Any, training: bool) -> Any:
        return self(x, training=training) if self._call_has_training_arg else self(x)

    def _tracked_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool) -> Any:
        loss = self._compute_loss(x, y, y_pred, sample_weight, training)
        self._loss_tracker.update_state(loss, sample_weight=leaves_of(x)[0].shape[0])
        return loss

    def _batches(
        self,
        x: Any,
        y: Any,
        sample_weight: Any,
        batch_size: int | None,
        steps: int | None,
        **options: Any,
    ) -> Batches:
        return Batches(
            x,
            y,
            sample_weight,
            batch_size,
            steps,
            steps_per_execution=self.steps_per_execution,
            **options,
        )

    def _callback_list(
        self,
        callbacks: Any,
        verbose: int | str,
        batches: Batches,
        epochs: int = 1,
        add_history: bool = False,
    ) -> CallbackList:
        if isinstance(callbacks, CallbackList):
            return callbacks
        return CallbackList(
            callbacks,
            add_history=add_history,
            add_progbar=verbose != 0,
            model=self,
            verbose=verbose,
            epochs=epochs,
            steps=batches.num_batches,
        )

    def _on_batch(self, steps: Steps, batch: tuple[Any, Any, Any], return_dict: bool) -> Any:
        batch = map_leaves(as_tensor, batch)
        self._symbolic_build(data_batch=batch)
        self.reset_metrics()
        logs = pythonify_logs(steps([batch]))
        return logs if return_dict else self._flatten_metrics_in_order(logs)


def _joined(outputs: list[Any]) -> Any:
    """Batches of arrays as one."""
    if len(outputs) == 1:
        return outputs[0]
    return tree.map_structure(
        lambda *parts: None if parts[0] is None else np.concatenate(parts), *outputs
    )
