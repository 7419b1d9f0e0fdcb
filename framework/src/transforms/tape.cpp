#include "cornu/framework/internal/tape.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/scope.h"

namespace cornu::detail {
namespace {

using Identities = std::unordered_set<const TensorBody*>;

bool any_among(Inputs tensors, const Identities& identities) {
  return std::ranges::any_of(
      tensors, [&](const Tensor& tensor) { return identities.contains(TensorBody::id(tensor)); });
}

void add_floating(Inputs tensors, Identities& identities) {
  for (const Tensor& tensor : tensors) {
    if (is_floating(tensor.dtype())) identities.insert(TensorBody::id(tensor));
  }
}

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
    sum = sum.defined() ? scatter_add(sum, term.indices, term.values) : to_dense(term);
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

void Tape::watch(const Tensor& tensor) {
  if (tracked_.insert(TensorBody::id(tensor)).second) watched_.push_back(tensor);
}

void Tape::observe(const Call& call) {
  if (call.op.has(kNoGradient) || !any_among(call.inputs, tracked_) ||
      std::ranges::none_of(call.outputs, is_floating, &Tensor::dtype)) {
    return;
  }
  add_floating(call.outputs, tracked_);
  records_.push_back({&call.op,
                      call.attrs,
                      {call.inputs.begin(), call.inputs.end()},
                      {call.outputs.begin(), call.outputs.end()},
                      is_tracing() ? VariableScope::current() : ""});
}

std::vector<Cotangent> Tape::backward(Inputs targets, Inputs seeds, Inputs sources, bool consume) {
  // A tape that will be used again records its own backward pass, which allows higher derivatives.
  std::optional<Paused> paused;
  if (consume) paused.emplace(*this);

  Identities is_source;
  for (const Tensor& source : sources) {
    if (tracked_.contains(TensorBody::id(source))) is_source.insert(TensorBody::id(source));
  }
  Identities depends_on_source = is_source;
  for (const Record& record : records_) {
    if (any_among(record.inputs, depends_on_source))
      add_floating(record.outputs, depends_on_source);
  }

  std::unordered_map<const TensorBody*, Cotangent> sums;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const TensorBody* const id = TensorBody::id(targets[i]);
    if (depends_on_source.contains(id)) sums[id].add(seeds[i]);
  }
  for (std::size_t position = records_.size(); position-- > 0;) {
    const Record record = consume ? std::move(records_[position]) : records_[position];
    Flags wanted;
    for (const Tensor& input : record.inputs) {
      wanted.push_back(depends_on_source.contains(TensorBody::id(input)));
    }
    if (std::ranges::count(wanted, true) == 0) continue;

    const VariableScope scope = VariableScope::at(
        record.scope.empty() ? VariableScope::current() : record.scope + "/gradient");
    Tensors cotangents;
    for (const Tensor& output : record.outputs) {
      const auto found = sums.find(TensorBody::id(output));
      cotangents.push_back(found == sums.end() ? Tensor() : found->second.dense());
      if (found != sums.end() && !is_source.contains(found->first)) sums.erase(found);
    }
    if (std::ranges::none_of(cotangents, &Tensor::defined)) continue;

    const Call call{*record.op, record.inputs, record.outputs, record.attrs};
    if (call.op.reverse_sparse != nullptr && wanted[0]) {
      if (const IndexedSlices rows = call.op.reverse_sparse(call, cotangents[0]);
          rows.values.defined()) {
        sums[TensorBody::id(call.inputs[0])].add(rows);
        wanted[0] = false;
        if (std::ranges::count(wanted, true) == 0) continue;
      }
    }
    const Tensors terms = reverse_through(call, cotangents, wanted);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (wanted[i]) sums[TensorBody::id(call.inputs[i])].add(terms[i]);
    }
  }

  std::vector<Cotangent> results;
  results.reserve(sources.size());
  for (const Tensor& source : sources) results.push_back(sums[TensorBody::id(source)]);
  if (consume) {
    records_ = {};
    watched_ = {};
    tracked_ = {};
  }
  return results;
}

std::vector<Tensor> vector_jacobian_product(Code code, Inputs inputs, Inputs cotangents,
                                            const Flags& wanted) {
  // Fresh identities, since one tensor may be given twice, or also be known to `code`.
  std::vector<Tensor> sources(inputs.begin(), inputs.end());
  Tape tape;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!wanted[i] || !is_floating(sources[i].dtype())) continue;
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

Tensors reverse_through(const Call& call, Inputs cotangents, const Flags& wanted) {
  const Op& op = call.op;
  if (op.has(kNoGradient)) return Tensors(call.inputs.size());
  if (op.reverse != nullptr) return op.reverse(call, cotangents, wanted);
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
