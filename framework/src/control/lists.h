#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "cornu/framework/internal/op.h"

// Ops that hold graphs take flat lists that consist of several groups. These helpers join and split
// such lists.

namespace cornu::detail {

using List = std::vector<Tensor>;

/// The concatenation of `groups`.
List joined(std::initializer_list<Inputs> groups);

/// Takes the first `count` items off `items`.
template <typename T>
std::span<T> take_first(std::span<T>& items, std::size_t count) {
  return std::exchange(items, items.subspan(count)).first(count);
}

/// `list` as the result of an op's rule.
inline Tensors as_outputs(const List& list) { return {list.begin(), list.end()}; }

/// The `items` whose flag is set.
List chosen(Inputs items, std::span<const bool> flags);

/// The inverse of `chosen`, with undefined tensors where a flag is not set.
List spread(Inputs items, std::span<const bool> flags);

/// For each item, whether it is defined.
Flags which_are_defined(Inputs items);
/// For each item, whether it is floating-point.
Flags which_are_floating(Inputs items);

/// `items`, with zeros like the matching one of `likes` for each that is undefined.
List zero_filled(Inputs items, Inputs likes);

}  // namespace cornu::detail
