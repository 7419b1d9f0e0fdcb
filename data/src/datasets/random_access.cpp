#include <algorithm>
#include <cstring>
#include <numeric>

#include "cornu/data/internal/rows.h"
#include "cornu/framework/ops/array.h"
#include "datasets/source.h"

namespace cornu::detail {
namespace {

std::size_t row_bytes(const Tensor& tensor) {
  return tensor.dim(0) == 0 ? 0 : tensor.bytes().size() / static_cast<std::size_t>(tensor.dim(0));
}

Tensor view(const Tensor& tensor, std::int64_t first_row, const Shape& shape,
            const std::shared_ptr<const void>& owner) {
  return Tensor::wrap(tensor.bytes().data() + first_row * row_bytes(tensor),
                      {shape, tensor.dtype()}, owner);
}

/// Gathers rows of `size` bytes. `Size` may be a compile-time constant, which inlines `memcpy`.
template <typename Size>
void copy_rows(std::byte* to, const std::byte* from, std::span<const std::int64_t> rows,
               Size size) {
  // Shuffled rows are rarely in cache, so ask for all their starts before waiting for any.
  for (const std::int64_t row : rows) {
    __builtin_prefetch(from + row * size);
    __builtin_prefetch(from + row * size + std::min<std::size_t>(size - 1, 64));
    __builtin_prefetch(from + row * size + std::min<std::size_t>(size - 1, 128));
  }
  for (const std::int64_t row : rows) {
    std::memcpy(to, from + row * size, size);
    to += size;
  }
}

Tensor gather_rows(const Tensor& tensor, std::span<const std::int64_t> rows) {
  const std::size_t size = row_bytes(tensor);
  const std::byte* const from = tensor.bytes().data();
  const TensorSpec spec = {tensor.shape().with(0, std::ssize(rows)), tensor.dtype()};
  return Tensor::written_by(spec, [&](std::span<std::byte> to) {
    if (size == sizeof(float)) {
      copy_rows(to.data(), from, rows, std::integral_constant<std::size_t, sizeof(float)>());
    } else if (size > 0) {
      copy_rows(to.data(), from, rows, size);
    }
  });
}

class TensorSource : public RandomAccessSource {
 public:
  explicit TensorSource(const Tree& tensors)
      : RandomAccessSource(row_count(tensors)), tensors_(std::make_shared<const Tree>(tensors)) {}

  Tree at(std::int64_t index) const override {
    return tensors_->map([&](const Tensor& tensor) {
      return view(tensor, index, tensor.shape().without(0), tensors_);
    });
  }

  Tree range(std::int64_t first, std::int64_t count) const override {
    return row_range(*tensors_, first, count, tensors_);
  }

  Tree gather(std::span<const std::int64_t> indices) const override {
    return tensors_->map([&](const Tensor& tensor) { return gather_rows(tensor, indices); });
  }

 private:
  std::shared_ptr<const Tree> tensors_;
};

class RandomAccessCursor : public Cursor {
 public:
  RandomAccessCursor(const RandomAccessSource& source, std::vector<std::int64_t> order)
      : source_(source), order_(std::move(order)) {}

  std::optional<Tree> next() override {
    if (left() == 0) return std::nullopt;
    const std::int64_t index = position_++;
    return source_.at(order_.empty() ? index : order_[index]);
  }

  std::optional<Tree> next_batch(std::int64_t size, bool drop_remainder) override {
    const std::int64_t count = std::min(size, left());
    const std::int64_t first = std::exchange(position_, position_ + count);
    if (count == 0 || (drop_remainder && count < size)) return std::nullopt;
    return read(first, count);
  }

  std::optional<Tree> next_shard(std::int64_t size, bool drop_remainder,
                                 BatchSharder sharder) override {
    const std::int64_t count = std::min(size, left());
    const std::int64_t first = std::exchange(position_, position_ + count);
    if (count == 0 || (drop_remainder && count < size)) return std::nullopt;
    const BatchSharder::Rows own = sharder.rows_of(count);
    return Tree{read(first + own.first, own.count), count};
  }

  void skip(std::int64_t count) override { position_ += std::min(count, left()); }

 private:
  std::int64_t left() const { return source_.size() - position_; }

  Tree read(std::int64_t first, std::int64_t count) const {
    if (order_.empty()) return source_.range(first, count);
    return source_.gather(std::span(order_).subspan(first, count));
  }

  const RandomAccessSource& source_;
  std::vector<std::int64_t> order_;
  std::int64_t position_ = 0;
};

}  // namespace

std::int64_t row_count(const Tree& tensors) {
  std::optional<std::int64_t> count;
  tensors.for_each([&](const Tensor& tensor) {
    if (tensor.rank() == 0 || tensor.dim(0) != count.value_or(tensor.dim(0))) {
      throw ShapeError("expected the same number of samples along the first axis of every tensor, ",
                       "but got ", describe(tensors), '.');
    }
    count = tensor.dim(0);
  });
  if (!count) throw TypeError("expected tensors of samples, but got ", describe(tensors), '.');
  return *count;
}

Tree row_range(const Tree& tensors, std::int64_t first, std::int64_t count,
               const std::shared_ptr<const void>& owner) {
  return tensors.map([&](const Tensor& tensor) {
    return view(tensor, first, tensor.shape().with(0, count), owner);
  });
}

Tree stacked(std::span<const Tree> elements) {
  std::vector<std::vector<Tensor>> columns;
  for (const Tree& element : elements) {
    const auto same_spec = [](const Tensor& a, const Tensor& b) { return a.spec() == b.spec(); };
    if (!element.matches(elements[0], same_spec)) {
      throw ShapeError("the elements of a batch must be alike, but one is ", describe(elements[0]),
                       " and another ", describe(element), ". Pad or resize them in map().");
    }
    const std::vector<Tensor> tensors = element.flatten();
    columns.resize(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) columns[i].push_back(tensors[i]);
  }
  auto column = columns.begin();
  return elements[0].map([&](const Tensor&) { return stack(*column++); });
}

std::optional<Tree> Cursor::next_batch(std::int64_t size, bool drop_remainder) {
  std::vector<Tree> elements;
  while (std::ssize(elements) < size) {
    std::optional<Tree> element = next();
    if (!element) break;
    elements.push_back(*std::move(element));
  }
  if (elements.empty() || (drop_remainder && std::ssize(elements) < size)) return std::nullopt;
  return stacked(elements);
}

void Cursor::skip(std::int64_t count) {
  while (count > 0 && next()) --count;
}

std::unique_ptr<Cursor> RandomAccessSource::open(Pass /*pass*/) const {
  return open_in_order(*this, {});
}

Tree RandomAccessSource::range(std::int64_t first, std::int64_t count) const {
  std::vector<std::int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return gather(indices);
}

Tree RandomAccessSource::gather(std::span<const std::int64_t> indices) const {
  std::vector<Tree> elements;
  elements.reserve(indices.size());
  for (const std::int64_t index : indices) elements.push_back(at(index));
  return stacked(elements);
}

std::unique_ptr<Cursor> open_in_order(const RandomAccessSource& source,
                                      std::vector<std::int64_t> order) {
  return std::make_unique<RandomAccessCursor>(source, std::move(order));
}

SourcePtr tensor_slices(const Tree& tensors) { return std::make_shared<TensorSource>(tensors); }

}  // namespace cornu::detail
