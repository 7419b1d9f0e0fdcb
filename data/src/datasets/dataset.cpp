#include "cornu/data/dataset.h"

#include <algorithm>
#include <array>
#include <limits>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/operand.h"
#include "cornu/framework/random.h"
#include "datasets/source.h"

namespace cornu {
namespace {

using detail::Cursor;
using detail::Pass;
using detail::RandomAccessSource;
using detail::Source;
using detail::SourcePtr;

constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();

std::int64_t saturated_product(std::int64_t a, std::int64_t b) {
  return a > kAll / b ? kAll : a * b;
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

class FunctionSource : public RandomAccessSource {
 public:
  FunctionSource(std::int64_t size, std::function<Tree(std::int64_t)> read)
      : RandomAccessSource(size), read_(std::move(read)) {}

  Tree at(std::int64_t index) const override { return read_(index); }

 private:
  std::function<Tree(std::int64_t)> read_;
};

/// A source that can only be read in order.
class Stream : public Source {
 public:
  using Opener = std::function<std::unique_ptr<Cursor>(Pass)>;

  Stream(std::optional<std::int64_t> size, bool needs_seed, Opener open)
      : size_(size), needs_seed_(needs_seed), open_(std::move(open)) {}

  std::optional<std::int64_t> cardinality() const override { return size_; }
  std::unique_ptr<Cursor> open(Pass pass) const override { return open_(pass); }
  bool needs_seed() const override { return needs_seed_; }

 private:
  std::optional<std::int64_t> size_;
  bool needs_seed_;
  Opener open_;
};

class GeneratorCursor : public Cursor {
 public:
  explicit GeneratorCursor(Dataset::Generator generator) : generator_(std::move(generator)) {}

  std::optional<Tree> next() override {
    std::optional<Tree> element = generator_ ? generator_() : std::nullopt;
    if (!element) generator_ = nullptr;  // It need not expect a call after its end.
    return element;
  }

 private:
  Dataset::Generator generator_;
};

class MapCursor : public Cursor {
 public:
  MapCursor(std::unique_ptr<Cursor> input, const std::function<Tree(const Tree&)>& transform)
      : input_(std::move(input)), transform_(transform) {}

  std::optional<Tree> next() override {
    const std::optional<Tree> element = input_->next();
    return element ? std::optional(transform_(*element)) : std::nullopt;
  }

  void skip(std::int64_t count) override { input_->skip(count); }

 private:
  std::unique_ptr<Cursor> input_;
  const std::function<Tree(const Tree&)>& transform_;
};

/// How elements make batches.
struct Batching {
  std::int64_t size;
  bool drop_remainder;
  std::optional<detail::BatchSharder> sharder = {};
};

class BatchCursor : public Cursor {
 public:
  BatchCursor(std::unique_ptr<Cursor> input, const Batching& batching)
      : input_(std::move(input)), batching_(batching) {}

  std::optional<Tree> next() override {
    const auto& [size, drop_remainder, sharder] = batching_;
    return sharder ? input_->next_shard(size, drop_remainder, *sharder)
                   : input_->next_batch(size, drop_remainder);
  }

  void skip(std::int64_t count) override { input_->skip(saturated_product(count, batching_.size)); }

 private:
  std::unique_ptr<Cursor> input_;
  Batching batching_;
};

class Batched : public Source {
 public:
  Batched(SourcePtr input, const Batching& batching)
      : input_(std::move(input)), batching_(batching) {}

  std::optional<std::int64_t> cardinality() const override {
    const std::optional<std::int64_t> count = input_->cardinality();
    if (!count) return std::nullopt;
    return batching_.drop_remainder ? *count / batching_.size : divide_up(*count, batching_.size);
  }

  std::unique_ptr<Cursor> open(Pass pass) const override {
    return std::make_unique<BatchCursor>(input_->open(pass), batching_);
  }

  bool needs_seed() const override { return input_->needs_seed(); }

  SourcePtr sharded(detail::BatchSharder sharder) const override {
    return std::make_shared<Batched>(input_,
                                     Batching{batching_.size, batching_.drop_remainder, sharder});
  }

 private:
  SourcePtr input_;
  Batching batching_;
};

/// At most `limit` elements, of which the first is number `first` and the others are `step` apart.
struct Stride {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t limit = kAll;

  std::int64_t count_in(std::int64_t size) const {
    return std::min(limit, divide_up(std::max<std::int64_t>(size - first, 0), step));
  }
};

class StrideCursor : public Cursor {
 public:
  StrideCursor(std::unique_ptr<Cursor> input, Stride rest)
      : input_(std::move(input)), rest_(rest) {}

  std::optional<Tree> next() override {
    if (rest_.limit == 0) return std::nullopt;
    --rest_.limit;
    input_->skip(std::exchange(rest_.first, rest_.step - 1));
    return input_->next();
  }

  void skip(std::int64_t count) override {
    count = std::min(count, rest_.limit);
    rest_.limit -= count;
    input_->skip(saturated_product(count, rest_.step));
  }

 private:
  std::unique_ptr<Cursor> input_;
  Stride rest_;
};

SourcePtr strided(const SourcePtr& input, Stride stride) {
  if (auto source = std::dynamic_pointer_cast<const RandomAccessSource>(input)) {
    return std::make_shared<FunctionSource>(
        stride.count_in(source->size()),
        [=](std::int64_t index) { return source->at(stride.first + index * stride.step); });
  }
  std::optional<std::int64_t> size = input->cardinality();
  if (size) size = stride.count_in(*size);
  return std::make_shared<Stream>(size, input->needs_seed(), [=](Pass pass) {
    return std::make_unique<StrideCursor>(input->open(pass), stride);
  });
}

void require_at_least(std::int64_t least, std::string_view name, std::int64_t value) {
  if (value < least)
    throw ValueError("expected `", name, "` of ", least, " or more, found ", value);
}

}  // namespace

Dataset::Dataset(std::shared_ptr<const detail::Source> source) : source_(std::move(source)) {}

Dataset Dataset::from_tensor_slices(const Tree& tensors) {
  return Dataset(detail::tensor_slices(tensors));
}

Dataset Dataset::from_function(std::int64_t count, std::function<Tree(std::int64_t)> read) {
  require_at_least(0, "count", count);
  return Dataset(std::make_shared<FunctionSource>(count, std::move(read)));
}

Dataset Dataset::from_generator(std::function<Generator(std::int64_t pass)> start) {
  return Dataset(
      std::make_shared<Stream>(std::nullopt, false, [start = std::move(start)](Pass pass) {
        return std::make_unique<GeneratorCursor>(start(pass.number));
      }));
}

Dataset Dataset::map(std::function<Tree(const Tree&)> transform) const {
  if (auto source = std::dynamic_pointer_cast<const RandomAccessSource>(source_)) {
    return from_function(source->size(),
                         [=](std::int64_t index) { return transform(source->at(index)); });
  }
  return Dataset(
      std::make_shared<Stream>(cardinality(), source_->needs_seed(),
                               [input = source_, transform = std::move(transform)](Pass pass) {
                                 return std::make_unique<MapCursor>(input->open(pass), transform);
                               }));
}

Dataset Dataset::batch(std::int64_t size, bool drop_remainder) const {
  require_at_least(1, "batch_size", size);
  return Dataset(std::make_shared<Batched>(source_, Batching{size, drop_remainder}));
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  require_at_least(1, "buffer_size", options.buffer_size.value_or(1));
  return Dataset(detail::shuffled(source_, options));
}

Dataset Dataset::prefetch(std::int64_t count) const {
  require_at_least(1, "count", count);
  return Dataset(detail::prefetched(source_, count));
}

Dataset Dataset::shard(std::int64_t count, std::int64_t index) const {
  if (index < 0 || index >= count) {
    throw ValueError("there is no shard ", index, " among ", count, ". They count from 0.");
  }
  return Dataset(strided(source_, {.first = index, .step = count}));
}

Dataset Dataset::take(std::int64_t count) const {
  require_at_least(0, "count", count);
  return Dataset(strided(source_, {.limit = count}));
}

Dataset Dataset::skip(std::int64_t count) const {
  require_at_least(0, "count", count);
  return Dataset(strided(source_, {.first = count}));
}

std::optional<std::int64_t> Dataset::cardinality() const { return source_->cardinality(); }

Ref<DatasetIterator> Dataset::iterator(std::int64_t pass) const {
  return make<DatasetIterator>(*this, pass);
}

DatasetIterator::DatasetIterator(Dataset dataset, std::int64_t pass)
    : dataset_(std::move(dataset)) {
  const detail::Frame outside_traces;
  const DeviceScope on_host{Device()};
  position_.pass = pass;
  if (dataset_.source_->needs_seed()) {
    position_.seed =
        random::randint({}, 0, std::int64_t{1} << 31, DType::int64).item<std::int64_t>();
  }
  saved_ = Variable(position_.as_tensor(), {.name = "position", .trainable = false});
}

DatasetIterator::~DatasetIterator() = default;

Tensor DatasetIterator::Position::as_tensor() const {
  const std::array numbers = {seed, pass, index};
  return Tensor::copy_of<std::int64_t>(numbers, {std::ssize(numbers)});
}

std::optional<Tree> DatasetIterator::next() {
  if (detail::is_tracing()) {
    throw UsageError("a graph function would read this dataset only once, while it is traced. ",
                     "Call next() outside, and pass the element as an argument.");
  }
  const Tensor saved = saved_;
  const std::span<const std::int64_t> numbers = saved.values<std::int64_t>();
  const Position wanted = {numbers[0], numbers[1], std::max<std::int64_t>(numbers[2], 0)};
  // A cursor that throws is dropped, so the next call tries the same element again.
  std::unique_ptr<Cursor> cursor = std::move(cursor_);
  if (!cursor || wanted != position_) {
    cursor.reset();
    cursor = dataset_.source_->open({wanted.seed, wanted.pass});
    cursor->skip(wanted.index);
    position_ = wanted;
  }
  std::optional<Tree> element = cursor->next();
  if (element) {
    ++position_.index;
    cursor_ = std::move(cursor);
  } else {
    position_ = {.seed = position_.seed, .pass = position_.pass + 1};
  }
  saved_.assign(position_.as_tensor());
  return element;
}

std::vector<TrackedVariable> DatasetIterator::tracked_variables() const {
  return {{.name = "position", .variable = saved_, .in_keras_files = false}};
}

}  // namespace cornu
