#include "cornu/framework/internal/tape.h"

#include <algorithm>
#include <optional>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/scope.h"

namespace cornu::detail {
namespace {

constexpr int kUntracked = -1;

/// Keeps an observer from seeing anything while it lives.
class Paused {
 public:
  explicit Paused(Observer& observer) : observer_(observer) { observer_.pause(); }
  ~Paused() { observer_.resume(); }
  Paused(const Paused&) = delete;
  Paused& operator=(const Paused&) = delete;

 private:
  Observer& observer_;
};

}  // namespace

void Cotangent::add(const Tensor& dense) {
  if (dense.defined()) dense_ = dense_.defined() ? dense_ + dense : dense;
}

void Cotangent::add(const IndexedSlices& slices) { sparse_.push_back(slices); }

void Cotangent::add(const Cotangent& other) {
  add(other.dense_);
  sparse_.insert(sparse_.end(), other.sparse_.begin(), other.sparse_.end());
}

Tensor Cotangent::dense() const {
  Tensor sum = dense_;
  for (const IndexedSlices& term : sparse_) {
    sum = sum.defined() ? index_add(sum, term.indices, term.values) : to_dense(term);
  }
  return sum;
}

IndexedSlices Cotangent::slices() const {
  if (sparse_.size() == 1) return sparse_[0];
  std::vector<Tensor> values;
  std::vector<Tensor> indices;
  for (const IndexedSlices& term : sparse_) {
    values.push_back(term.values);
    indices.push_back(term.indices);
  }
  return {concatenate(values), concatenate(indices), sparse_[0].dense_shape};
}

int Tape::slot_of(const Tensor& tensor) const {
  const auto found = slots_.find(TensorBody::id(tensor));
  return found == slots_.end() ? kUntracked : found->second;
}

int Tape::track(const Tensor& tensor) {
  return slots_.try_emplace(TensorBody::id(tensor), static_cast<int>(slots_.size())).first->second;
}

void Tape::watch(const Tensor& tensor) {
  watched_.push_back(tensor);
  track(tensor);
}

void Tape::observe(const Call& call) {
  if (call.op.has(kNoGradient) ||
      std::ranges::none_of(call.outputs, is_differentiable, &Tensor::dtype))
    return;
  Record record{.op = &call.op, .first_output_slot = static_cast<int>(slots_.size())};
  for (const Tensor& input : call.inputs) record.input_slots.push_back(slot_of(input));
  if (std::ranges::all_of(record.input_slots, [](int slot) { return slot == kUntracked; })) return;
  for (const Tensor& output : call.outputs) {
    if (is_differentiable(output.dtype())) track(output);
  }
  record.attrs = call.attrs;
  record.inputs.append(call.inputs);
  record.outputs.append(call.outputs);
  if (is_tracing()) record.scope = VariableScope::current();
  records_.push_back(std::move(record));
}

/// What a backward pass knows about each slot.
struct Tape::Pass {
  explicit Pass(std::size_t slots)
      : is_source(slots), depends_on_source(slots), uses_left(slots), sums(slots) {}

  bool wants(int slot) const { return slot != kUntracked && depends_on_source[slot]; }

  void count_uses(const Record& record, int change) {
    for (const int slot : record.input_slots) {
      if (slot != kUntracked) uses_left[slot] += change;
    }
  }

  void mark_dependents(const Record& record) {
    count_uses(record, 1);
    if (std::ranges::none_of(record.input_slots, [&](int slot) { return wants(slot); })) return;
    const auto count = std::ranges::count_if(record.outputs, is_differentiable, &Tensor::dtype);
    std::fill_n(depends_on_source.begin() + record.first_output_slot, count, true);
  }

  void backward_through(const Record& record) {
    count_uses(record, -1);
    Flags wanted;
    for (const int slot : record.input_slots) wanted.push_back(wants(slot));
    if (std::ranges::count(wanted, true) == 0) return;

    const VariableScope scope = VariableScope::at(
        record.scope.empty() ? VariableScope::current() : record.scope + "/gradient");
    Tensors cotangents;
    for (int slot = record.first_output_slot; const Tensor& output : record.outputs) {
      cotangents.push_back(is_differentiable(output.dtype()) ? take(slot++) : Tensor());
    }
    if (std::ranges::none_of(cotangents, &Tensor::defined)) return;

    const Call call{*record.op, record.inputs, record.outputs, record.attrs};
    if (call.op.sparse_vjp != nullptr && wanted[0]) {
      const IndexedSlices rows = call.op.sparse_vjp(call, cotangents[0]);
      if (rows.values.defined()) sums[record.input_slots[0]].add(rows);
      wanted[0] = !rows.values.defined();
      if (std::ranges::count(wanted, true) == 0) return;
    }
    const Tensors terms = apply_vjp(call, cotangents, wanted);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (wanted[i]) sums[record.input_slots[i]].add(terms[i]);
    }
  }

