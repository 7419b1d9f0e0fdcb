#pragma once

#include <functional>

#include "hdf5/walk.h"

// Every caller wants all the entries of a tree, so keys are never compared.

namespace cornu::io::hdf5 {

/// The bytes of a field that counts up to `largest`.
std::size_t bytes_to_count(std::uint64_t largest);

/// Visits what the leaves of a version 1 B-tree point to, each with the key before it.
void visit_btree1(Walk& walk, Address root, std::size_t key_size,
                  const std::function<void(Cursor key, Address child)>& visit);

/// Visits the records of a version 2 B-tree, in no particular order.
void visit_btree2(Walk& walk, Address header, const std::function<void(Cursor record)>& visit);

}  // namespace cornu::io::hdf5
