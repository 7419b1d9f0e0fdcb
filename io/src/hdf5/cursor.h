#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

// libhdf5 trusts the sizes and addresses in a file, so one flipped bit can crash it. The files in
// this folder read the format themselves, and libhdf5 only writes. Their names for structures and
// fields are those of the "HDF5 File Format Specification".

namespace cornu::io::hdf5 {

using ByteSpan = std::span<const std::byte>;

/// An offset from the superblock.
using Address = std::uint64_t;

/// The address of what was never written, and the maximum size of an unlimited axis.
inline constexpr std::uint64_t kUndefined = ~std::uint64_t{0};

/// Thrown for bytes that break the format. `Hdf5Reader` adds the names of the file and the object.
struct CorruptionError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Thrown for an object that uses a feature which this reader refuses. `Hdf5Reader` puts the
/// object's name before the message, as the subject of its sentence.
struct UnsupportedFeatureError : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool condition, const char* cause) {
  if (!condition) throw CorruptionError(cause);
}

/// The product of two sizes from a file.
inline std::uint64_t multiply(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "a size is impossibly large");
  return product;
}

inline std::uint64_t ceil_div(std::uint64_t a, std::uint64_t b) { return a / b + (a % b != 0); }

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The text before the first null, or all of it.
inline std::string_view until_null(ByteSpan bytes) {
  return as_text(bytes).substr(0, as_text(bytes).find('\0'));
}

/// The bytes that one file spends on each address and each length.
struct FieldSizes {
  std::size_t address = 8;
  std::size_t length = 8;
};

/// Reads little-endian fields one after another, and throws `CorruptionError` rather than pass its
/// end.
class Cursor {
 public:
  Cursor(ByteSpan bytes, FieldSizes sizes) : bytes_(bytes), sizes_(sizes) {}

  const FieldSizes& sizes() const { return sizes_; }
  ByteSpan consumed() const { return bytes_.first(position_); }
  ByteSpan rest() const { return bytes_.subspan(position_); }

  ByteSpan take(std::uint64_t count) {
    require(count <= rest().size(), "a size or an address is out of range");
    position_ += count;
    return consumed().last(count);
  }

  /// A cursor over the next `count` bytes.
  Cursor part(std::uint64_t count) { return {take(count), sizes_}; }
  void skip(std::uint64_t count) { take(count); }
  /// Skips the bytes that pad a field of this size to a multiple of eight.
  void skip_padding(std::uint64_t size) { skip(-size % 8); }

  std::uint64_t number(std::size_t size) {
    const ByteSpan field = take(size);
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8 | std::to_integer<unsigned>(field[i]);
    return value;
  }

  /// A number that is `kUndefined` if all its bits are set.
  std::uint64_t number_or_undefined(std::size_t size) {
    const std::uint64_t value = number(size);
    return size < 8 && value == (std::uint64_t{1} << 8 * size) - 1 ? kUndefined : value;
  }

  Address address() { return number_or_undefined(sizes_.address); }
  std::uint64_t length() { return number(sizes_.length); }

  /// The byte with a structure's version.
  std::uint64_t version(std::uint64_t oldest, std::uint64_t newest) {
    const std::uint64_t found = number(1);
    require(found >= oldest && found <= newest, "a structure has an unknown version");
    return found;
  }

 private:
  ByteSpan bytes_;
  FieldSizes sizes_;
  std::size_t position_ = 0;
};

}  // namespace cornu::io::hdf5
