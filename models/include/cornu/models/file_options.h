#pragma once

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
};

}  // namespace cornu
