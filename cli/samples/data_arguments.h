#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "command.h"
#include "cornu/models/model.h"
#include "samples/holdout.h"

// From the user's files to samples, and from a model's outputs back to the user's words.

namespace cornu::cli {

/// What a command does with its data, which decides the parts that it needs.
enum class Purpose : std::uint8_t { fit, evaluate, predict };

/// What one sample's input is.
enum class Modality : std::uint8_t {
  array,   ///< Numbers of any shape, from NumPy or HDF5 files.
  table,   ///< A vector with one number for each column.
  images,  ///< (height, width, channels) or (height, width), from 0 to 255.
  text,    ///< A vector of token ids, padded at its end with 0.
};

/// Samples that can be read in any order, from memory or from their files.
struct Samples {
  std::int64_t count() const { return *rows.cardinality(); }
  /// For `Model::fit`, `evaluate` and `predict`.
  Dataset batches(std::int64_t size, bool shuffle = false) const;
  /// The first `count` samples, or all if there are fewer, in memory.
  Batch first(std::int64_t count) const;
  /// The samples to train on, and the `share` of them to validate on.
  std::pair<Samples, Samples> split(double share) const;

  /// One element for each sample: the list {x}, {x, y} or {x, y, sample_weight}.
  Dataset rows;
  /// Where the user finds a sample, such as "row 17" or "cats/3.png".
  std::function<std::string(std::int64_t index)> name_of;
  Tree in_memory = {};  ///< The same list with all samples, unless they stay in their files.
  std::function<Tree(std::int64_t index)> read = {};  ///< Reads one element if they do.
  /// Reads `count` neighbouring elements as one batch, where that is quicker than one by one.
  std::function<Tree(std::int64_t first, std::int64_t count)> read_run = {};
  Holdout holdout = {};
  /// How many more samples there were, of classes that the model does not have.
  std::int64_t of_unknown_classes = 0;

  /// The first column of predictions, by which the user joins them back, if they have one.
  std::string id_name = {};
  std::function<std::string(std::int64_t index)> id_of = {};
  /// For each empty row of a table, the sample that follows it. It gets an empty line.
  std::vector<std::int64_t> empty_rows = {};
  bool are_files = false;  ///< Whether `name_of` gives a path.
};

/// What a new model must know about its data.
struct DataDescription {
  /// The layers between a symbolic `input` of this shape and dtype and the model proper:
  /// imputation, normalization and one-hot encoding, or scaling and a channel axis for pixels.
  /// The result is float32, except that token ids stay as they are.
  std::function<Tensor(const Tensor&)> preprocess = {};
  /// The layer that gives a regression's outputs the mean and spread of its targets.
  std::function<Tensor(const Tensor&)> postprocess = {};

  Modality modality = Modality::array;
  TensorSpec input = {};             ///< Of one sample.
  std::int64_t vocabulary_size = 0;  ///< For text, the number of ids.
  /// If there are any, each target is an integer scalar that stands for one of these. A model
  /// then ends in a softmax over them. If there are none, the task is a regression.
  std::vector<std::string> class_names = {};
  std::int64_t outputs = 0;  ///< The number of classes, or of a regression's values.
  /// The samples whose class the model does not have. Only `Purpose::evaluate` allows any.
  std::vector<std::int64_t> of_unknown_classes = {};
  Config metadata = {};  ///< For `Model::set_metadata`.
};

/// Samples for a model that does not exist yet.
struct DescribedSamples {
  Samples samples;
  DataDescription description;
};

/// --data, and the flags that say how to read it. Notes on what was done go to standard error.
struct DataArguments {
  void declare(Arguments& arguments, Purpose purpose);

  /// Reads the samples as `model` takes them, by its metadata if it has any. For `Purpose::fit`,
  /// it stores in the model's metadata what `predict` needs later, such as the class names.
  Samples read_for(Model& model, Purpose purpose) const;
  /// Reads samples to train a new model on.
  DescribedSamples read_and_describe() const;

  std::string path;
  std::string target;      ///< The column or array to predict.
  std::string ignore;      ///< Columns to leave out, between commas.
  std::string categories;  ///< Columns whose numbers are labels, between commas.
  std::string numbers;     ///< Columns that are inputs though they look like identifiers.
  std::string na;          ///< "label" or "missing", for a target that says NA.
  std::string task;        ///< "classification" or "regression", where the targets could be either.
  std::string decimal;     ///< "point" or "comma", where a table could have either.
  std::string header;      ///< "yes" or "no", where a table's first row could be either.
  std::string image_size;  ///< Such as "64x64".
  std::string image_recipe;     ///< The name of an `ImageRecipe`, in place of the model's own.
  double validation_split = 0;  ///< The share of the samples from which nothing may be learnt.
  bool keeps_order = false;     ///< Whether those are the last ones, whatever the data.
  /// Whether to choose samples and columns as release 0.1.0 did, for a run that it began.
  bool resumes_version1 = false;
  bool quiet = false;
  bool is_divided = false;  ///< Among ranks, of which each reads only its own samples.
};

/// The class names in the model's metadata; none if it has none.
std::vector<std::string> class_names_of(const Model& model);

/// Predicts batch by batch, and writes CSV to `path`, or to standard output if that is empty: for
/// each sample its id, and its class and the probability of each class, or its values. Unless it
/// may `overwrite`, it replaces only earlier predictions.
void write_predictions_csv(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite);

/// Predicts batch by batch, and writes the outputs to the .npz file `path` as y0, y1 and so on.
/// Unless it may `overwrite`, it replaces only earlier predictions.
void write_predictions_npz(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite);

}  // namespace cornu::cli
