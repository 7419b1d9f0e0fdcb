#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cornu::io {

/// The number types found in files.
enum class Element : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kComplex64,  ///< Only in NumPy's files.
};

/// NumPy's name for the type, such as "float32".
std::string_view name_of(Element element);
std::optional<Element> element_named(std::string_view name);
std::size_t size_of(Element element);

/// The type and shape of a row-major array.
struct ArrayInfo {
  Element element = Element::kFloat32;
  std::vector<std::int64_t> shape;

  /// Empty if a dimension is negative or the product overflows.
  std::optional<std::size_t> byte_size() const;
};

/// The type that readers give for these elements: int32 or int64 for every integer but uint8, else
/// the type itself.
Element tensor_element(Element element);

/// Copies elements, which need not be aligned, to `target` as `tensor_element(element)`. Throws,
/// naming `file`, for a uint64 beyond int64.
void copy_as_tensor_elements(const std::string& file, Element element,
                             std::span<const std::byte> source, std::byte* target);

}  // namespace cornu::io
