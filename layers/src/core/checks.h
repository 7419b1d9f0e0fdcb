#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/tensor.h"

// Checks of options and shapes that many layers share. Each throws a `ValueError` that names the
// option, or a `ShapeError`; the caller adds the layer's name.

namespace cornu::detail {

/// Both bounds are included.
void require_between(std::string_view option, std::int64_t value, std::int64_t least,
                     std::int64_t most);

/// `values` as one positive number for each of `rank` spatial axes. A single number is repeated.
Ints per_axis(std::string_view option, const Ints& values, int rank);

/// The size along `axis`, which must be known because a weight's shape depends on it.
std::int64_t known_size(const Shape& input, std::int64_t axis);

/// Whether `data_format` is "channels_first" and not "channels_last".
bool is_channels_first(std::string_view data_format);
/// `x`, which has `data_format`, with its channels last.
Tensor to_channels_last(const Tensor& x, std::string_view data_format);
/// The inverse of `to_channels_last`.
Tensor from_channels_last(const Tensor& x, std::string_view data_format);

}  // namespace cornu::detail
