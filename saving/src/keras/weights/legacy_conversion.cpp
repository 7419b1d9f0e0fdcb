#include <algorithm>
#include <set>
#include <span>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

using Arrays = std::span<const SavedArray>;

SavedArray reshaped(const SavedArray& array, const Shape& shape) {
  return {array.path, {shape, array.spec.dtype}, [=] { return reshape(array.read(), shape); }};
}

// The sizes of a recurrent cell's kernel (inputs, gates * units) and recurrent kernel.
struct Cell {
  std::int64_t inputs;
  std::int64_t units;
  std::int64_t gates;
};

bool starts_gated_cell(std::span<const Variable> weights) {
  return weights.size() >= 3 && weights[1].name().ends_with("recurrent_kernel") &&
         weights[0].shape().rank() == 2 && weights[1].shape().rank() == 2 &&
         weights[1].shape()[0] > 0 && weights[1].shape()[1] > weights[1].shape()[0];
}

// Keras 1 saved a kernel, a recurrent kernel and a bias for each gate.
bool has_separate_gates(Arrays arrays, const Cell& cell) {
  if (std::ssize(arrays) < 3 * cell.gates || cell.gates > 4) return false;
  const Shape shapes[] = {{cell.inputs, cell.units}, {cell.units, cell.units}, {cell.units}};
  for (std::int64_t i = 0; i < 3 * cell.gates; ++i) {
    if (arrays[i].spec.shape != shapes[i % 3]) return false;
  }
  return true;
}

SavedArray joined_gates(Arrays arrays, const Cell& cell, int part) {
  std::vector<SavedArray> gates;
  for (std::int64_t gate = 0; gate < cell.gates; ++gate) gates.push_back(arrays[3 * gate + part]);
  if (cell.gates == 4)
    std::swap(gates[1], gates[2]);  // An LSTM's were input, cell, forget, output.
  const auto& [shape, dtype] = gates[0].spec;
  return {gates[0].path, {shape.with(-1, cell.gates * cell.units), dtype}, [gates] {
            std::vector<Tensor> values;
            for (const SavedArray& gate : gates) values.push_back(gate.read());
            return concatenate(values, -1);
          }};
}

// CuDNNLSTM and CuDNNGRU saved two biases in one vector, and each gate's kernel transposed.
bool is_from_cudnn(Arrays arrays, const Cell& cell) {
  const std::int64_t width = cell.gates * cell.units;
  return arrays.size() >= 3 && arrays[0].spec.shape == Shape{cell.inputs, width} &&
         arrays[1].spec.shape == Shape{cell.units, width} &&
         arrays[2].spec.shape == Shape{2 * width};
}

SavedArray untransposed_gates(const SavedArray& kernel, const Cell& cell) {
  return {kernel.path, kernel.spec, [=] {
            std::vector<Tensor> gates = split(kernel.read(), static_cast<int>(cell.gates), 1);
            for (Tensor& gate : gates) gate = transpose(reshape(gate, {cell.units, gate.dim(0)}));
            return concatenate(gates, 1);
          }};
}

SavedArray cudnn_bias(const SavedArray& biases, const Cell& cell) {
  const SavedArray rows = reshaped(biases, {2, cell.gates * cell.units});
  if (cell.gates == 3) return rows;  // A GRU with `reset_after` keeps both.
  return {rows.path, {rows.spec.shape.without(0), rows.spec.dtype}, [rows] {
            const Tensor both = rows.read();
            return both[0] + both[1];
          }};
}

// If `arrays` begin with a recurrent cell in an old layout, appends its three converted arrays to
// `result`. Returns the number of arrays consumed.
std::size_t convert_cell(Arrays arrays, std::span<const Variable> weights,
                         std::vector<SavedArray>& result) {
  if (!starts_gated_cell(weights)) return 0;
  const Shape& recurrent = weights[1].shape();
  const Cell cell = {weights[0].shape()[0], recurrent[0], recurrent[1] / recurrent[0]};
  if (has_separate_gates(arrays, cell)) {
    for (int part = 0; part < 3; ++part) result.push_back(joined_gates(arrays, cell, part));
    return 3 * cell.gates;
  }
  if (is_from_cudnn(arrays, cell)) {
    result.push_back(untransposed_gates(arrays[0], cell));
    result.push_back(untransposed_gates(arrays[1], cell));
    result.push_back(cudnn_bias(arrays[2], cell));
    return 3;
  }
  return 0;
}

