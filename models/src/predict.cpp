#include <algorithm>

#include "cornu/data/internal/rows.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/executable.h"
#include "model_state.h"

namespace cornu {

using detail::ModelState;

namespace {

/// A call costs about 0.3 microseconds, and compiling a small model as much as this many calls.
constexpr std::int64_t kBatchesWorthAPlan = 4096;

/// Joins the outputs of batches along their first axis as they come, so that none is kept.
class Joiner {
 public:
  explicit Joiner(std::int64_t expected_batches) : expected_batches_(expected_batches) {}

  void append(const Tree& outputs) {
    if (!first_) begin(outputs);
    const auto fits = [](const Tensor& a, const Tensor& b) {
      const Ints& sizes = a.shape().dims();
      const Ints& others = b.shape().dims();
      return a.dtype() == b.dtype() && sizes.size() == others.size() &&
             (sizes.size() == 0 || std::equal(sizes.begin() + 1, sizes.end(), others.begin() + 1));
    };
    if (!outputs.matches(*first_, fits)) {
      throw ShapeError("predict: cannot join one batch's outputs, ", describe(*first_),
                       ", with another's, ", describe(outputs), ". Use predict_on_batch.");
    }
    auto column = columns_.begin();
    outputs.for_each([&](const Tensor& tensor) {
      const std::span<const std::byte> bytes = tensor.bytes();
      column->bytes.insert(column->bytes.end(), bytes.begin(), bytes.end());
      column->rows += rows_of(tensor);
      ++column;
    });
  }

  /// The outputs of the first batch.
  std::vector<TensorSpec> batch_specs() const { return detail::specs_of(first_->flatten()); }

  /// Makes room for `count` more batches like the first, and gives that room for each output.
  std::vector<std::span<std::byte>> extend(std::int64_t count) {
    std::vector<std::span<std::byte>> rooms;
    for (auto column = columns_.begin(); const Tensor& tensor : first_->flatten()) {
      const std::size_t added = tensor.bytes().size() * count;
      column->bytes.resize(column->bytes.size() + added);
      column->rows += rows_of(tensor) * count;
      rooms.push_back(std::span(column++->bytes).last(added));
    }
    return rooms;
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

  static std::int64_t rows_of(const Tensor& tensor) {
    return tensor.rank() == 0 ? 1 : tensor.dim(0);
  }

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

/// Appends the outputs for all `count` batches of `x` by running a plan straight on the memory of
/// the inputs and results. That spares each batch the tensors and look-ups of a call, which for a
/// tiny model take as long as its arithmetic. Returns false if this is not possible.
bool predict_in_place(const ModelState& state, const Tree& x, std::int64_t count, Joiner& joiner) {
  const bool is_eager =
      functions_run_eagerly() || (state.compilation && state.compilation->options.run_eagerly);
  if (is_eager || detail::KernelWatcher::any()) return false;
  const std::vector<Tensor> first = detail::row_range(x, 0, detail::row_count(x) / count).flatten();
  const detail::Trace trace = detail::trace(detail::specs_of(first), [&](detail::Inputs inputs) {
    return state.predict_uncompiled(x.with_tensors(inputs)).flatten();
  });
  detail::Backend& backend = detail::backend_for(trace, first);
  std::vector<TensorSpec> specs;
  for (std::size_t i = 0; i < trace.result_count(); ++i) {
    specs.push_back(trace.graph.spec(trace.graph.outputs[i]));
  }
  if (!backend.device().is_cpu() || specs != joiner.batch_specs()) return false;
  const detail::Executable executable(trace, backend);

  std::vector<std::span<const std::byte>> inputs;
  inputs.reserve(first.size());
  for (const Tensor& tensor : first) inputs.push_back(tensor.bytes());
  std::vector<std::span<std::byte>> outputs = joiner.extend(count);
  for (std::span<std::byte>& output : outputs) output = output.first(output.size() / count);
  std::vector<const void*> arguments(inputs.size());
  std::vector<void*> results(outputs.size());
  detail::Workspace workspace;
  for (std::int64_t batch = 0; batch < count; ++batch) {
    const auto address = [batch](auto bytes) { return bytes.data() + batch * bytes.size(); };
    std::ranges::transform(inputs, arguments.begin(), address);
    std::ranges::transform(outputs, results.begin(), address);
    executable.run(arguments, results, workspace);
  }
  return true;
}

}  // namespace

Tree Model::predict(const Tree& x, const PredictOptions& options) const {
  const ModelState& state = ModelState::of(*this);
  const std::int64_t batch_size = options.batch_size.value_or(detail::kDefaultBatchSize);
  detail::require_positive("batch_size", static_cast<double>(batch_size));
  const std::int64_t rows = detail::row_count(x);
  if (rows <= batch_size) return state.predict(x);
  Joiner joiner((rows - 1) / batch_size + 1);
  joiner.append(state.predict(detail::row_range(x, 0, batch_size)));
  std::int64_t first = batch_size;
  if (const std::int64_t count = rows / batch_size - 1; count >= kBatchesWorthAPlan) {
    const Tree whole_batches = detail::row_range(x, first, count * batch_size);
    if (predict_in_place(state, whole_batches, count, joiner)) first += count * batch_size;
  }
  for (; first < rows; first += batch_size) {
    joiner.append(state.predict(detail::row_range(x, first, std::min(batch_size, rows - first))));
  }
  return std::move(joiner).joined();
}

Tree Model::predict(const Dataset& batches) const {
  Joiner joiner(batches.cardinality().value_or(1));
  DatasetIterator iterator(batches);
  while (const std::optional<Tree> element = iterator.next()) {
    joiner.append(predict_on_batch(detail::batch_of(*element).x));
  }
  return std::move(joiner).joined();
}

Tree Model::predict_on_batch(const Tree& x) const { return ModelState::of(*this).predict(x); }

}  // namespace cornu
