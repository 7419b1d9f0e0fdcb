// How a layer gets its name and common options.

#include "call/tracking.h"
#include "core/layer_scope.h"
#include "core/layer_state.h"
#include "cornu/framework/internal/registry.h"

namespace cornu {
namespace detail {
namespace {

/// Hands the constructor of `Layer` what `make` knows. A subclass need not have a constructor that
/// could pass it on.
struct ConstructionScope : LayerScope {
  static constexpr Kind kKind = Kind::construction;

  ConstructionScope(ConstructionInfo given_info, const LayerOptions& given_defaults)
      : LayerScope(kKind), info(std::move(given_info)), defaults(given_defaults) {}

  ConstructionInfo info;
  const LayerOptions& defaults;
  std::string name;  ///< The layer's; empty until the constructor of `Layer` has run.
};

}  // namespace

LayerOptions with_defaults(LayerOptions options, const LayerOptions& defaults) {
  if (options.name.empty()) options.name = defaults.name;
  options.trainable = options.trainable && defaults.trainable;
  if (!options.dtype) options.dtype = defaults.dtype;
  if (!options.activity_regularizer) options.activity_regularizer = defaults.activity_regularizer;
  return options;
}

std::shared_ptr<Layer> construct_layer(ConstructionInfo info, const LayerOptions& defaults,
                                       FunctionRef<std::shared_ptr<Layer>()> construct) {
  const bool is_made_in_layer = TrackingScope::is_active();
  ConstructionScope scope(std::move(info), defaults);
  TrackingScope tracking;
  try {
    std::shared_ptr<Layer> layer = construct();
    LayerState::of(*layer).is_made_in_layer = is_made_in_layer;
    LayerState::of(*layer).self = layer;
    return layer;
  } catch (Error& error) {
    const std::string type = layer_class_name(*scope.info.type);
    error.add_context(scope.name.empty() ? type : concat(type, " \"", scope.name, '"'));
    throw;
  }
}

}  // namespace detail

Layer::Layer(const LayerOptions& common, LayerTraits traits)
    : state_(std::make_unique<detail::LayerState>(*this, std::move(traits))) {
  auto* scope = detail::LayerScope::innermost<detail::ConstructionScope>();
  // If that has a name already, this layer is a plain member of the one that `make` constructs.
  if (scope != nullptr && !scope->name.empty()) scope = nullptr;
  const LayerOptions options = scope ? detail::with_defaults(common, scope->defaults) : common;
  if (scope != nullptr) state_->construction = scope->info;

  state_->is_made_in_layer = detail::TrackingScope::is_active();
  state_->name = options.name;
  if (options.name.empty()) {
    const std::string type = scope ? detail::layer_class_name(*scope->info.type) : "Layer";
    state_->name = unique_name(detail::snake_case(detail::without_package(type)));
    state_->has_default_name = true;
  }
  if (scope != nullptr) scope->name = state_->name;
  state_->trainable.set(options.trainable);
  state_->policy = options.dtype.value_or(cornu::dtype_policy());
  state_->activity_regularizer = options.activity_regularizer;
}

}  // namespace cornu
