// How a layer is made, and what it holds. layer_call.cpp has what happens when it is called.

#include "cornu/layers/layer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/layer_state.h"
#include "core/override.h"
#include "core/strays.h"
#include "core/trees.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/layers/internal/loading.h"

namespace cornu {
namespace detail {
namespace {

/// What `make` knows about the layer that it is constructing.
struct Construction {
  LayerRecipe recipe = {};
  LayerOptions preset = {};
  std::string name = {};  ///< Set once Layer's constructor has run.
};

thread_local const LayerOptions* waiting_preset = nullptr;
thread_local Construction* construction = nullptr;
thread_local SkipInitializers* skipping = nullptr;

/// `options`, with what it leaves open taken from `fallback`.
LayerOptions completed(LayerOptions options, const LayerOptions& fallback) {
  if (options.name.empty()) options.name = fallback.name;
  options.trainable = options.trainable && fallback.trainable;
  if (!options.dtype) options.dtype = fallback.dtype;
  if (!options.activity_regularizer) options.activity_regularizer = fallback.activity_regularizer;
  return options;
}

/// Where a layer makes a variable: under its own name, and outside any trace or tape.
struct VariableMaking {
  explicit VariableMaking(const LayerState& state)
      : scope(VariableScope::at(state.variable_scope())) {}

