#include "cornu/features/samples.h"

#include <algorithm>

#include "cornu/data/internal/rows.h"
#include "data_request.h"
#include "vectors.h"

namespace cornu {
namespace {

Tree with_inputs(const Tree& batch, const decltype(Samples::inputs_of)& inputs_of) {
  std::vector<Tree> parts(batch.items().begin(), batch.items().end());
  parts[0] = inputs_of(parts[0].tensor());
  return parts;
}

}  // namespace

Dataset Samples::batches(std::int64_t size, bool shuffle) const {
  const Dataset batched = (shuffle ? rows.shuffle() : rows).batch(size);
  if (inputs_of)
    return batched.map([of = inputs_of](const Tree& batch) { return with_inputs(batch, of); })
        .prefetch();
  return in_memory.is_none() ? batched.prefetch() : batched;
}

Batch Samples::first(std::int64_t count) const {
  Tree parts = !in_memory.is_none() && count >= this->count()
                   ? in_memory
                   : rows.batch(count).iterator()->next().value();
  if (inputs_of) parts = with_inputs(parts, inputs_of);
  const auto part = [&](std::size_t index) { return index < parts.size() ? parts[index] : Tree(); };
  return {part(0), part(1), part(2)};
}

Samples Samples::at(std::vector<std::int64_t> indices) const {
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= count())
      throw ValueError("there is no sample ", index, " among ", count());
  }
  const auto chosen = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
  const auto renumbered = [chosen](auto of_sample) {
    return [=](std::int64_t index) { return of_sample((*chosen)[index]); };
  };
  const auto gathered = [&](const Tensor& all) { return detail::rows_at(all, *chosen); };
  Samples part =
      in_memory.is_none()
          ? detail::samples_in_files(std::ssize(*chosen), renumbered(read), renumbered(name_of))
          : detail::samples_in_memory(in_memory.map(gathered), renumbered(name_of));
  if (id_of) {
    part.id_name = id_name;
    part.id_of = renumbered(id_of);
  }
  part.are_files = are_files;
  part.inputs_of = inputs_of;
  return part;
}

void predict_in_pieces(const Model& model, const Samples& samples, std::int64_t batch_size,
                       FunctionRef<void(const Tree&)> use) {
  if (!samples.read_run || samples.inputs_of) {
    const Ref<DatasetIterator> batches = samples.batches(batch_size).iterator();
    while (const std::optional<Tree> batch = batches->next()) {
      use(model.predict_on_batch((*batch)[0]));
    }
    return;
  }
  // Enough to repay a call of `predict`, and little enough to stay in the caches.
  constexpr std::size_t kRunBytes = std::size_t{1} << 20;
  std::int64_t run = batch_size;
  for (std::int64_t first = 0; first < samples.count();) {
    const std::int64_t count = std::min(run, samples.count() - first);
    const Tree inputs = samples.read_run(first, count)[0];
    const Tree outputs = model.predict(inputs, {.batch_size = batch_size});
    use(outputs);
    if (first == 0) {
      std::size_t batch_bytes = 1;
      Tree{inputs, outputs}.for_each(
          [&](const Tensor& tensor) { batch_bytes += tensor.bytes().size(); });
      run *= 1 + static_cast<std::int64_t>(kRunBytes / batch_bytes);
    }
    first += count;
  }
}

Samples detail::samples_in_memory(const Tree& tensors,
                                  std::function<std::string(std::int64_t)> name_of) {
  return {.rows = Dataset::from_tensor_slices(tensors),
          .name_of = std::move(name_of),
          .in_memory = tensors,
          .read_run = [all = std::make_shared<const Tree>(tensors)](std::int64_t first,
                                                                    std::int64_t count) {
            return detail::row_range(*all, first, count, all);
          }};
}

Samples detail::samples_in_files(std::int64_t count, const std::function<Tree(std::int64_t)>& read,
                                 std::function<std::string(std::int64_t)> name_of) {
  return {.rows = Dataset::from_function(count, read), .name_of = std::move(name_of), .read = read};
}

Samples detail::samples_in_runs(std::int64_t count,
                                const std::function<Tree(std::int64_t, std::int64_t)>& read_run,
                                std::function<std::string(std::int64_t)> name_of) {
  const auto read_one = [read_run](std::int64_t index) {
    return read_run(index, 1).map([](const Tensor& batch) { return squeeze(batch, 0); });
  };
  Samples samples = samples_in_files(count, read_one, std::move(name_of));
  samples.read_run = read_run;
  return samples;
}

}  // namespace cornu
