#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cornu::kernels {

/// Where the elements of a box lie in an array. Both fields count elements.
struct Layout {
  std::span<const std::int64_t> strides;  ///< For each axis; may be zero or negative.
  std::int64_t offset = 0;                ///< Of the first element.
};

/// Copies a box of elements between two layouts: a transposition, slice, broadcast or the like.
class StridedCopy {
 public:
  /// An axis of the box, with its strides in bytes.
  struct Axis {
    std::int64_t size = 1;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  /// Plans the copy. No two elements may have the same place in `to`.
  StridedCopy(std::span<const std::int64_t> shape, std::size_t element_bytes, Layout from,
              Layout to);

  /// Copies between two arrays that do not overlap.
  void run(const void* source, void* destination) const;

 private:
  using Block = void (*)(const std::byte* from, std::byte* to, Axis rows, Axis columns,
                         std::int64_t item_bytes);

  // The box is a stack of blocks, and a block is rows and columns of contiguous items.
  std::vector<Axis> stack_;
  Axis rows_;
  Axis columns_;
  std::int64_t item_bytes_;
  std::int64_t blocks_ = 1;
  std::int64_t from_offset_;
  std::int64_t to_offset_;
  Block copy_block_ = nullptr;
};

/// Joins or splits matrices along their rows, in one pass. A `StridedCopy` for each part would go
/// through the whole matrix as often as there are parts.
class RowParts {
 public:
  /// For `rows` rows, of which each part has so many `bytes`.
  RowParts(std::int64_t rows, std::vector<std::int64_t> bytes);

  /// Whether the rows are many enough to share out, and their parts long enough to copy one by one.
  bool is_efficient() const;

  /// Writes `whole` from the `parts`.
  void join(const void* const* parts, void* whole) const;
  /// Writes the `parts` from `whole`.
  void split(const void* whole, void* const* parts) const;

 private:
  template <typename Copy>
  void for_each_piece(const Copy& copy) const;

  std::int64_t rows_;
  std::vector<std::int64_t> bytes_;
  std::int64_t row_bytes_;
};

/// Sets `bytes` bytes to zero, on several threads when they are many.
void zero_bytes(void* destination, std::int64_t bytes);

/// Copies `bytes` bytes between places that are the same or do not overlap.
void copy_bytes(const void* source, void* destination, std::int64_t bytes);

}  // namespace cornu::kernels
