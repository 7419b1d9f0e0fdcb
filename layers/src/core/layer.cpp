// What a layer holds: its weights and its sublayers.

#include "cornu/layers/layer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/clone.h"
#include "core/layer_state.h"
#include "core/skip_initializers.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "programs/recorded_layer.h"

namespace cornu {
namespace detail {
namespace {

/// While it lives, new variables are named after a layer, and no trace or tape sees them made.
struct NewVariableScope {
  explicit NewVariableScope(const LayerState& state)
      : scope(VariableScope::at(state.variable_scope())) {}

  const VariableScope scope;
  const Frame outside;
  const VariableCreation allowed{true};
};

Tensor initial_value(const Shape& shape, DType dtype, const Initializer& initializer) {
  if (!shape.is_known()) throw ShapeError("expected known sizes, found the shape ", shape);
  auto* const skip = LayerScope::innermost<SkipInitializers>();
  if (skip != nullptr) skip->spend(shape.size());
  if (skip != nullptr || (!initializer && !is_floating(dtype))) return zeros(shape, dtype);
  const ShardScope alike_on_all_ranks;
  const Tensor value = (initializer ? initializer : Initializer("glorot_uniform"))(shape, dtype);
  if (value.shape() != shape) {
    throw ShapeError("expected the shape ", shape, ", but the initializer gave ", value.shape());
  }
  return cast(value, dtype);
}

}  // namespace
}  // namespace detail

using detail::OwnedVariable;

Layer::~Layer() = default;

const std::string& Layer::name() const { return state_->name; }
const DTypePolicy& Layer::dtype_policy() const { return state_->policy; }
bool Layer::built() const { return state_->built; }
bool Layer::trainable() const { return state_->trainable.get(); }

std::string Layer::class_name() const {
  const auto* recorded = dynamic_cast<const detail::RecordedLayer*>(this);
  return recorded ? recorded->python_class() : detail::layer_class_name(typeid(*this));
}

void Layer::set_trainable(bool trainable) {
  state_->for_each_layer([&](detail::LayerState& state) { state.set_own_trainable(trainable); });
}

std::vector<Ref<Layer>> Layer::layers() const {
  std::vector<Ref<Layer>> held;
  std::unordered_set<const Layer*> seen;
  for (const detail::HeldLayer& child : state_->children) {
    if (seen.insert(child.layer.get()).second) held.push_back(child.layer);
  }
  return held;
}

Ref<Layer> Layer::get_layer(std::string_view name) const {
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : layers()) {
    if (layer->name() == name) return layer;
    names.push_back(layer->name());
  }
  throw NotFoundError("\"", this->name(), "\" has no layer named \"", name, "\".",
                      detail::suggestion(name, names));
}

Ref<Layer> Layer::add_new(
    std::string_view name,
    FunctionRef<std::shared_ptr<Layer>(const LayerOptions& defaults)> make_child) {
  state_->require_unused_name(name);
  Ref<Layer> child;
  {
    const VariableScope scope = VariableScope::at(state_->variable_scope());
    child = Ref<Layer>(make_child({.name = std::string(name.substr(name.rfind('/') + 1)),
                                   .trainable = state_->trainable.peek(),
                                   .dtype = state_->policy}));
  }
  state_->children.push_back({std::string(name), child});
  notify_growth();
  return child;
}

Ref<Layer> Layer::add_existing(std::string_view name, const Ref<Layer>& layer) {
  state_->require_unused_name(name);
  if (!layer) throw ValueError("expected a layer for \"", name, "\", found an empty Ref");
  auto* const cloner = detail::LayerScope::innermost<detail::Cloner>();
  Ref<Layer> child = cloner != nullptr ? cloner->clone_of(layer) : layer;
  if (!state_->trainable.peek()) child->set_trainable(false);
  state_->children.push_back({std::string(name), child});
  notify_growth();
  return child;
}

Variable Layer::add_weight(std::string_view name, const Shape& shape,
                           const WeightOptions& options) {
  state_->require_unused_name(name);
  const detail::NewVariableScope scope(*state_);
  const DType type = options.dtype.value_or(dtype());
  const bool learns = options.trainable && is_floating(type);
  Tensor value;
  try {
    value = detail::initial_value(shape, type, options.initializer);
  } catch (Error& error) {
    error.add_context(detail::concat("weight \"", name, '"'));
    throw;
  }
  Variable weight(value, {std::string(name), learns && state_->trainable.peek()});
  detail::VariableBody& body = detail::VariableBody::of(weight);
  body.has_owner = true;
  if (options.constraint) body.constraint = options.constraint;
  body.autocast = options.autocast && is_floating(type);
  state_->variables.push_back({std::string(name), weight,
                               learns ? OwnedVariable::Role::trainable : OwnedVariable::Role::fixed,
                               options.regularizer});
  notify_growth();
  return weight;
}

