"""Builds a workload in Keras. Run as `keras_peer.py prepare|train|predict NAME FOLDER`."""

import importlib
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import catalog
import keras
import numpy as np
from measure import Files, publish, seconds, thread_choices


def layer_for(block: catalog.Block, x: Any) -> Any:
    layers = keras.layers
    match block:
        case catalog.Dense(units):
            return layers.Dense(units)
        case catalog.Conv(filters, size, stride, padded, bias):
            padding = "same" if padded else "valid"
            if filters is None:
                return layers.DepthwiseConv2D(size, stride, padding, use_bias=bias)
            return layers.Conv2D(filters, size, stride, padding, use_bias=bias)
        case catalog.CausalConv(filters, dilation):
            return layers.Conv1D(filters, 3, padding="causal", dilation_rate=dilation)
        case catalog.UpConv(filters):
            return layers.Conv2DTranspose(filters, 2, 2)
        case catalog.Dropout(rate):
            return layers.Dropout(rate)
        case catalog.Embedding(width):
            return layers.Embedding(catalog.TOKENS, width)
        case catalog.Recurrent(cell, units):
            return getattr(layers, cell)(units)
        case catalog.BiLSTM(units):
            return layers.Bidirectional(layers.LSTM(units, return_sequences=True))
        case catalog.SelfAttention(heads):
            attention = layers.MultiHeadAttention(heads, x.shape[-1] // heads)
            return lambda x: attention(x, x)
        case catalog.Join(how, first, second):
            merge = getattr(layers, how.capitalize())()
            return lambda x: merge([through(first, x), through(second, x)])
        case "batch_norm":
            return layers.BatchNormalization()
        case "layer_norm":
            return layers.LayerNormalization()
        case "max_pool":
            return layers.MaxPooling2D()
        case "global_mean":
            return getattr(layers, f"GlobalAveragePooling{len(x.shape) - 2}D")()
        case "squeeze":
            return layers.GlobalAveragePooling2D(keepdims=True)
        case "flatten":
            return layers.Flatten()
        case _:
            return layers.Activation(block)


def through(blocks: catalog.Blocks, x: Any) -> Any:
    for block in blocks:
        x = layer_for(block, x)(x)
    return x


def build(workload: catalog.Workload, steps_per_execution: int = 1) -> Any:
    samples = keras.Input(workload.shape, dtype="int32" if workload.reads_tokens else "float32")
    head = keras.layers.Dense(workload.classes, activation="softmax")
    model = keras.Model(samples, head(through(workload.body, samples)))
    model.compile(
        optimizer=keras.optimizers.SGD(0.05, workload.momentum) if workload.momentum else "adam",
        loss="sparse_categorical_crossentropy",
        metrics=["accuracy"],
        steps_per_execution=steps_per_execution,
    )
    return model


def prepare(workload: catalog.Workload, files: Files) -> None:
    keras.utils.set_random_seed(1)
    generator = np.random.default_rng(1)
    count = workload.steps * workload.batch_size
    x: Any
    if workload.reads_tokens:
        x = generator.integers(catalog.TOKENS, size=(count, *workload.shape), dtype=np.int32)
    else:
        x = generator.standard_normal((count, *workload.shape), dtype=np.float32)
    np.savez(files.epoch, x0=x, y0=generator.integers(workload.classes, size=count, dtype=np.int32))
    model = build(workload)
    model.save(files.model)
    np.save(files.expected, model.predict_on_batch(x[: workload.batch_size]))


def publish_keras(task: str, time: float) -> None:
    backend = keras.backend.backend()
    versions = f"{keras.__version__} on {importlib.import_module(backend).__version__}"
    publish(f"Keras ({backend})", versions, task, time)


def train(workload: catalog.Workload, files: Files) -> None:
    data = dict(np.load(files.epoch))
    # TensorFlow can run many short steps without returning to Python. JAX gains nothing from that.
    grouped = keras.backend.backend() == "tensorflow" and workload.steps >= 128
    model = build(workload, steps_per_execution=64 if grouped else 1)
    epoch = seconds(lambda: model.fit(data["x0"], data["y0"], workload.batch_size, verbose=0))
    publish_keras("train", epoch / workload.steps)


def predict_with_litert(model: Any, row: Any) -> None:
    tf = importlib.import_module("tensorflow")
    litert = importlib.import_module("ai_edge_litert.interpreter")
    freezer = importlib.import_module("tensorflow.python.framework.convert_to_constants")
    graph = tf.function(model).get_concrete_function(tf.TensorSpec.from_tensor(tf.constant(row)))
    graph = freezer.convert_variables_to_constants_v2(graph, lower_control_flow=False)
    flatbuffer = tf.lite.TFLiteConverter.from_concrete_functions([graph]).convert()
    for threads in thread_choices():
        interpreter = litert.Interpreter(model_content=flatbuffer, num_threads=threads)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], row)
        publish("LiteRT", version("ai-edge-litert"), "predict", seconds(interpreter.invoke))


def predict(workload: catalog.Workload, files: Files) -> None:
    row = np.load(files.epoch)["x0"][:1]
    model = build(workload)
    publish_keras("predict", seconds(lambda: model.predict_on_batch(row)))
    if keras.backend.backend() == "tensorflow":
        predict_with_litert(model, row)


if __name__ == "__main__":
    task, name, folder = sys.argv[1:]
    tasks = {"prepare": prepare, "train": train, "predict": predict}
    tasks[task](catalog.WORKLOADS[name], Files(Path(folder)))
