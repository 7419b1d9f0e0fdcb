#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "cornu/data/dataset.h"
#include "cornu/data/internal/sharding.h"

// What stands behind a `Dataset`. A pass is a pure function of its seed and number, so a position
// is three integers and going back to it is `open`, then `skip`.

namespace cornu::detail {

struct Pass {
  std::int64_t seed = 0;
  std::int64_t number = 0;
};

/// Reads one pass. Its source must outlive it.
class Cursor {
 public:
  virtual ~Cursor() = default;

  virtual std::optional<Tree> next() = 0;
  /// The next `size` elements, or as many as are left, stacked.
  virtual std::optional<Tree> next_batch(std::int64_t size, bool drop_remainder);
  /// The same as an element of `Share::of`.
  virtual std::optional<Tree> next_share(std::int64_t size, bool drop_remainder, Share share);
  /// Passes over up to `count` elements, if possible without reading them.
  virtual void skip(std::int64_t count);
};

class Source {
 public:
  virtual ~Source() = default;

  virtual std::optional<std::int64_t> cardinality() const = 0;
  virtual std::unique_ptr<Cursor> open(Pass pass) const = 0;
  /// Whether the seed of a pass makes a difference.
  virtual bool needs_seed() const { return false; }
  /// The source of `Share::of`; null unless that can spare work on the other rows.
  virtual std::shared_ptr<const Source> shared(Share /*share*/) const { return nullptr; }
};

/// A source whose elements can be read in any order.
class Table : public Source {
 public:
  explicit Table(std::int64_t size) : size_(size) {}

  std::int64_t size() const { return size_; }
  std::optional<std::int64_t> cardinality() const final { return size_; }
  std::unique_ptr<Cursor> open(Pass pass) const final;

  virtual Tree at(std::int64_t index) const = 0;
  /// Consecutive elements, stacked.
  virtual Tree range(std::int64_t first, std::int64_t count) const;
  /// Any elements, stacked.
  virtual Tree gather(std::span<const std::int64_t> indices) const;

 private:
  std::int64_t size_;
};

using SourcePtr = std::shared_ptr<const Source>;

/// Reads all of `table` in `order`, or if that is empty in its own.
std::unique_ptr<Cursor> open_table(const Table& table, std::vector<std::int64_t> order);

/// One tree whose tensors have a new first axis, along which `elements` lie.
Tree stacked(std::span<const Tree> elements);

/// A whole batch as an element of `Share::of`.
Tree cut(const Tree& batch, Share share);

SourcePtr tensor_table(const Tree& tensors);
SourcePtr shuffled(SourcePtr input, const ShuffleOptions& options);
SourcePtr prefetched(SourcePtr input, std::int64_t count);

}  // namespace cornu::detail
