#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "cornu/data/dataset.h"
#include "cornu/data/internal/sharding.h"

// The implementation of `Dataset`. A pass is a pure function of its seed and number, so a position
// is three integers, and returning to it takes `open` and `skip`.

namespace cornu::detail {

/// Identifies one pass through a dataset.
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
  /// One rank's rows of that batch, in the form that `BatchSharder::shard` gives.
  virtual std::optional<Tree> next_shard(std::int64_t size, bool drop_remainder,
                                         BatchSharder sharder);
  /// Passes over up to `count` elements, if possible without reading them.
  virtual void skip(std::int64_t count);
};

/// One stage of a dataset. It is immutable: the state of a pass is in its cursor.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::optional<std::int64_t> cardinality() const = 0;
  virtual std::unique_ptr<Cursor> open(Pass pass) const = 0;
  /// Whether the seed of a pass makes a difference.
  virtual bool needs_seed() const { return false; }
  /// A source that reads only one rank's rows of each batch; null if this one cannot.
  virtual std::shared_ptr<const Source> sharded(BatchSharder /*sharder*/) const { return nullptr; }
};

/// A source whose elements can be read in any order.
class RandomAccessSource : public Source {
 public:
  explicit RandomAccessSource(std::int64_t size) : size_(size) {}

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

/// Reads all of `source` in `order`, or in its own if that is empty.
std::unique_ptr<Cursor> open_in_order(const RandomAccessSource& source,
                                      std::vector<std::int64_t> order);

/// One tree whose tensors have a new first axis, along which `elements` lie.
Tree stacked(std::span<const Tree> elements);

/// One rank's rows of a whole batch, in the form that `BatchSharder::shard` gives.
Tree shard_of_batch(const Tree& batch, BatchSharder sharder);

/// @name The sources behind `from_tensor_slices`, `shuffle` and `prefetch`
/// @{
SourcePtr tensor_slices(const Tree& tensors);
SourcePtr shuffled(SourcePtr input, const ShuffleOptions& options);
SourcePtr prefetched(SourcePtr input, std::int64_t count);
/// @}

}  // namespace cornu::detail
