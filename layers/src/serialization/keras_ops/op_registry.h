#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cornu/framework/tree.h"
#include "serialization/keras_ops/op_arguments.h"

namespace cornu::detail {

/// @name The Python modules of Keras's ops
/// @{
inline constexpr std::string_view kNumpy = "keras.src.ops.numpy";
inline constexpr std::string_view kNn = "keras.src.ops.nn";
inline constexpr std::string_view kMath = "keras.src.ops.math";
inline constexpr std::string_view kCore = "keras.src.ops.core";
inline constexpr std::string_view kImage = "keras.src.ops.image";
inline constexpr std::string_view kActivations = "keras.src.activations.activations";
/// @}

/// How cornu computes one function of `keras.ops`, which a file names by its Python class.
struct OpClass {
  std::string_view module;
  std::string_view name;
  std::function<Tree(OpArguments&)> run;
  /// A setting that changes nothing here, and that is not written back since older Keras lacks it.
  std::string_view dropped_setting = {};
};

/// All the ops that cornu can read from a file.
const std::vector<OpClass>& op_classes();

/// Elementwise ops, reductions, layout, products and pooling.
std::vector<OpClass> basic_op_classes();

/// Ops composed of the basic ones: diagonals, statistics, linear algebra and attention.
std::vector<OpClass> derived_op_classes();

/// Ops on images.
std::vector<OpClass> image_op_classes();

}  // namespace cornu::detail