  /// The summed cotangent of `slot`, which is freed unless it is a result.
  Tensor take(int slot) {
    return (is_source[slot] ? sums[slot] : std::exchange(sums[slot], {})).dense();
  }

  std::vector<bool> is_source;
  std::vector<bool> depends_on_source;
  std::vector<int> uses_left;
  std::vector<Cotangent> sums;
};

std::vector<Cotangent> Tape::backward(Inputs targets, Inputs seeds, Inputs sources, bool consume,
                                      const Receiver& receive) {
  // A tape that will be used again records its own backward pass, which allows higher derivatives.
  std::optional<Paused> paused;
  if (consume) paused.emplace(*this);

  Pass pass(slots_.size());
  std::vector<int> source_slots;
  for (const Tensor& source : sources) {
    const int slot = source_slots.emplace_back(slot_of(source));
    if (slot != kUntracked) pass.is_source[slot] = pass.depends_on_source[slot] = true;
  }
  for (const Record& record : records_) pass.mark_dependents(record);
  std::vector<int> target_slots;
  for (const Tensor& target : targets) target_slots.push_back(slot_of(target));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (pass.wants(target_slots[i])) pass.sums[target_slots[i]].add(seeds[i]);
  }

  std::vector<Cotangent> results(sources.size());
  std::size_t open = sources.size();
  const auto collect_complete = [&] {
    for (; open > 0; --open) {
      if (const int slot = source_slots[open - 1]; slot != kUntracked) {
        if (pass.uses_left[slot] > 0) return;
        results[open - 1] = pass.sums[slot];
      }
      if (receive) receive(open - 1, results[open - 1]);
    }
  };
  if (consume) slots_.clear();
  collect_complete();
  for (std::size_t position = records_.size(); position-- > 0;) {
    pass.backward_through(records_[position]);
    if (consume) records_.pop_back();
    collect_complete();
  }
  if (consume) watched_.clear();
  return results;
}

std::vector<Tensor> vector_jacobian_product(FlatFunction code, Inputs inputs, Inputs cotangents,
                                            const Flags& wanted) {
  // Fresh identities, since one tensor may be given twice, or also be known to `code`.
  std::vector<Tensor> sources(inputs.begin(), inputs.end());
  Tape tape;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!wanted[i] || !is_differentiable(sources[i].dtype())) continue;
    sources[i] = detail::apply(kIdentity, {sources[i]});
    tape.watch(sources[i]);
  }
  const std::vector<Tensor> targets = code(sources);
  std::vector<Tensor> results;
  for (const Cotangent& sum : tape.backward(targets, cotangents, sources, true)) {
    results.push_back(sum.dense());
  }
  return results;
}

Tensors apply_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const Op& op = call.op;
  if (op.has(kNoGradient)) return Tensors(call.inputs.size());
  if (op.vjp != nullptr) return op.vjp(call, cotangents, wanted);
  if (op.partial != nullptr) {
    Tensors results(call.inputs.size());
    for (int i = 0; i < std::ssize(results); ++i) {
      const Tensor term = wanted[i] ? op.partial(call, i, cotangents[0]) : Tensor();
      if (!term.defined()) continue;
      const Shape& shape = call.outputs[0].shape();
      results[i] =
          sum_to(term.shape() == shape ? term : broadcast_to(term, shape), call.inputs[i].shape());
    }
    return results;
  }
  if (op.decompose == nullptr) {
    throw UnsupportedError(op.name, " has no gradient. Put stop_gradient before it.");
  }
  const auto decomposed = [&](Inputs inputs) {
    const Tensors outputs = op.decompose(inputs, call.attrs);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  };
  const std::vector<Tensor> results =
      vector_jacobian_product(decomposed, call.inputs, cotangents, wanted);
  return {results.begin(), results.end()};
}

}  // namespace cornu::detail