// Keras 1 ran a 1-D convolution as a 2-D one of width 1.
SavedArray convert_kernel(const SavedArray& array, const Shape& wanted) {
  const bool has_extra_axis = wanted.rank() == 3 && array.spec.shape == wanted.inserting(1, 1);
  return has_extra_axis ? reshaped(array, wanted) : array;
}

// The arrays in `saved` that its optimizer has slots for, in the order of those.
std::vector<SavedArray*> trained_arrays(SavedWeights& saved,
                                        const std::vector<Assignment>& weights) {
  std::set<std::string> frozen;
  for (const auto& [variable, source] : weights) {
    if (!variable.trainable()) frozen.insert(source.path);
  }
  std::vector<SavedArray*> arrays;
  for (SavedLayer& layer : saved.layers) {
    for (SavedArray& array : layer.arrays) {
      if (!frozen.contains(array.path)) arrays.push_back(&array);
    }
  }
  if (saved.slot_order == SlotOrder::grouped_by_name) {
    std::ranges::stable_sort(arrays, {}, &SavedArray::name);
  }
  return arrays;
}

// CuDNNLSTM's two biases are converted to their sum. They had the same gradient and so equal slots,
// whose sum must be halved.
SavedArray halve_if_summed(const SavedArray& converted, const SavedArray& original) {
  if (2 * converted.spec.shape.size() != original.spec.shape.size()) return converted;
  return {converted.path, converted.spec, [converted] { return converted.read() / 2; }};
}

}  // namespace

std::vector<SavedArray> convert_legacy_arrays(const std::vector<SavedArray>& arrays,
                                              const std::vector<Variable>& weights) {
  std::vector<SavedArray> result;
  Arrays rest = arrays;
  while (!rest.empty() && result.size() < weights.size()) {
    const std::size_t first = result.size();
    const auto wanted = std::span(weights).subspan(first);
    const std::size_t taken = convert_cell(rest, wanted, result);
    if (taken == 0) result.push_back(convert_kernel(rest[0], wanted[0].shape()));
    for (std::size_t i = first; i < result.size(); ++i) result[i].name = rest[i - first].name;
    rest = rest.subspan(std::max<std::size_t>(taken, 1));
  }
  result.insert(result.end(), rest.begin(), rest.end());
  return result;
}

std::vector<SavedArray> convert_legacy_slots(const SavedWeights& saved, const ModelVariables& model,
                                             const std::vector<Assignment>& weights,
                                             const std::vector<Variable>& trained) {
  // Slots convert as their weights do. So each kind of slot in turn replaces the weights in a copy
  // of the file, which is then matched.
  SavedWeights slots_as_weights = saved;
  const std::vector<SavedArray*> trained_weights = trained_arrays(slots_as_weights, weights);
  const auto starts_kind = [&](Arrays arrays) {
    return !trained_weights.empty() && arrays.size() >= trained_weights.size() &&
           std::ranges::equal(arrays.first(trained_weights.size()), trained_weights,
                              [](auto& slot, auto* original) {
                                return slot.spec.shape == original->spec.shape &&
                                       is_floating(slot.spec.dtype);
                              });
  };
  std::vector<SavedArray> result;
  for (Arrays rest = saved.optimizer; !rest.empty();) {
    if (!starts_kind(rest)) {
      result.push_back(rest[0]);
      rest = rest.subspan(1);
      continue;
    }
    for (std::size_t i = 0; i < trained_weights.size(); ++i)
      trained_weights[i]->read = rest[i].read;
    const std::vector<Assignment> slots = match_weights(slots_as_weights, model);
    for (const Variable& weight : trained) {
      const SavedArray& slot = std::ranges::find(slots, weight, &Assignment::variable)->source;
      const auto original = std::ranges::find(trained_weights, slot.path, &SavedArray::path);
      result.push_back(original == trained_weights.end() ? slot
                                                         : halve_if_summed(slot, **original));
    }
    rest = rest.subspan(trained_weights.size());
  }
  return result;
}

}  // namespace cornu::detail::saving
