#pragma once

#include <vector>

#include "cornu/framework/operand.h"
#include "cornu/framework/options.h"

namespace cornu::detail {

/// Whether an argument in a config refers to a symbolic tensor.
bool is_symbolic_argument(const Config& value);

/// The position of such an argument's "keras_history", which names its tensor, among `histories`.
std::size_t history_index(const std::vector<Config>& histories, const Config& argument);

/// The tensor for a number, for nested lists of numbers, or for an array that Keras serialized.
Tensor constant_of(const Config& config);

/// Reads the arguments of one call of an op. Keras saves the settings, such as an axis, in the op's
/// config, and the operands in its inbound node.
class OpArguments {
 public:
  /// `tensors` are the values of the symbolic arguments, which `histories` names in the same order.
  OpArguments(const Config& entry, const std::vector<Config>& histories,
              std::vector<Tensor> tensors);

  /// The argument at `position`, or under `keyword`, as the file has it; null if it is absent.
  const Config& raw(std::size_t position, std::string_view keyword = {});
  /// The same as a tensor or a number.
  Operand operand(std::size_t position, std::string_view keyword = {});
  /// The same as a tensor.
  Tensor tensor(std::size_t position = 0, std::string_view keyword = "x");
  /// The first argument as a list of tensors, or else all of them.
  std::vector<Tensor> tensors();
  /// Any part of an argument as a tensor.
  Tensor tensor_of(const Config& value) const;

  /// An entry of the op's config; `fallback` if it is absent or null.
  template <typename T>
  T setting(std::string_view name, T fallback = {}) {
    return settings_.take<std::optional<T>>(name).value_or(std::move(fallback));
  }
  /// A setting that names axes: all of them if it is null, and `fallback` if it is absent.
  Axes axes(std::string_view name = "axis", std::optional<Ints> fallback = {});

  /// Throws for each setting or keyword that nobody has asked for.
  void finish();

 private:
  const Config& node_;
  const std::vector<Config>& histories_;
  std::vector<Tensor> tensors_;
  ConfigReader settings_;
  ConfigReader keywords_;
};

}  // namespace cornu::detail
