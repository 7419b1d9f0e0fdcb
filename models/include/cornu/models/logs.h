#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// The loss and the metrics by name, in the order in which they were added.
class Logs {
 public:
  /// A name with its result: a scalar, or one number for each class or threshold.
  using Entry = std::pair<std::string, Tensor>;

  /// The number under `name`. Throws `NotFoundError` if there is none, `ShapeError` for several.
  double operator[](std::string_view name) const;
  /// The result under `name`, in any shape. Throws `NotFoundError` if there is none.
  const Tensor& tensor(std::string_view name) const;
  /// Whether there is a result under `name`.
  bool contains(std::string_view name) const;

  /// Adds or replaces a result.
  void set(std::string_view name, Tensor value);
  /// Adds or replaces a number.
  void set(std::string_view name, double value);

  /// Iterates over the entries.
  auto begin() const { return entries_.begin(); }
  /// Ends that iteration.
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// What `fit` saw.
struct History {
  std::vector<std::int64_t> epoch = {};  ///< The number of each finished epoch, from 0.
  std::vector<Logs> logs = {};           ///< Their results. Those of validation begin with "val_".
  bool cancelled = false;                ///< Whether `FitOptions::cancel` ended the run.

  /// The number under `name` for each epoch that has it. Throws `NotFoundError` if none has.
  std::vector<double> operator[](std::string_view name) const;
};

/// "loss: 0.3121 - accuracy: 0.8874".
std::string to_string(const Logs& logs);
/// Writes the same.
std::ostream& operator<<(std::ostream& stream, const Logs& logs);
/// A dictionary of numbers, or of lists of them: Keras's `evaluate(return_dict=True)`.
Config to_config(const Logs& logs);
/// A dictionary of lists with an entry for each epoch: Keras's `History.history`.
Config to_config(const History& history);

}  // namespace cornu
