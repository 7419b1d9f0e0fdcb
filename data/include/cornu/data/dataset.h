#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "cornu/framework/ref.h"
#include "cornu/framework/trackable.h"
#include "cornu/framework/tree.h"

namespace cornu {
namespace detail {
class Source;
class Cursor;
struct BatchSharder;
}  // namespace detail
class DatasetIterator;

/// Options of `Dataset::shuffle`.
struct ShuffleOptions {
  /// Draws each element from the next so many. By default from all, which needs no buffer if the
  /// elements can be read in any order, and otherwise holds them all in memory.
  std::optional<std::int64_t> buffer_size = {};
  std::optional<std::int64_t> seed = {};  ///< By default each iterator draws its own.
  bool reshuffle_each_iteration = true;   ///< Whether each pass has another order.
};

/// A sequence of trees that can be gone through many times. Immutable and cheap to copy.
///
///     Dataset batches = Dataset::from_tensor_slices({images, labels}).shuffle().batch(128);
///     model.fit(batches, {.epochs = 5});
///
/// For `fit` an element is a batch: `x`, or the list `{x, y}` or `{x, y, sample_weight}`.
class Dataset {
 public:
  /// Gives the next element each time, and nothing at the end.
  using Generator = std::function<std::optional<Tree>()>;

  /// The rows of tensors that all have as many. Batches of consecutive rows are not copied.
  static Dataset from_tensor_slices(const Tree& tensors);
  /// The elements `read(0)` to `read(count - 1)`, read when they are needed and in any order.
  static Dataset from_function(std::int64_t count, std::function<Tree(std::int64_t)> read);
  /// What the generator gives that `start` returns for each pass, counted from 0. To resume from a
  /// checkpoint, a pass must give the same elements each time.
  static Dataset from_generator(std::function<Generator(std::int64_t pass)> start);

  /// Each element after `transform`, which runs eagerly.
  Dataset map(std::function<Tree(const Tree&)> transform) const;
  /// Stacks of `size` elements. The last may be smaller, unless it is dropped.
  Dataset batch(std::int64_t size, bool drop_remainder = false) const;
  /// The elements in random order.
  Dataset shuffle(const ShuffleOptions& options = {}) const;
  /// The same elements, of which another thread prepares up to `count` in advance.
  Dataset prefetch(std::int64_t count = 2) const;
  /// Every `count`th element, from number `index` on. Where it can, it does not read the others.
  Dataset shard(std::int64_t count, std::int64_t index) const;
  /// The first `count` elements.
  Dataset take(std::int64_t count) const;
  /// All but the first `count` elements.
  Dataset skip(std::int64_t count) const;

  /// The number of elements in a pass, if that is known without reading them.
  std::optional<std::int64_t> cardinality() const;

  /// An iterator at the start of pass number `pass`.
  Ref<DatasetIterator> iterator(std::int64_t pass = 0) const;

 private:
  friend class DatasetIterator;
  friend struct detail::BatchSharder;

  explicit Dataset(std::shared_ptr<const detail::Source> source);

  std::shared_ptr<const detail::Source> source_;
};

/// A position in a dataset. A checkpoint of it restores the pass, the element and the order.
///
///     auto iterator = batches.iterator();
///     while (std::optional<Tree> batch = iterator->next()) step(*batch);
class DatasetIterator : public Trackable {
 public:
  /// The start of pass number `pass`.
  explicit DatasetIterator(Dataset dataset, std::int64_t pass = 0);
  ~DatasetIterator() override;

  /// The next element. At the end of a pass it gives nothing once, and then begins the next pass.
  std::optional<Tree> next();

  /// Its position.
  std::vector<TrackedVariable> tracked_variables() const override;

 private:
  struct Position {
    std::int64_t seed = 0;
    std::int64_t pass = 0;
    std::int64_t index = 0;

    Tensor as_tensor() const;
    bool operator==(const Position&) const = default;
  };

  Dataset dataset_;
  Variable saved_;
  Position position_;  // Of the cursor. It differs from `saved_` after a checkpoint is restored.
  std::unique_ptr<detail::Cursor> cursor_;
};

}  // namespace cornu
