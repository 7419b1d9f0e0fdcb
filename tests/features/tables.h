#pragma once

#include <functional>
#include <string>

#include "cornu/features/encoder.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/network.h"
#include "support/files.h"

namespace cornu::testing {

/// A number from 0 to 1 that does not follow the order of the rows.
inline double scattered(int row) { return row * 37 % 101 / 100.0; }

/// An encoder, and what it says about the tables that a test makes up.
class EncodedTables : public ::testing::Test {
 protected:
  std::string file(const std::string& text) {
    return folder_.write(std::to_string(++files_) + ".csv", text);
  }

  std::string table(const std::string& header, int rows,
                    const std::function<std::string(int)>& row) {
    std::string text = header + '\n';
    for (int i = 0; i < rows; ++i) text += row(i) + '\n';
    return file(text);
  }

  /// `options` with the notes going to `notes_`.
  EncoderOptions noting(EncoderOptions options = {}) {
    notes_.clear();
    options.on_note = [this](std::string_view note) { (notes_ += note) += '\n'; };
    return options;
  }

  /// Fits a new encoder, by default for the target y.
  TrainingData fit(const DataSource& data, EncoderOptions options = {}) {
    if (options.target.empty()) options.target = {"y"};
    encoder_ = Encoder();
    return encoder_.fit(data, noting(options));
  }

  /// An untrained model of one dense layer, which carries the encoder.
  Model model_for(const DataDescription& data) const {
    const bool classifies = !data.class_counts.empty();
    const Tensor x = input(data.input.shape);
    const Tensor y =
        make<Dense>({.units = data.outputs, .activation = classifies ? "softmax" : "linear"})(
            data.preprocess(x));
    Model model(make<Network>(x, classifies ? y : data.postprocess(y, x)));
    model.compile(
        {.optimizer = "adam", .loss = classifies ? "sparse_categorical_crossentropy" : "mse"});
    encoder_.store_in(model);
    return model;
  }

  std::vector<float> encoded(const Row& row) {
    return encoder_.encode({&row, 1}, noting()).to_vector<float>();
  }

  static std::vector<float> inputs_of(const Samples& samples) {
    return samples.first(samples.count()).x.tensor().to_vector<float>();
  }

  static std::vector<float> targets_of(const Samples& samples) {
    return samples.first(samples.count()).y.tensor().to_vector<float>();
  }

  const TemporaryFolder folder_;
  Encoder encoder_;
  std::string notes_;
  int files_ = 0;
};

}  // namespace cornu::testing
