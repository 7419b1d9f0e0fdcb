#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hdf5/object.h"

namespace cornu::io::hdf5 {

/// The attributes of one object. Only those that are asked for are decoded.
class Attributes {
 public:
  explicit Attributes(const Object& object);

  /// The strings in an attribute; empty if there is none of that name.
  std::optional<std::vector<std::string>> strings(std::string_view name);

 private:
  struct Attribute {
    std::string_view name;
    std::uint64_t flags;
    Cursor datatype;
    Cursor dataspace;
    Cursor values;
  };

  void add_heap(Cursor info);
  void add_message(Cursor message);

  const Object& object_;
  GlobalHeap global_heap_;
  std::vector<Attribute> attributes_;
};

}  // namespace cornu::io::hdf5
