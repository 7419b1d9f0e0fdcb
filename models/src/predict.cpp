#include <algorithm>

#include "cornu/data/internal/rows.h"
#include "cornu/framework/internal/batches.h"
#include "cornu/framework/internal/checks.h"
#include "model_state.h"

namespace cornu {

using detail::ModelState;

namespace {

/// Concatenates the outputs of batches as they come, so that no batch's tensors stay alive.
class OutputConcatenator {
 public:
  explicit OutputConcatenator(std::int64_t expected_batches)
      : expected_batches_(expected_batches) {}

  void append(const Tree& outputs) {
    if (!first_) begin(outputs);
    const auto fits = [](const Tensor& a, const Tensor& b) {
      const Ints& sizes = a.shape().dims();
      const Ints& others = b.shape().dims();
      return a.dtype() == b.dtype() && sizes.size() == others.size() &&
             (sizes.empty() || std::equal(sizes.begin() + 1, sizes.end(), others.begin() + 1));
    };
    if (!outputs.matches(*first_, fits)) {
      throw ShapeError("predict: cannot join one batch's outputs, ", describe(*first_),
                       ", with another's, ", describe(outputs), ". Use predict_on_batch.");
    }
    auto column = columns_.begin();
    outputs.for_each([&](const Tensor& tensor) {
      const std::span<const std::byte> bytes = tensor.bytes();
      column->bytes.insert(column->bytes.end(), bytes.begin(), bytes.end());
      column->rows += tensor.rank() == 0 ? 1 : tensor.dim(0);
      ++column;
    });
  }

  /// After the first batch, makes room for `count` more of its size, and lets `write` fill that
  /// given an address for each tensor. If `write` returns false, so does this, and the room is
  /// given back.
  bool repeat_first(std::int64_t count, FunctionRef<bool(std::span<std::byte* const>)> write) {
    std::vector<std::byte*> addresses;
    for (Column& column : columns_) {
      const std::size_t size = column.bytes.size();
      column.bytes.resize(size * (1 + count));
      addresses.push_back(column.bytes.data() + size);
    }
    const bool written = write(addresses);
    for (Column& column : columns_) {
      column.rows *= written ? 1 + count : 1;
      if (!written) column.bytes.resize(column.bytes.size() / (1 + count));
    }
    return written;
  }

  Tree joined() && {
    if (!first_) throw ValueError("predict: the dataset has no batches.");
    auto column = columns_.begin();
    return first_->map([&](const Tensor& tensor) {
      const auto owner = std::make_shared<const Column>(std::move(*column++));
      const Shape shape = Shape{owner->rows} + tensor.shape().slice(1);
      return Tensor::wrap(owner->bytes.data(), {shape, tensor.dtype()}, owner);
    });
  }

 private:
  struct Column {
    std::vector<std::byte> bytes;
    std::int64_t rows = 0;
  };

  void begin(const Tree& outputs) {
    first_ = outputs;
    outputs.for_each([&](const Tensor& tensor) {
      columns_.emplace_back().bytes.reserve(tensor.bytes().size() * expected_batches_);
    });
  }

  std::int64_t expected_batches_;
  std::optional<Tree> first_;
  std::vector<Column> columns_;
};

}  // namespace

Tree Model::predict(const Tree& x, const PredictOptions& options) const {
  const ModelState& state = ModelState::of(*this);
  const std::int64_t batch_size = options.batch_size.value_or(detail::kDefaultBatchSize);
  detail::require_positive("batch_size", static_cast<double>(batch_size));
  const std::int64_t rows = detail::row_count(x);
  if (rows <= batch_size) return state.predict(x);
  OutputConcatenator outputs((rows - 1) / batch_size + 1);
  const auto batch_at = [&](std::int64_t first) {
    return detail::row_range(x, first, std::min(batch_size, rows - first));
  };
  outputs.append(state.predict(batch_at(0)));
  // The other whole batches replay the first one's graph, with no tensors made for each.
  const std::int64_t alike = rows / batch_size - 1;
  const auto replay = [&](std::span<std::byte* const> addresses) {
    return detail::BatchedCall::run(state.predict_function, batch_at(batch_size), alike, addresses);
  };
  const bool is_eager = state.compilation && state.compilation->options.run_eagerly;
  const std::int64_t done = !is_eager && outputs.repeat_first(alike, replay) ? 1 + alike : 1;
  for (std::int64_t first = done * batch_size; first < rows; first += batch_size) {
    outputs.append(state.predict(batch_at(first)));
  }
  return std::move(outputs).joined();
}

Tree Model::predict(const Dataset& batches) const {
  OutputConcatenator outputs(batches.cardinality().value_or(1));
  DatasetIterator iterator(batches);
  while (const std::optional<Tree> element = iterator.next()) {
    outputs.append(predict_on_batch(detail::batch_of(*element).x));
  }
  return std::move(outputs).joined();
}

Tree Model::predict_on_batch(const Tree& x) const { return ModelState::of(*this).predict(x); }

}  // namespace cornu
