#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cornu/features/answers.h"
#include "cornu/features/data_source.h"
#include "cornu/features/options.h"
#include "cornu/features/samples.h"

namespace cornu {
namespace detail {
struct EncoderState;
}

/// When a classifier of two classes says the one that matters.
struct Threshold {
  std::string positive;      ///< That class.
  double probability = 0.5;  ///< It is chosen above this.
};

/// A table's column, as the model's input holds it.
struct EncodedColumn {
  std::string name;                     ///< As in the header.
  std::vector<std::int64_t> positions;  ///< Along the input's last axis. A date or a text has
                                        ///< several; none if it is an input of its own.
};

/// Turns rows, pictures, texts and arrays into a model's tensors, and its outputs into named
/// answers.
///
///     Model model = load_model("flats.keras");
///     Encoder encoder(model);
///     Answer answer = encoder.predict(model, {{"rooms", 2}, {"district", "centre"}});
///     std::cout << answer.label << ' ' << answer["quickly"];
///
/// It holds all that was decided about the training data, and travels in the model's file. Cheap to
/// copy. Any number of threads may use its `const` members at once. Whatever reads data throws
/// `FileError` with all the problems that it found in them.
class Encoder {
 public:
  /// One that has decided nothing, for a model that is still to be made.
  Encoder();
  /// The one that travels in `model`. If there is none, it gives data as that model takes them.
  explicit Encoder(const Model& model);

  /// Reads samples to train on, and decides from those that are not held out whatever is still
  /// open: each column's kind and format, the classes, vocabularies and statistics.
  TrainingData fit(const DataSource& data, const EncoderOptions& options = {});
  /// Puts this into the model's metadata, beside what else they hold, and so into its files.
  void store_in(Model& model) const;

  /// Reads samples with their targets, to evaluate on.
  Samples read(const DataSource& data, const EncoderOptions& options = {}) const;
  /// Reads samples without their targets, to predict for.
  Samples read_inputs(const DataSource& data, const EncoderOptions& options = {}) const;
  /// A batch of inputs. Each row needs a cell for each of `columns()`, and may have others. For a
  /// model of texts it has one cell, of any name. A forecast's rows are one series, oldest first.
  Tensor encode(std::span<const Row> rows, const EncoderOptions& options = {}) const;
  /// The same, but a list for a model of several inputs, each of which takes the cell of its name.
  Tree encode_inputs(std::span<const Row> rows, const EncoderOptions& options = {}) const;

  /// An answer for each sample in a batch of outputs.
  std::vector<Answer> decode(const Tree& outputs) const;
  /// The class that these `probabilities` decide for: the likeliest, unless there is a threshold.
  std::size_t choose(std::span<const float> probabilities) const;

  /// The answer for one row.
  Answer predict(const Model& model, const Row& row, const EncoderOptions& options = {}) const;
  /// An answer for each sample, and one without values for each empty row of a table.
  std::vector<Answer> predict_all(const Model& model, const DataSource& data,
                                  const EncoderOptions& options = {}) const;
  /// Gives `use` those answers one by one.
  void predict_each(const Model& model, const Samples& samples, std::int64_t batch_size,
                    FunctionRef<void(const Answer&)> use) const;

  /// The class of each output; none for a regression.
  const std::vector<std::string>& classes() const;
  /// What is predicted: a table's target columns, with such as "+1" after a forecast's.
  std::vector<std::string> targets() const;
  /// The columns that a table must have.
  std::vector<EncodedColumn> columns() const;
  /// The threshold, if one was set.
  std::optional<Threshold> threshold() const;
  /// Sets it. Throws `ValueError` unless there are two classes, and one is `positive`.
  void set_threshold(const Threshold& threshold);

 private:
  std::shared_ptr<const detail::EncoderState> state_;
};

}  // namespace cornu
