#pragma once

#include <span>
#include <string_view>

#include "cornu/layers/strings.h"

// How strings reach a network as numbers.
//
// Strings of some shape are a uint32 tensor with two more axes. Each string has a row for each
// layer that reads it: the layer's tag, then each id plus 1, then zeros. A layer finds its row by
// the tag, so one input may feed many layers, at any depth of nested networks.

namespace cornu::detail {

/// The spec of a symbolic tensor for strings of `shape`.
TensorSpec string_spec(const Shape& shape);
/// Whether a symbolic tensor's `spec` is such a one.
bool is_string_spec(const TensorSpec& spec);
/// The shape and dtype of a symbolic tensor as Keras's files have them.
Shape keras_shape(const TensorSpec& spec);
std::string keras_dtype(const TensorSpec& spec);

/// Whether an argument of a `StringReader`'s call stands for strings.
bool holds_strings(const Tensor& tensor);
/// Throws if any of the symbolic `inputs` is strings, and `layer` cannot take those.
void check_string_use(const Layer& layer, const Tree& inputs);

/// The tensor for `strings` of `shape`, as input number `index` of `network`.
Tensor encode_strings(const Network& network, std::size_t index,
                      std::span<const std::string_view> strings, const Shape& shape);

}  // namespace cornu::detail