Variable Layer::add_state(std::string_view name, const Tensor& initial_value) {
  state_->require_unused_name(name);
  const detail::NewVariableScope scope(*state_);
  Variable variable(initial_value, {.name = std::string(name), .trainable = false});
  state_->variables.push_back({std::string(name), detail::owned(variable)});
  notify_growth();
  return variable;
}

SeedGenerator Layer::add_seed_generator(std::optional<std::int64_t> seed) {
  const std::string base = "seed_generator";
  const auto earlier = std::ranges::count_if(
      state_->variables, [&](const OwnedVariable& owned) { return owned.name.starts_with(base); });
  const detail::NewVariableScope scope(*state_);
  SeedGenerator generator(seed);
  state_->variables.push_back(
      {earlier == 0 ? base : detail::concat(base, '_', earlier), generator.state()});
  notify_growth();
  return generator;
}

void Layer::set_input_spec(InputSpec spec) { state_->input_spec = std::move(spec); }

std::vector<Variable> Layer::variables() const {
  std::vector<Variable> all;
  state_->for_each_layer([&](detail::LayerState& state) {
    for (const OwnedVariable& owned : state.variables) all.push_back(owned.variable);
  });
  return all;
}

std::vector<Variable> Layer::weights() const {
  std::vector<Variable> all;
  // A wrapper may list a weight of the layer within it as its own.
  std::unordered_set<const detail::VariableBody*> seen;
  state_->for_each_layer([&](detail::LayerState& state) {
    for (const TrackedVariable& tracked : state.layer.tracked_variables()) {
      if (tracked.in_keras_files &&
          seen.insert(&detail::VariableBody::of(tracked.variable)).second) {
        all.push_back(tracked.variable);
      }
    }
  });
  return all;
}

std::vector<Variable> Layer::trainable_variables() const {
  if (!trainable()) return {};
  std::vector<Variable> all = variables();
  std::erase_if(all, [](const Variable& variable) { return !variable.trainable(); });
  return all;
}

std::vector<Variable> Layer::non_trainable_variables() const {
  std::vector<Variable> all = variables();
  if (trainable())
    std::erase_if(all, [](const Variable& variable) { return variable.trainable(); });
  return all;
}

std::vector<Tensor> Layer::get_weights() const {
  const std::vector<Variable> all = weights();
  return {all.begin(), all.end()};
}

void Layer::set_weights(const std::vector<Tensor>& values) {
  const std::vector<Variable> all = weights();
  if (values.size() != all.size()) {
    throw ValueError("\"", name(), "\" has ", all.size(), " weights, but ", values.size(),
                     " values came.", built() ? "" : " Build it first, by calling it.");
  }
  std::vector<Tensor> converted;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (values[i].shape() != all[i].shape()) {
      throw ShapeError("weight \"", all[i].name(), "\" has shape ", all[i].shape(), ", but value ",
                       i, " has shape ", values[i].shape());
    }
    converted.push_back(cast(values[i], all[i].dtype()));
  }
  for (std::size_t i = 0; i < all.size(); ++i) all[i].assign(converted[i]);
}

std::int64_t Layer::count_params() const {
  std::int64_t count = 0;
  for (const Variable& weight : weights()) count += weight.shape().size();
  return count;
}

std::vector<Shape> Layer::output_shapes() const {
  return state_->has_output_shapes ? state_->output_shapes : std::vector<Shape>();
}

std::vector<TrackedVariable> Layer::tracked_variables() const {
  std::vector<TrackedVariable> tracked;
  for (const OwnedVariable& owned : state_->keras_ordered_variables()) {
    tracked.push_back({owned.name, owned.variable, owned.role != OwnedVariable::Role::state});
  }
  return tracked;
}

std::vector<TrackedChild> Layer::tracked_children() const {
  const std::vector<Ref<Layer>> held = Layer::layers();
  const std::vector<std::string> aliases = detail::paths_by_class(held);
  std::unordered_map<const Layer*, std::size_t> positions;
  std::vector<TrackedChild> tracked;
  for (const detail::HeldLayer& child : state_->children) {
    const auto position = positions.try_emplace(child.layer.get(), positions.size()).first->second;
    tracked.push_back({child.name, child.layer.get(), aliases[position]});
  }
  return tracked;
}

void Layer::when_built(std::function<void()> action) {
  const std::scoped_lock lock(state_->first_call);
  const bool now = state_->is_fully_built();
  state_->pending_action = now ? nullptr : action;
  state_->has_pending_action = state_->pending_action != nullptr;
  if (now && action) action();
}

}  // namespace cornu
