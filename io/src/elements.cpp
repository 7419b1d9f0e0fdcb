#include "cornu/io/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "cornu/io/error.h"

static_assert(std::endian::native == std::endian::little, "files are read as little-endian");

namespace cornu::io {
namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
};

// In the order of Element.
constexpr std::array<Traits, 14> kTraits = {{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
}};

template <class From, class To>
void copy_integers(const std::string& file, std::span<const std::byte> source, std::byte* target) {
  for (std::size_t i = 0; i < source.size() / sizeof(From); ++i) {
    From value;
    std::memcpy(&value, &source[i * sizeof(From)], sizeof value);
    if (!std::in_range<To>(value)) {
      throw Error(file, "the value " + std::to_string(value) +
                            " is too large for int64, the widest integer type of tensors.");
    }
    const To converted = value;  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
    std::memcpy(target + i * sizeof(To), &converted, sizeof converted);
  }
}

}  // namespace

std::string_view name_of(Element element) { return kTraits[static_cast<int>(element)].name; }

std::size_t size_of(Element element) { return kTraits[static_cast<int>(element)].size; }

std::optional<Element> element_named(std::string_view name) {
  for (std::size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<Element>(i);
  }
  return std::nullopt;
}

std::optional<std::size_t> ArrayInfo::byte_size() const {
  // The other dimensions of an empty array must not overflow either: they make up its strides.
  std::int64_t size = size_of(element);
  bool empty = false;
  for (const std::int64_t dimension : shape) {
    empty |= dimension == 0;
    if (dimension < 0 ||
        __builtin_mul_overflow(size, std::max<std::int64_t>(dimension, 1), &size)) {
      return std::nullopt;
    }
  }
  return empty ? 0 : size;
}

Element tensor_element(Element element) {
  switch (element) {
    case Element::kInt8:
    case Element::kInt16:
    case Element::kUint16:
      return Element::kInt32;
    case Element::kUint32:
    case Element::kUint64:
      return Element::kInt64;
    default:
      return element;
  }
}

void copy_as_tensor_elements(const std::string& file, Element element,
                             std::span<const std::byte> source, std::byte* target) {
  switch (element) {
    case Element::kInt8:
      return copy_integers<std::int8_t, std::int32_t>(file, source, target);
    case Element::kInt16:
      return copy_integers<std::int16_t, std::int32_t>(file, source, target);
    case Element::kUint16:
      return copy_integers<std::uint16_t, std::int32_t>(file, source, target);
    case Element::kUint32:
      return copy_integers<std::uint32_t, std::int64_t>(file, source, target);
    case Element::kUint64:
      return copy_integers<std::uint64_t, std::int64_t>(file, source, target);
    case Element::kBool:
      // Any byte but 0 and 1 in a C++ bool is undefined behaviour.
      for (const std::byte value : source) *target++ = std::byte{value != std::byte{0}};
      return;
    default:
      if (!source.empty()) std::memcpy(target, source.data(), source.size());
  }
}

}  // namespace cornu::io