  const VariableScope scope;
  const Frame outside;
  const VariableCreation allowed{true};
};

Tensor first_value(const Shape& shape, DType dtype, const Initializer& initializer) {
  if (!shape.is_known()) throw ShapeError("expected known sizes, found the shape ", shape);
  if (skipping != nullptr) SkipInitializers::spend(shape.size());
  if (skipping != nullptr || (!initializer && !is_floating(dtype))) return zeros(shape, dtype);
  const ShardScope alike_on_all_ranks;
  const Tensor value = (initializer ? initializer : Initializer("glorot_uniform"))(shape, dtype);
  if (value.shape() != shape) {
    throw ShapeError("expected the shape ", shape, ", but the initializer gave ", value.shape());
  }
  return cast(value, dtype);
}

}  // namespace

SkipInitializers::SkipInitializers(std::int64_t budget)
    : outer_(std::exchange(skipping, this)), budget_(budget) {}
SkipInitializers::~SkipInitializers() { skipping = outer_; }
bool SkipInitializers::active() { return skipping != nullptr; }

void SkipInitializers::spend(std::int64_t count) {
  if (count > skipping->budget_) {
    throw ValueError("the config asks for ", count, " elements here, but only ", skipping->budget_,
                     " stored ones are left. The config and the weights do not belong together.");
  }
  skipping->budget_ -= count;
}

LayerPreset::LayerPreset(LayerOptions common) : common_(std::move(common)) {
  if (waiting_preset != nullptr) common_ = completed(common_, *waiting_preset);
  waiting_preset = &common_;
}

LayerPreset::~LayerPreset() { waiting_preset = nullptr; }

std::shared_ptr<Layer> construct_layer(LayerRecipe recipe,
                                       FunctionRef<std::shared_ptr<Layer>()> construct) {
  Construction current{.recipe = std::move(recipe)};
  if (waiting_preset != nullptr) current.preset = *std::exchange(waiting_preset, nullptr);
  const Override entered(construction, &current);
  const bool is_made_in_layer = LayerCode::is_running();
  const LayerCode constructor;
  try {
    std::shared_ptr<Layer> layer = construct();
    LayerState::of(*layer).is_made_in_layer = is_made_in_layer;
    LayerState::of(*layer).self = layer;
    return layer;
  } catch (Error& error) {
    const std::string type = layer_class_name(*current.recipe.type);
    error.add_context(current.name.empty() ? type : concat(type, " \"", current.name, '"'));
    throw;
  }
}

std::vector<std::string> paths_by_class(const std::vector<Ref<Layer>>& layers,
                                        std::string_view list) {
  std::map<std::string, int> counts;
  std::vector<std::string> paths;
  for (const Ref<Layer>& layer : layers) {
    std::string type = layer->class_name();
    // Paths come from Python's class, which this one layer is not exported as.
    if (type == "GroupQueryAttention") type = "GroupedQueryAttention";
    const std::string path = concat(list, '/', snake_case(without_package(type)));
    const int earlier = counts[path]++;
    paths.push_back(earlier == 0 ? path : concat(path, '_', earlier));
  }
  return paths;
}

Ref<Layer> LayerState::shared() const {
  if (std::shared_ptr<Layer> owner = self.lock()) return Ref<Layer>(std::move(owner));
  throw UsageError("only a layer from make<>() or add<>() can be part of a Network");
}

LayerOptions LayerState::twin_options() const { return {name, true, policy, activity_regularizer}; }

std::string LayerState::variable_scope() const {
  if (!path.empty()) return path;
  const std::string& outer = VariableScope::current();
  return outer.empty() ? name : concat(outer, '/', name);
}

void LayerState::claim_name(std::string_view part) const {
  if (part.empty()) throw ValueError("a weight or a layer within \"", name, "\" needs a name");
  const auto is_named = [&](const auto& entry) { return entry.name == part; };
  if (std::ranges::any_of(variables, is_named) || std::ranges::any_of(children, is_named)) {
    throw ValueError("\"", name, "\" already has a weight or a layer named \"", part,
                     "\". Give each its own name, and make them in the constructor or in build().");
  }
}

void LayerState::set_own_trainable(bool value) {
  trainable.set(value);
  for (const OwnedVariable& owned : variables) {
    if (owned.role == OwnedVariable::Role::trainable) owned.variable.set_trainable(value);
  }
}

std::vector<OwnedVariable> LayerState::keras_ordered_variables() const {
  using enum OwnedVariable::Role;
  std::vector<OwnedVariable> ordered;
  for (const OwnedVariable::Role role : {OwnedVariable::Role::trainable, fixed, state}) {
    for (const OwnedVariable& owned : variables) {
      if (owned.role == role) ordered.push_back(owned);
    }
  }
  return ordered;
}

void LayerState::for_each_layer(FunctionRef<void(LayerState&)> visit) {
  std::unordered_set<const LayerState*> seen;
  std::vector<LayerState*> waiting = {this};
  while (!waiting.empty()) {
    LayerState* state = waiting.back();
    waiting.pop_back();
    if (!seen.insert(state).second) continue;
    visit(*state);
    const std::vector<Ref<Layer>> held = state->layer.layers();
    for (auto next = held.rbegin(); next != held.rend(); ++next) waiting.push_back(&of(**next));
  }
}

bool LayerState::is_complete() {
  if (called) return true;
  return built && std::ranges::all_of(layer.layers(), [](const Ref<Layer>& held) {
           return of(*held).is_complete();
         });
}

}  // namespace detail

using detail::OwnedVariable;

Layer::Layer(const LayerOptions& common, LayerTraits traits)
    : state_(std::make_unique<detail::LayerState>(*this, std::move(traits))) {
  // A layer that is a plain member of another finds that one's construction already taken.
  detail::Construction* made = detail::construction;
  if (made != nullptr && !made->name.empty()) made = nullptr;
  const LayerOptions options = made ? detail::completed(common, made->preset) : common;
  if (made != nullptr) state_->recipe = made->recipe;

  state_->is_made_in_layer = detail::LayerCode::is_running();
  state_->name = options.name;
  if (options.name.empty()) {
    const std::string type = made ? detail::layer_class_name(*made->recipe.type) : "Layer";
    state_->name = unique_name(detail::snake_case(detail::without_package(type)));
    state_->has_default_name = true;
  }
  if (made != nullptr) made->name = state_->name;
  state_->trainable.set(options.trainable);
  state_->policy = options.dtype.value_or(cornu::dtype_policy());
  state_->activity_regularizer = options.activity_regularizer;
}

Layer::~Layer() = default;

const std::string& Layer::name() const { return state_->name; }
std::string Layer::class_name() const { return detail::layer_class_name(typeid(*this)); }
const DTypePolicy& Layer::dtype_policy() const { return state_->policy; }
bool Layer::built() const { return state_->built; }
bool Layer::trainable() const { return state_->trainable.get(); }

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

Ref<Layer> Layer::add_made(std::string_view name, FunctionRef<Ref<Layer>()> make_child) {
  state_->claim_name(name);
  Ref<Layer> child;
  {
    const VariableScope scope = VariableScope::at(state_->variable_scope());
    const detail::LayerPreset preset({.name = std::string(name.substr(name.rfind('/') + 1)),
                                      .trainable = state_->trainable.peek(),
                                      .dtype = state_->policy});
    child = make_child();
  }
  state_->children.push_back({std::string(name), child});
  notify_growth();
  return child;
}

Ref<Layer> Layer::add_given(std::string_view name, const Ref<Layer>& layer) {
  state_->claim_name(name);
  if (!layer) throw ValueError("expected a layer for \"", name, "\", found an empty Ref");
  Ref<Layer> child = detail::twin_if_cloning(layer);
  if (!state_->trainable.peek()) child->set_trainable(false);
  state_->children.push_back({std::string(name), child});
  notify_growth();
  return child;
}

Variable Layer::add_weight(std::string_view name, const Shape& shape,
                           const WeightOptions& options) {
  state_->claim_name(name);
  const detail::VariableMaking making(*state_);
  const DType type = options.dtype.value_or(dtype());
  const bool learns = options.trainable && is_floating(type);
  Tensor value;
  try {
    value = detail::first_value(shape, type, options.initializer);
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
  state_->claim_name(name);
  const detail::VariableMaking making(*state_);
  Variable variable(initial_value, {.name = std::string(name), .trainable = false});
  state_->variables.push_back({std::string(name), detail::owned(variable)});
  notify_growth();
  return variable;
}

SeedGenerator Layer::add_seed_generator(std::optional<std::int64_t> seed) {
  const std::string base = "seed_generator";
  const auto earlier = std::ranges::count_if(
      state_->variables, [&](const OwnedVariable& owned) { return owned.name.starts_with(base); });
  const detail::VariableMaking making(*state_);
  SeedGenerator generator(seed);
  state_->variables.push_back(
      {earlier == 0 ? base : detail::concat(base, '_', earlier), generator.state()});
  notify_growth();
  return generator;
}

void Layer::set_input_spec(InputSpec spec) { state_->input_specs = {std::move(spec)}; }
void Layer::set_input_specs(std::vector<InputSpec> specs) {
  state_->input_specs = std::move(specs);
}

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
  const bool now = state_->is_complete();
  state_->waiting_action = now ? nullptr : action;
  state_->has_waiting_action = state_->waiting_action != nullptr;
  if (now && action) action();
}

}  // namespace cornu
