#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "cornu/framework/internal/op.h"

// Ops that hold graphs take flat lists made of several groups. These put them together and apart.

namespace cornu::detail {

using List = std::vector<Tensor>;

List joined(std::initializer_list<Inputs> groups);

/// Takes the first `count` items off `items`.
template <typename T>
std::span<T> take_first(std::span<T>& items, std::size_t count) {
  return std::exchange(items, items.subspan(count)).first(count);
}

inline Tensors as_outputs(const List& list) { return {list.begin(), list.end()}; }

/// The `items` whose flag is set.
List chosen(Inputs items, std::span<const bool> flags);

/// The inverse of `chosen`, with undefined tensors where a flag is not set.
List spread(Inputs items, std::span<const bool> flags);

Flags which_are_defined(Inputs items);
Flags which_are_floating(Inputs items);

/// `items`, with zeros like the matching one of `models` for each that is undefined.
List zero_filled(Inputs items, Inputs models);

}  // namespace cornu::detail
