#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cornu/data/csv.h"
#include "samples/data_arguments.h"

// What the readers behind `DataArguments` share. docs/data.md describes the metadata.

namespace cornu::cli {

using detail::concat;

/// One reading of --data.
struct DataRequest {
  /// Tells the user what was done.
  void note(const std::string& text) const;
  /// Which of `count` samples a new model may take its statistics and vocabularies from.
  std::vector<std::int64_t> training_indices(std::int64_t count, const Holdout& holdout) const;

  /// The model's symbolic inputs or outputs; nothing if there is no model, or it does not know
  /// them.
  Tree inputs() const;
  Tree outputs() const;
  /// Whether the model's metadata were made for this kind of data, such as "table".
  bool was_made_for(const char* kind) const { return stored.get("kind") == Config(kind); }
  /// Whether a model is still to be made for these data.
  bool is_new() const { return model == nullptr; }
  /// Whether a run of format version 1 is resumed, whose rules then hold.
  bool is_version1() const { return arguments.resumes_version1; }
  /// Whether the model has a layer that fills in empty cells.
  bool imputes() const { return is_new() || stored.get("imputes") == Config(true); }
  /// Whether 007 and 7 are one label: for a model that numbers its classes itself, or of version 1.
  bool labels_by_value() const {
    return is_new() ? is_version1() : stored.get("labels_by_value") != Config(false);
  }
  /// Whether samples of this size are loaded at once. Others stay in their files.
  bool keeps_in_memory(std::size_t bytes) const {
    return !arguments.is_divided && bytes <= std::size_t{128} << 20;
  }

  const DataArguments& arguments;
  Purpose purpose = Purpose::fit;
  const Model* model = nullptr;  ///< Null if one is to be made for these data.
  Config stored = {};            ///< What `stored_format` gives for it.
};

/// @name The readers. Each leaves in `description.metadata` what `stored_format` gives later.
/// @{
DescribedSamples read_table(const DataRequest& request);
DescribedSamples read_arrays(const DataRequest& request);
DescribedSamples read_files(const DataRequest& request);
/// @}

/// The part of a model's metadata that says how its data are read; null if it has none.
Config stored_format(const Model& model);

/// Samples from the list {x}, {x, y} or {x, y, sample_weight}.
Samples samples_in_memory(const Tree& tensors, std::function<std::string(std::int64_t)> name_of);
/// Samples of which `read` gives one such list when it is needed.
Samples samples_in_files(std::int64_t count, const std::function<Tree(std::int64_t)>& read,
                         std::function<std::string(std::int64_t)> name_of);

/// Whether the model's loss takes its outputs for logits.
bool gives_logits(const Model& model);

/// Whether numeric targets stand for classes: by --task, or since they are few and whole.
bool are_classes(const DataRequest& request, std::span<const double> targets);

/// Numbers `labels` as the model's classes are, and gives them in the form that its loss takes.
/// Enters the classes in `description`, and the samples that are of none. `place_of` names a sample
/// for a message.
Tensor class_targets(const DataRequest& request, const Categories& labels,
                     const std::function<std::string(std::int64_t)>& place_of,
                     DataDescription& description);

/// Enters in `description` a regression on `targets`, which has one row for each sample.
void describe_regression(const Tensor& targets, DataDescription& description);

/// The layer that gives each column of `rows` the mean 0 and the variance 1, NaN aside.
std::function<Tensor(const Tensor&)> normalization_for(const Tensor& rows);

/// The layers that give pictures a channel axis, and values from 0 to 1.
Tensor scaled_pixels(const Tensor& pictures);

/// The first few `names`, in quotes: for notes.
std::string listed(std::span<const std::string> names);

/// "1 row" or "2 rows".
std::string counted(std::int64_t count, const std::string& noun);

Config list_of(std::span<const std::string> strings);
/// The strings of a list; none for null.
std::vector<std::string> strings_of(const Config& list);

}  // namespace cornu::cli
