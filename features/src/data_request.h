#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cornu/features/encoder.h"
#include "encoder_state.h"
#include "holdout.h"
#include "messages.h"

// What the readers behind `Encoder` share.

namespace cornu::detail {

/// What the samples are for, which decides the parts that they need.
enum class Purpose : std::uint8_t { fit, evaluate, predict };

/// One reading of a `DataSource`.
struct DataRequest {
  const std::string& path() const { return source.path(); }
  const CsvOptions& csv_options() const;
  /// Whether the source is a table that has been read.
  bool has_table() const;
  /// The source as a table, which is read only the first time.
  CsvTable table() const;

  /// Tells the user what was done.
  void note(const std::string& text) const;
  /// Which of `count` samples are trained on, and which held out.
  SplitIndices split(std::int64_t count, const SampleOrder& order) const;

  /// The model's symbolic inputs or outputs; nothing if there is no model, or it does not tell
  /// them.
  Tree inputs() const;
  Tree outputs() const;
  /// Whether the encoder was fitted to this kind of data, such as "table".
  bool was_made_for(const char* kind) const { return stored.get("kind") == Config(kind); }
  /// Whether a text file is one sample.
  bool takes_texts() const { return was_made_for("text") || state.has_one_string_input(); }
  /// Whether a model is still to be made for these data.
  bool is_new() const { return !state.model && stored.is_null(); }
  /// Whether a run of format version 1 is resumed, whose rules then hold.
  bool is_version1() const { return options.resumes_version1; }
  /// Whether the model has a layer that fills in empty cells.
  bool imputes() const { return is_new() || stored.get("imputes") == Config(true); }
  /// Whether 007 and 7 are one label: for a model that numbers its classes itself, or of version 1.
  bool labels_by_value() const {
    return is_new() ? is_version1() : stored.get("labels_by_value") != Config(false);
  }
  /// Whether samples of this size are loaded at once. Others stay in their files.
  bool keeps_in_memory(std::size_t bytes) const {
    return !options.stays_on_disk && bytes <= std::size_t{128} << 20;
  }

  const DataSource& source;
  const EncoderOptions& options;
  Purpose purpose;
  const EncoderState& state;
  const Config& stored = state.stored;
  /// By column, the values that came as numbers and are not in the table's cells; else NaN.
  std::map<std::size_t, std::vector<double>> given_numbers = {};
};

/// What a reader finds, apart from the samples.
struct Findings : DataDescription {
  Config decisions = {};  ///< For `EncoderState::stored`.
  SplitIndices split = {};
  /// The samples whose class the model does not have. Only `Purpose::evaluate` allows any.
  std::vector<std::int64_t> of_unknown_classes = {};
  std::vector<std::int32_t> class_ids = {};  ///< Of each sample, if the targets are classes.
};

/// @name The readers
/// @{
Samples read_table(const DataRequest& request, Findings& findings);
Samples read_arrays(const DataRequest& request, Findings& findings);
Samples read_files(const DataRequest& request, Findings& findings);
/// Whichever of these suits the source, after a check that the options do too.
Samples read_samples(const DataRequest& request, Findings& findings);
/// @}

/// Gives the input for one file.
using ReadFile = std::function<Tensor(const std::string& path)>;

/// Decides how the WAV files at `paths` are read.
ReadFile sound_reader(const DataRequest& request, const std::vector<std::string>& paths,
                      Findings& findings);

/// The token ids of a text, for an encoder that was fitted to texts.
std::function<Tensor(std::string_view)> text_encoder(const Config& stored);

/// Samples from the list {x}, {x, y} or {x, y, sample_weight}.
Samples samples_in_memory(const Tree& tensors, std::function<std::string(std::int64_t)> name_of);
/// Samples of which `read` gives one such list when it is needed.
Samples samples_in_files(std::int64_t count, const std::function<Tree(std::int64_t)>& read,
                         std::function<std::string(std::int64_t)> name_of);

/// Samples of which `read_run` gives such a list for any run of neighbours, as a batch.
Samples samples_in_runs(std::int64_t count,
                        const std::function<Tree(std::int64_t first, std::int64_t count)>& read_run,
                        std::function<std::string(std::int64_t)> name_of);

/// Whether numeric targets stand for classes: by --task, or since they are few and whole.
bool are_classes(const DataRequest& request, std::span<const double> targets);

/// Numbers `labels` as the model's classes are, and gives them in the form that its loss takes.
/// `place_of` names a sample for a message.
Tensor class_targets(const DataRequest& request, const Categories& labels,
                     const std::function<std::string(std::int64_t)>& place_of, Findings& findings);

/// Counts the classes of the training samples, and notes those that have none.
void describe_classes(const DataRequest& request, Findings& findings);

/// Describes a regression on `targets`, which has one row for each training sample.
void describe_regression(const Tensor& targets, DataDescription& description);

/// The layer that gives each column of `rows` the mean 0 and the variance 1, NaN aside.
std::function<Tensor(const Tensor&)> normalization_for(const Tensor& rows);

/// The layers that give pictures a channel axis, and values from 0 to 1.
Tensor scaled_pixels(const Tensor& pictures);

}  // namespace cornu::detail
