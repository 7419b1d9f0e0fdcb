#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cornu/framework/operand.h"
#include "cornu/framework/options.h"

// The functions of `keras.ops`, called by Keras's names with Keras's arguments. Model files and the
// Python back end both go through this one table.
//
// An argument is a `Tree`. Tuples are lists, a dtype is its name, a slice is a dictionary of
// "start", "stop" and "step", and an ellipsis is the string "...".

namespace cornu::detail {

/// @name The Python modules of Keras's ops
/// @{
inline constexpr std::string_view kNumpy = "keras.src.ops.numpy";
inline constexpr std::string_view kNn = "keras.src.ops.nn";
inline constexpr std::string_view kMath = "keras.src.ops.math";
inline constexpr std::string_view kLinalg = "keras.src.ops.linalg";
inline constexpr std::string_view kCore = "keras.src.ops.core";
inline constexpr std::string_view kImage = "keras.src.ops.image";
inline constexpr std::string_view kRandom = "keras.src.random.random";
inline constexpr std::string_view kActivations = "keras.src.activations.activations";
/// @}

class OpArguments;

/// How cornu computes one function of `keras.ops`.
struct OpClass {
  /// `signature` is as in Python, without defaults: "einsum(subscripts, *operands)".
  OpClass(std::string_view module, std::string_view name, std::string_view signature,
          std::function<Tree(OpArguments&)> run, std::string_view dropped_setting = {});

  std::string_view module;
  std::string_view name;  ///< The class by which a file names it; empty if no file can.
  std::string function;   ///< The name by which Keras calls its back end.
  std::vector<std::string> parameters;
  std::function<Tree(OpArguments&)> run;
  /// A setting that changes nothing here, and that is not written back since older Keras lacks it.
  std::string_view dropped_setting;
};

/// The whole table.
const std::vector<OpClass>& op_classes();

/// Arguments that were passed by keyword.
using Keywords = std::vector<std::pair<std::string, Tree>>;

/// The arguments of one call of an op, by the names of its parameters.
class OpArguments {
 public:
  /// Gives `positional` to the parameters that `keywords` leave, in order. That also suits a file,
  /// which has the settings in the op's config and only the operands in its inbound node.
  OpArguments(const OpClass& op, std::span<const Tree> positional, Keywords keywords,
              DType floatx = DType::float32);

  /// The op's results. Throws for each argument, other than None, that the op did not ask for.
  Tree run();

  /// The argument as it came; nothing if it is absent.
  const Tree& operator[](std::string_view name);
  /// The argument as a tensor or a number.
  Operand operand(std::string_view name);
  /// The argument as a tensor.
  Tensor tensor(std::string_view name = "x");
  /// The same, but undefined for None.
  Tensor optional_tensor(std::string_view name);
  /// The items of a list, or the entries of a tensor along its first axis.
  std::vector<Tensor> tensors(std::string_view name);

  /// The argument as a plain value; `fallback` if it is absent or None.
  template <typename T>
  T setting(std::string_view name, T fallback = {}) {
    read_setting(name, fallback);
    return fallback;
  }
  /// A setting that names axes: all of them if it is None, and `fallback` if it is absent.
  Axes axes(std::string_view name = "axis", const std::optional<Ints>& fallback = {});
  /// `x` in the dtype that the setting "dtype" names, if it names one.
  Tensor in_dtype(const Tensor& x);
  /// The dtype of new floating-point tensors where the call names none.
  DType floatx() const { return floatx_; }
  /// Accepts arguments that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names);

 private:
  void read_setting(std::string_view name, const Field& field);

  const OpClass& op_;
  Keywords arguments_;
  std::vector<bool> was_read_;
  DType floatx_;
};

/// The tensor for a number, for nested lists of numbers, or for an array that Keras serialized.
Tensor constant_of(const Config& config);

/// An argument as a tensor. Numbers and lists of them get the dtype that Keras would give them.
Tensor tensor_of(const Tree& argument);

/// An argument as plain values. Its tensors become nested lists, so they must have values.
Config config_of(const Tree& argument);

/// Whether an argument is Python's `...`.
bool is_ellipsis(const Tree& argument);

}  // namespace cornu::detail
