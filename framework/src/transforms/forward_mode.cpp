// Forward-mode differentiation, by each op's jvp rule or a fallback.

#include <algorithm>
#include <unordered_map>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/transforms.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

/// Carries a tangent along with each tensor that depends on a watched one.
class ForwardMode : public Observer {
 public:
  void watch(const Tensor& primal, const Tensor& tangent) {
    if (!tangent.defined() || !is_differentiable(primal.dtype())) return;
    if (pairs_.size() >= next_sweep_) sweep();
    pairs_[TensorBody::id(primal)] = {primal, tangent};
  }

  Tensor tangent_of(const Tensor& primal) const {
    const auto found = pairs_.find(TensorBody::id(primal));
    return found == pairs_.end() ? Tensor() : found->second.tangent;
  }

  void observe(const Call& call) override {
    Tensors tangents;
    for (const Tensor& input : call.inputs) tangents.push_back(tangent_of(input));
    if (std::ranges::none_of(tangents, &Tensor::defined)) return;
    const Tensors results = apply_jvp(call, tangents);
    for (std::size_t i = 0; i < results.size(); ++i) watch(call.outputs[i], results[i]);
  }

  void observe_read(const Variable&, const Tensor&) override {}

 private:
  struct Pair {
    Tensor primal;  // Held, so that its identity is not reused.
    Tensor tangent;
  };

  /// Forgets the tensors that nobody else holds, so that memory does not grow with the ops.
  void sweep() {
    std::erase_if(pairs_, [](const auto& entry) { return entry.first->references == 1; });
    next_sweep_ = 2 * pairs_.size() + 8;
  }

  std::unordered_map<const TensorBody*, Pair> pairs_;
  std::size_t next_sweep_ = 8;
};

/// The sum of `term(i)` over the inputs that have a tangent.
Tensor sum_of_terms(const Call& call, Inputs tangents, FunctionRef<Tensor(int)> term) {
  Tensor total;
  for (int i = 0; i < std::ssize(tangents); ++i) {
    const Tensor next = tangents[i].defined() ? term(i) : Tensor();
    if (next.defined()) total = total.defined() ? total + next : next;
  }
  return total.defined() ? broadcast_to(total, call.outputs[0].shape()) : total;
}

}  // namespace

Tensors apply_jvp(const Call& call, Inputs tangents) {
  const Op& op = call.op;
  if (op.has(kNoGradient) ||
      std::ranges::none_of(call.outputs, is_differentiable, &Tensor::dtype)) {
    return Tensors(call.outputs.size());
  }
  if (op.jvp != nullptr) return op.jvp(call, tangents);
  if (op.partial != nullptr) {
    return {sum_of_terms(call, tangents, [&](int i) { return op.partial(call, i, tangents[i]); })};
  }
  if (op.has(kLinear)) {
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!is_differentiable(inputs[i].dtype())) continue;
      inputs[i] = tangents[i].defined() ? tangents[i] : zeros_like(inputs[i]);
    }
    return apply_all(op, inputs, call.attrs);
  }
  if (op.has(kMultilinear)) {
    return {sum_of_terms(call, tangents, [&](int i) {
      Tensors inputs(call.inputs.begin(), call.inputs.end());
      inputs[i] = tangents[i];
      return apply_all(op, inputs, call.attrs)[0];
    })};
  }
  if (op.decompose == nullptr) {
    throw UnsupportedError(op.name,
                           " has no forward-mode derivative. Put stop_gradient before it.");
  }
  const auto decomposed = [&](Inputs inputs) {
    const Tensors outputs = op.decompose(inputs, call.attrs);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  };
  const std::vector<Tensor> both = jacobian_vector_product(decomposed, call.inputs, tangents);
  return {both.begin() + std::ssize(call.outputs), both.end()};
}

std::vector<Tensor> jacobian_vector_product(FlatFunction code, Inputs inputs, Inputs tangents) {
  // Fresh identities, since one tensor may be given twice, or also be known to `code`.
  std::vector<Tensor> sources(inputs.begin(), inputs.end());
  ForwardMode mode;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!tangents[i].defined()) continue;
    sources[i] = with_mask(detail::apply(kIdentity, {inputs[i]}), mask_of(inputs[i]));
    mode.watch(sources[i], tangents[i]);
  }
  std::vector<Tensor> results = code(sources);
  const std::size_t count = results.size();
  for (std::size_t i = 0; i < count; ++i) results.push_back(mode.tangent_of(results[i]));
  return results;
}

}  // namespace cornu::detail
