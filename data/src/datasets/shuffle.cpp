#include <limits>
#include <numeric>

#include "datasets/source.h"

namespace cornu::detail {
namespace {

/// SplitMix64 (Steele et al., 2014). Unlike the standard library's distributions, it gives the same
/// order with every compiler.
class SplitMix64 {
 public:
  explicit SplitMix64(Pass pass) : state_(pass.seed) { state_ = next() ^ pass.number; }

  /// A number from 0 up to, but without, `limit`.
  std::size_t below(std::size_t limit) { return next() % limit; }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

std::vector<std::int64_t> permutation(std::int64_t size, SplitMix64 random) {
  std::vector<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
  return order;
}

class ShuffleBufferCursor : public Cursor {
 public:
  ShuffleBufferCursor(std::unique_ptr<Cursor> input, std::int64_t capacity, SplitMix64 random)
      : input_(std::move(input)), capacity_(capacity), random_(random) {}

  std::optional<Tree> next() override {
    while (std::ssize(buffer_) < capacity_) {
      std::optional<Tree> element = input_->next();
      if (!element) break;
      buffer_.push_back(*std::move(element));
    }
    if (buffer_.empty()) return std::nullopt;
    std::swap(buffer_[random_.below(buffer_.size())], buffer_.back());
    Tree drawn = std::move(buffer_.back());
    buffer_.pop_back();
    return drawn;
  }

 private:
  std::unique_ptr<Cursor> input_;
  std::int64_t capacity_;
  SplitMix64 random_;
  std::vector<Tree> buffer_;
};

class Shuffled : public Source {
 public:
  Shuffled(SourcePtr input, const ShuffleOptions& options)
      : input_(std::move(input)), options_(options) {}

  std::optional<std::int64_t> cardinality() const override { return input_->cardinality(); }
  bool needs_seed() const override { return !options_.seed || input_->needs_seed(); }

  std::unique_ptr<Cursor> open(Pass pass) const override {
    const SplitMix64 random({.seed = options_.seed.value_or(pass.seed),
                             .number = options_.reshuffle_each_iteration ? pass.number : 0});
    const std::int64_t capacity =
        options_.buffer_size.value_or(std::numeric_limits<std::int64_t>::max());
    const auto* source = dynamic_cast<const RandomAccessSource*>(input_.get());
    if (source != nullptr && source->size() <= capacity) {
      return open_in_order(*source, permutation(source->size(), random));
    }
    // A shuffle further up the pipeline must not draw the same numbers.
    ++pass.seed;
    return std::make_unique<ShuffleBufferCursor>(input_->open(pass), capacity, random);
  }

 private:
  SourcePtr input_;
  ShuffleOptions options_;
};

}  // namespace

SourcePtr shuffled(SourcePtr input, const ShuffleOptions& options) {
  return std::make_shared<Shuffled>(std::move(input), options);
}

}  // namespace cornu::detail
