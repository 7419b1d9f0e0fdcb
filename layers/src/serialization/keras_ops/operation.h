#pragma once

#include <vector>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/operand.h"
#include "cornu/framework/options.h"
#include "cornu/layers/layer.h"

// The functions of `keras.ops` as steps of a functional model.

namespace cornu::detail {

/// A number, nested lists of numbers, or an array that Keras serialized.
Tensor constant_of(const Config& config);

/// What one call of an op was given. Keras puts some of it in the op's config and some in its node.
class OpArguments {
 public:
  /// `tensors` stand for the symbolic ones that Keras calls `histories`.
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

inline constexpr std::string_view kNumpy = "keras.src.ops.numpy";
inline constexpr std::string_view kNn = "keras.src.ops.nn";
inline constexpr std::string_view kMath = "keras.src.ops.math";
inline constexpr std::string_view kCore = "keras.src.ops.core";
inline constexpr std::string_view kImage = "keras.src.ops.image";
inline constexpr std::string_view kActivations = "keras.src.activations.activations";

/// One of Keras's classes of ops.
struct OpClass {
  std::string_view module;
  std::string_view name;
  std::function<Tree(OpArguments&)> run;
  /// A setting that changes nothing here, and that is not written back since older Keras lacks it.
  std::string_view dropped_setting = {};
};

/// All that cornu can run.
const std::vector<OpClass>& op_classes();

/// Those among them for patterns, statistics and linear algebra.
std::vector<OpClass> derived_op_classes();

/// Those among them for images.
std::vector<OpClass> image_op_classes();

/// An op from a file. A network runs it like a layer whose inputs are the symbolic arguments, and
/// writes it back as it came.
class Operation : public Layer {
 public:
  /// Whether an entry among the "layers" of a functional model is an op.
  static bool describes(const Config& entry);

  Operation(const Config& entry, std::vector<Config> histories);

  /// The entry again, with `operands` for its symbolic arguments.
  Config entry(const std::vector<Config>& operands) const;

 private:
  Tree call(const Tree& inputs) override;

  Config entry_;
  std::vector<Config> histories_;
  const OpClass* class_;
};

/// The entry for an op that C++ code applied to symbolic tensors, which `operands` describe.
Config function_entry(const Origin& origin, const std::string& name, std::vector<Config> operands);

}  // namespace cornu::detail
