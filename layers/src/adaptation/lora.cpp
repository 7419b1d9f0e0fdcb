#include "adaptation/lora.h"

#include <algorithm>

#include "core/checks.h"
#include "core/layer_state.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/convolution.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/internal/layer_order.h"
#include "cornu/layers/lora.h"
#include "cornu/layers/reversible_embedding.h"

namespace cornu {
namespace detail {
namespace {

constexpr const char* kFirstFactorInitializer = "he_uniform";

/// In each of these classes, the first weight is the one to adapt.
bool takes_lora(const Ref<Layer>& layer) {
  return layer.as<Dense>() || layer.as<EinsumDense>() || layer.as<Conv>() ||
         layer.as<Embedding>() || layer.as<ReversibleEmbedding>();
}

bool has_factors(const LayerState& state) { return state.built && state.lora.enabled.peek(); }

/// The factor whose name ends in `letter`. Keras names them after the weight: "lora_kernel_a".
std::string factor_name(const LayerState& state, char letter) {
  return concat("lora_", state.variables.front().name, '_', letter);
}

Variable factor(const LayerState& state, char letter) {
  return std::ranges::find(state.variables, factor_name(state, letter), &OwnedVariable::name)
      ->variable;
}

void add_factors(LayerState& state, std::int64_t rank) {
  const OwnedVariable base = state.variables.front();
  if (VariableBody::of(base.variable).constraint) {
    throw ValueError("LoRA cannot keep the constraint on \"", base.name, "\". Remove one of them.");
  }
  const auto add = [&](char letter, const Shape& shape, const Initializer& initializer) {
    state.layer.add_weight(factor_name(state, letter), shape,
                           {.initializer = initializer,
                            .dtype = promote(base.variable.dtype(), DType::float32),
                            .autocast = false,
                            .regularizer = base.regularizer});
  };
  const Shape& shape = base.variable.shape();
  add('a', shape.with(-1, rank), kFirstFactorInitializer);
  add('b', {rank, shape[-1]}, "zeros");
  base.variable.set_trainable(false);
}

void merge_and_restart(const LayerState& state) {
  const Variable& base = state.variables.front().variable;
  base.assign(adapted(state.layer, base));
  const Variable a = factor(state, 'a');
  a.assign(Initializer(kFirstFactorInitializer)(a.shape(), a.dtype()));
  factor(state, 'b').assign(0);
}

}  // namespace

Tensor adapted(const Layer& layer, const Variable& weight) {
  const LayerState& state = LayerState::of(layer);
  Tensor value = weight;
  if (!state.lora.enabled.get()) return value;
  const Tensor a = reshape(factor(state, 'a'), {-1, state.lora.rank});
  const Tensor update = matmul(a, factor(state, 'b')) * (state.lora.alpha / state.lora.rank);
  return cast(value + reshape(update, value.shape()), value.dtype());
}

void build_lora(Layer& layer) {
  LayerState& state = LayerState::of(layer);
  if (state.lora.enabled.peek()) add_factors(state, state.lora.rank);
}

void read_lora(ConfigReader& config, const Ref<Layer>& layer) {
  if (!takes_lora(layer)) return;
  const std::int64_t rank = config.take<std::optional<std::int64_t>>("lora_rank").value_or(0);
  const auto alpha = config.take<std::optional<double>>("lora_alpha");
  if (rank != 0) enable_lora(layer, {rank, alpha});
}

void write_lora(const Layer& layer, Config& config) {
  const LoraState& lora = LayerState::of(layer).lora;
  if (lora.enabled.peek()) config.set("lora_rank", lora.rank).set("lora_alpha", lora.alpha);
}

std::vector<TrackedVariable> variables_without_lora(const Layer& layer, bool merge) {
  std::vector<TrackedVariable> tracked = layer.tracked_variables();
  const LayerState& state = LayerState::of(layer);
  if (!has_factors(state)) return tracked;
  std::erase_if(tracked, [&](const TrackedVariable& own) {
    return own.variable == factor(state, 'a') || own.variable == factor(state, 'b');
  });
  Variable& base = tracked.front().variable;
  if (merge) base = Variable(adapted(layer, base), {.name = base.name(), .trainable = false});
  return tracked;
}

void clear_lora_factors(const Layer& layer) {
  LayerState::of(layer).for_each_layer([](const LayerState& state) {
    if (!has_factors(state)) return;
    factor(state, 'a').assign(0);
    factor(state, 'b').assign(0);
  });
}

}  // namespace detail

void enable_lora(const Ref<Layer>& layer, const LoraOptions& options) {
  if (!detail::takes_lora(layer)) {
    throw TypeError("LoRA applies to Dense, EinsumDense, Conv1D to Conv3D and embeddings, but \"",
                    layer->name(), "\" is of class ", layer->class_name());
  }
  detail::require_positive("lora_rank", options.rank);
  detail::LayerState& state = detail::LayerState::of(*layer);
  detail::LoraState& lora = state.lora;
  const double alpha = options.alpha.value_or(options.rank);
  if (detail::has_factors(state)) {
    if (options.rank == lora.rank && alpha == lora.alpha) return detail::merge_and_restart(state);
    throw ValueError('"', layer->name(), "\" already has LoRA, with the rank ", lora.rank,
                     " and the alpha ", lora.alpha, ". Those cannot change.");
  }
  if (state.built) detail::add_factors(state, options.rank);
  lora.rank = options.rank;
  lora.alpha = alpha;
  lora.enabled.set(true);
}

}  // namespace cornu
