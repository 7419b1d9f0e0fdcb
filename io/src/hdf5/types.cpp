#include "hdf5/types.h"

#include <array>

namespace cornu::io::hdf5 {
namespace {

constexpr std::size_t kMaxRank = 32;

enum class TypeClass : std::uint8_t {
  kInteger = 0,
  kFloat = 1,
  kString = 3,
  kOpaque = 5,
  kEnumeration = 8,
  kVariableLength = 9,
};

/// What every datatype starts with.
struct TypeHeader {
  explicit TypeHeader(Cursor& message) {
    const std::uint64_t first_byte = message.number(1);
    type_class = static_cast<TypeClass>(first_byte & 0xf);
    version = first_byte >> 4;
    flags = message.number(3);
    size = message.number(4);
    require(version >= 1 && version <= 5 && size > 0, "a datatype is malformed");
  }

  TypeClass type_class;
  std::uint64_t version;
  std::uint64_t flags;
  std::uint64_t size;
};

bool uses_all_bits(const TypeHeader& type, Cursor& properties) {
  const std::uint64_t offset = properties.number(2);
  const std::uint64_t precision = properties.number(2);
  return offset == 0 && precision == 8 * type.size;
}

std::optional<Element> integer_element(const TypeHeader& type, Cursor& properties) {
  using enum Element;
  if (!uses_all_bits(type, properties)) return std::nullopt;
  const bool is_signed = (type.flags & 8) != 0;
  for (const Element element : is_signed ? std::array{kInt8, kInt16, kInt32, kInt64}
                                         : std::array{kUint8, kUint16, kUint32, kUint64}) {
    if (size_of(element) == type.size) return element;
  }
  return std::nullopt;
}

std::optional<Element> float_element(const TypeHeader& type, Cursor& properties) {
  struct Format {
    Element element;
    std::uint64_t exponent_bits;
  };
  constexpr std::array<Format, 4> kFormats = {{{Element::kFloat32, 8},
                                               {Element::kFloat64, 11},
                                               {Element::kFloat16, 5},
                                               {Element::kBfloat16, 8}}};
  constexpr std::uint64_t kImpliedLeadingOne = 0x20;
  const std::uint64_t sign_bit = 8 * type.size - 1;
  // All flags but the byte order and the three for padding.
  if (type.flags >> 4 << 4 != (sign_bit << 8 | kImpliedLeadingOne)) return std::nullopt;
  if (!uses_all_bits(type, properties)) return std::nullopt;
  // Where the exponent starts and its length, the same for the mantissa, and the bias.
  const std::array fields = {properties.number(1), properties.number(1), properties.number(1),
                             properties.number(1), properties.number(4)};
  for (const auto& [element, exponent_bits] : kFormats) {
    const std::uint64_t mantissa_bits = sign_bit - exponent_bits;
    const std::array<std::uint64_t, 5> ieee = {mantissa_bits, exponent_bits, 0, mantissa_bits,
                                               (std::uint64_t{1} << (exponent_bits - 1)) - 1};
    if (size_of(element) == type.size && fields == ieee) return element;
  }
  return std::nullopt;
}

// h5py writes a bool as an enumeration of FALSE = 0 and TRUE = 1.
bool is_bool(const TypeHeader& type, Cursor& properties) {
  const TypeHeader base(properties);
  if ((type.flags & 0xffff) != 2 || type.size != 1 || base.type_class != TypeClass::kInteger ||
      integer_element(base, properties) != Element::kInt8) {
    return false;
  }
  std::array<std::string_view, 2> names;
  for (std::string_view& name : names) {
    name = until_null(properties.rest());
    properties.skip(name.size() + 1);
    if (type.version < 3) properties.skip_padding(name.size() + 1);
  }
  const std::uint64_t values = properties.number(2);
  return (names[0] == "FALSE" && names[1] == "TRUE" && values == 0x100) ||
         (names[0] == "TRUE" && names[1] == "FALSE" && values == 0x001);
}

}  // namespace

Datatype read_datatype(Cursor message) {
  const TypeHeader header(message);
  const bool is_big_endian = (header.flags & 1) != 0;
  switch (header.type_class) {
    case TypeClass::kInteger:
      return {header.size, integer_element(header, message), is_big_endian};
    case TypeClass::kFloat:
      return {header.size, float_element(header, message), is_big_endian};
    case TypeClass::kOpaque:  // As Keras writes a bfloat16.
      if (header.size == 2) return {header.size, Element::kBfloat16};
      break;
    case TypeClass::kEnumeration:
      if (is_bool(header, message)) return {header.size, Element::kBool};
      break;
    case TypeClass::kString:
      return {.size = header.size, .text = Datatype::Text::kFixedLength};
    case TypeClass::kVariableLength:
      if ((header.flags & 0xf) != 1) break;  // A sequence of something else.
      // A length, and the collection and index of an object in the global heap.
      return {.size = 8 + message.sizes().address, .text = Datatype::Text::kVariableLength};
  }
  return {header.size};
}

std::uint64_t Dataspace::element_count() const {
  std::uint64_t count = is_null ? 0 : 1;
  for (const std::uint64_t size : shape) count = multiply(count, size);
  return count;
}

Dataspace read_dataspace(Cursor message) {
  constexpr std::uint64_t kNullType = 2;
  const std::uint64_t version = message.version(1, 2);
  const std::uint64_t rank = message.number(1);
  require(rank <= kMaxRank, "a shape has too many axes");
  const bool has_max_shape = (message.number(1) & 1) != 0;
  const std::uint64_t type = message.number(version == 1 ? 5 : 1);

  Dataspace space = {.is_null = version > 1 && type == kNullType};
  for (std::uint64_t axis = 0; axis < rank; ++axis) space.shape.push_back(message.length());
  for (const std::uint64_t size : space.shape) {
    space.max_shape.push_back(has_max_shape ? message.number_or_undefined(message.sizes().length)
                                            : size);
    require(size <= space.max_shape.back(), "a shape exceeds its own maximum");
  }
  return space;
}

}  // namespace cornu::io::hdf5
