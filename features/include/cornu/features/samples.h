#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cornu/models/model.h"

namespace cornu {

/// Encoded samples that can be read in any order, from memory or from their files.
struct Samples {
  /// How many there are.
  std::int64_t count() const { return *rows.cardinality(); }
  /// For `Model::fit`, `evaluate` and `predict`.
  Dataset batches(std::int64_t size, bool shuffle = false) const;
  /// The first `count` samples, or all if there are fewer, in memory.
  Batch first(std::int64_t count) const;
  /// Those at these `indices`.
  Samples at(std::vector<std::int64_t> indices) const;

  /// One element for each sample: the list {x}, {x, y} or {x, y, sample_weight}.
  Dataset rows;
  /// Where the user finds a sample, such as "row 17" or "cats/3.png".
  std::function<std::string(std::int64_t index)> name_of;
  Tree in_memory = {};  ///< The same list with all samples, unless they stay in their files.
  std::function<Tree(std::int64_t index)> read = {};  ///< Reads one element if they do.
  /// Reads `count` neighbouring elements as one batch, where that is quicker than one by one.
  std::function<Tree(std::int64_t first, std::int64_t count)> read_run = {};
  /// How many more samples there were, of classes that the model does not have.
  std::int64_t of_unknown_classes = 0;

  /// What joins answers back to these samples: a column of ids, "row" or "file"; empty for arrays.
  std::string id_name = {};
  std::function<std::string(std::int64_t index)> id_of = {};  ///< Empty where rows are counted.
  /// For each empty row of a table, the sample that follows it.
  std::vector<std::int64_t> empty_rows = {};
  bool are_files = false;  ///< Whether `name_of` gives a path.

  /// For strings, whose tensors differ in size from batch to batch. If it is set, the elements have
  /// a number in place of x, and this gives the inputs for a batch of those.
  std::function<Tree(const Tensor& numbers)> inputs_of = {};
};

/// Gives `use` the model's outputs for one or more batches at a time, so that they need not all fit
/// into memory.
void predict_in_pieces(const Model& model, const Samples& samples, std::int64_t batch_size,
                       FunctionRef<void(const Tree& outputs)> use);

/// What one sample's input is.
enum class Modality : std::uint8_t {
  array,   ///< Numbers of any shape, from NumPy or HDF5 files.
  table,   ///< A vector that stands for one row.
  series,  ///< (window, width): such vectors for consecutive rows.
  images,  ///< (height, width, channels) or (height, width), from 0 to 255.
  text,    ///< A vector of token ids, padded at its end with 0.
  audio,   ///< A vector of samples from -1 to 1.
};

/// What a new model must know about its data. All of it comes from the training samples.
struct DataDescription {
  /// Adds the layers between a symbolic `input` and the model proper: imputation, scaling, clipping
  /// and one-hot encoding. The result is float32, except that a text's token ids stay as they are.
  std::function<Tensor(const Tensor& input)> preprocess = {};
  /// For a regression, adds the layers that give its outputs the targets' scale.
  std::function<Tensor(const Tensor& outputs, const Tensor& input)> postprocess = {};
  /// The outputs of a guess that has learnt nothing: the classes' shares, the targets' mean or
  /// median, or in a forecast their last values.
  std::function<Tensor(const Tensor& input)> baseline = {};

  Modality modality = Modality::array;  ///< What the input is.
  TensorSpec input = {};                ///< Of one sample.
  std::int64_t vocabulary_size = 0;     ///< For text, the number of ids.
  std::int64_t outputs = 0;             ///< The number of classes, or of a regression's values.
  /// The samples of each class. Each target is then an int32 scalar, and the model ends in a
  /// softmax. Empty for a regression.
  std::vector<std::int64_t> class_counts = {};
  /// Whether a regression is to estimate medians, which outliers do not move, and not means. That
  /// is so for a table, unless many targets are 0, as claims or rainfall are, or most are one
  /// value.
  bool estimates_median = false;
  bool is_in_time_order = false;  ///< Whether the latest samples are the ones to hold out.
};

/// What `Encoder::fit` gives.
struct TrainingData {
  Samples training;                        ///< To train on.
  std::optional<Samples> validation = {};  ///< Those that were held out, if any.
  DataDescription description = {};        ///< For a model that exists, only `class_counts`.
};

}  // namespace cornu
