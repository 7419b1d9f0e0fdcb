#pragma once

#include <cstdint>
#include <memory>

#include "cornu/framework/tree.h"

namespace cornu::detail {

/// The size of the first axis, which all tensors in `tensors` must share.
std::int64_t row_count(const Tree& tensors);

/// `count` rows of each tensor from row `first` on, uncopied. The result keeps `owner` alive, which
/// must keep `tensors` alive unless the caller does.
Tree row_range(const Tree& tensors, std::int64_t first, std::int64_t count,
               const std::shared_ptr<const void>& owner = nullptr);

}  // namespace cornu::detail
