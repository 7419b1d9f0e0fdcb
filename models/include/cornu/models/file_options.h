#pragma once

#include <map>
#include <string>

namespace cornu {

/// Options of `Model::save`.
struct SaveOptions {
  /// 2 writes an `.h5` file in the dialect that tf_keras and TensorFlow's Keras 2 open.
  int keras_version = 3;
};

/// Options of `load_model`.
struct LoadOptions {
  /// Whether to restore the optimizer, losses and metrics. A model that only predicts loads sooner
  /// and in less memory without them.
  bool compile = true;
  /// A file whose weights replace the model's own, or complete a JSON architecture.
  std::string weights = {};
  /// What `Lambda` layers compute, by their names: `{{"scale", "x / 127.5 - 1"}}`. It replaces the
  /// file's Python code, and is saved with the model.
  std::map<std::string, std::string> lambdas = {};
};

}  // namespace cornu
