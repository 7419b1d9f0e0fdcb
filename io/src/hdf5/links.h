#pragma once

#include <optional>
#include <vector>

#include "hdf5/object.h"

namespace cornu::io::hdf5 {

/// An entry of a group.
struct Link {
  std::string_view name;
  std::optional<Address> target;  ///< Empty for a soft or external link.
};

/// A group's entries, sorted by name.
std::vector<Link> links_of(const Object& group);

}  // namespace cornu::io::hdf5
