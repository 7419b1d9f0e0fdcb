#pragma once

#include <optional>
#include <vector>

#include "cornu/io/elements.h"
#include "hdf5/cursor.h"

namespace cornu::io::hdf5 {

/// The type of the elements of a dataset or an attribute.
struct Datatype {
  enum class Text : std::uint8_t { kNone, kFixedLength, kVariableLength };

  std::uint64_t size = 0;  ///< Of one element in the file.
  /// Empty unless it is a number of an ordinary layout. An odd one is in practice damage.
  std::optional<Element> element = {};
  bool is_big_endian = false;
  Text text = Text::kNone;
};

/// The shape of a dataset or an attribute.
struct Dataspace {
  std::uint64_t element_count() const;

  bool is_null = false;  ///< It has no elements, not even the one of a scalar.
  std::vector<std::uint64_t> shape = {};
  std::vector<std::uint64_t> max_shape = {};  ///< `kUndefined` for an unlimited axis.
};

Datatype read_datatype(Cursor message);
Dataspace read_dataspace(Cursor message);

}  // namespace cornu::io::hdf5
