#include "ops/families.h"

namespace cornu::detail {
namespace {

OpRegistry built_in_ops() {
  OpRegistry registry;

  // Views.
  add_identity_ops(registry);

  // Elementwise arithmetic and random numbers.
  add_elementwise_ops(registry);
  add_random_ops(registry);
  add_update_ops(registry);

  // Arrays, indexing and reductions.
  add_array_ops(registry);
  add_indexing_ops(registry);
  add_reduction_ops(registry);
  add_scan_ops(registry);
  add_composite_op(registry);
  add_for_each_op(registry);

  // Products and neural networks.
  add_matmul_ops(registry);
  add_convolution_ops(registry);
  add_pooling_ops(registry);
  add_normalization_ops(registry);
  add_softmax_ops(registry);
  add_stage_ops(registry);

  // Sequences.
  add_recurrence_ops(registry);
  add_attention_ops(registry);

  // Control flow and transforms.

  return registry;
}

}  // namespace

const OpRegistry& OpRegistry::cpu() {
  // Never destroyed, so that ops still work in the destructors of a user's static objects.
  static const auto* const registry = new OpRegistry(built_in_ops());
  return *registry;
}

void OpRegistry::add(const Op& op, Binder binder) {
  ops_.push_back(&op);
  if (binder != nullptr) binders_.emplace(&op, binder);
}

Kernel OpRegistry::bind(const Signature& signature) const {
  const auto found = binders_.find(&signature.op);
  return found == binders_.end() ? Kernel() : found->second(signature);
}

}  // namespace cornu::detail
