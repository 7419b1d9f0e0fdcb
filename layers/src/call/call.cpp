// The one path that every call of a layer takes.

#include <algorithm>
#include <unordered_set>

#include "core/layer_state.h"
#include "core/override.h"
#include "core/strays.h"
#include "core/trees.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "network/layer_step.h"

namespace cornu {
namespace detail {
namespace {

/// A scalar from `add_loss`. It lives with the thread, so that threads can share the layer.
struct AddedLoss {
  std::uint64_t layer;             ///< The serial of the layer that added it.
  std::uint64_t outermost;         ///< The serial of the layer whose call led there.
  std::weak_ptr<Layer> keep_with;  ///< That layer, if it came from `make`.
  Tensor value;
};

thread_local std::vector<AddedLoss> added_losses;

/// Tells whether a loss was added by `state`, by a layer that it holds, or during its call.
auto belongs_to(LayerState& state) {
  std::unordered_set<std::uint64_t> held;
  state.for_each_layer([&](LayerState& layer) { held.insert(layer.serial); });
  return [held = std::move(held), serial = state.serial](const AddedLoss& loss) {
    return loss.outermost == serial || held.contains(loss.layer);
  };
}

/// Sums over many elements need more than 16 bits.
Tensor widened(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

/// Whether `file` is one of the library's own sources, whose lines mean nothing to a user.
bool is_library_source(std::string_view file) {
  constexpr std::string_view kHere = __FILE__;
  constexpr std::string_view kRoot = kHere.substr(0, kHere.rfind("layers/src/"));
  if (!file.starts_with(kRoot)) return false;
  file.remove_prefix(kRoot.size());
  return file.substr(std::min(file.find('/'), file.size())).starts_with("/src/");
}

bool any_symbolic(const Tree& inputs, const CallOptions& options) {
  bool found = false;
  const auto look = [&](const Tensor& tensor) { found = found || is_symbolic(tensor); };
  inputs.for_each(look);
  options.mask.for_each(look);
  for (const auto& argument : options.arguments) argument.second.for_each(look);
  return found;
}

/// `tree` with `masks` on its tensors, in order. A gap among the masks changes nothing.
Tree with_masks(const Tree& tree, const Tree& masks, bool replace) {
  const std::vector<Tensor> flat = flatten_with_gaps(masks);
  std::size_t next = 0;
  return tree.map([&](const Tensor& tensor) {
    const std::size_t index = next++;
    if (index >= flat.size() || !flat[index].defined()) return tensor;
    if (!replace && mask_of(tensor).defined()) return tensor;
    return with_mask(tensor, cast(flat[index], DType::boolean));
  });
}

}  // namespace

/// A call in progress. It holds the layer's scope, training flag and named arguments in place.
class LayerState::ActiveCall {
 public:
  ActiveCall(LayerState& state, const CallOptions& options, const CallRules& rules = {})
      : state_(state),
        options_(options),
        rules_(rules),
        outer_(innermost),
        entered_(innermost, this),
        scope_(state.name),
        training_(TraceContext::current().training, training_of(options, rules)),
        autocast_(TraceContext::current().autocast, autocast_of(state.policy)) {}

  /// The innermost call of `state`'s layer on this thread.
  static ActiveCall& of(const LayerState& state, std::string_view asker) {
    for (ActiveCall* call = innermost; call != nullptr; call = call->outer_) {
      if (&call->state_ == &state) return *call;
    }
    throw UsageError(asker, " works only while the layer is being called");
  }

  Tree perform(const Tree& given, const CallSite& site) {
    try {
      const Tree inputs = prepare(given);
      if (any_symbolic(inputs, options_)) {
        // Recorded as it was passed, because Keras's order of layers depends on that.
        const Tree results = placeholders(state_.layer.compute_output_spec(inputs));
        return record(given, noting_shapes(results), site);
      }
      if (outer_ == nullptr) forget_losses();
      return noting_shapes(run(inputs));
    } catch (Error& error) {
      explain(error, site);
      throw;
    }
  }

  /// The inputs as `call` takes them, checked, with the layer built for them.
  Tree prepare(const Tree& given) {
    const Tree inputs = gather_inputs(given);
    if (!state_.built) build(inputs);
    check(inputs);
    if (state_.has_waiting_action) run_waiting_action(inputs);
    return inputs;
  }

  /// Symbolic tensors like the results of `call`, which is traced and leaves no trace.
  Tree trace(const Tree& inputs) {
    const Tree whole = bundle(inputs, options_);
    std::vector<TensorSpec> specs;
    whole.for_each([&](const Tensor& tensor) { specs.push_back(tensor.spec()); });
    const Override no_losses(added_losses, {});
    const Override tracing(is_finding_shapes, true);
    Tree structure;
    const std::vector<TensorSpec> found = infer_specs(specs, [&](Inputs stand_ins) {
      const Tree arguments = whole.with_tensors(stand_ins);
      const Override<std::optional<CallOptions>> in_place(traced_, unbundle_options(arguments));
      const Tree outputs = run(arguments[0]);
      structure = placeholders(outputs);
      return outputs.flatten();
    });
    std::size_t next = 0;
    return structure.map([&](const Tensor&) { return placeholder(found[next++]); });
  }

  const Tree& argument(std::string_view name) const {
    static const Tree kNothing;
    for (const auto& [key, value] : options().arguments) {
      if (key == name) return value;
    }
    return kNothing;
  }

  const CallRules& rules() const { return rules_; }

  void add_loss(const Tensor& loss) const {
    const ActiveCall* outermost = this;
    while (outermost->outer_ != nullptr) outermost = outermost->outer_;
    const LayerState& root = outermost->state_;
    const Tensor wide = widened(loss);
    added_losses.push_back(
        {state_.serial, root.serial, root.self, wide.rank() == 0 ? wide : sum(wide)});
  }

 private:
  static std::optional<bool> training_of(const CallOptions& options, const CallRules& rules) {
    if (options.training) return options.training;
    const std::optional<bool> enclosing = TraceContext::current().training;
    return enclosing ? enclosing : rules.default_training;
  }

  static std::optional<DType> autocast_of(const DTypePolicy& policy) {
    if (policy.compute_dtype() == policy.variable_dtype()) return std::nullopt;
    return policy.compute_dtype();
  }

  const CallOptions& options() const { return traced_ ? *traced_ : options_; }

  /// Joins the inputs that came by name to the others, and gives all the compute dtype.
  Tree gather_inputs(const Tree& given) const {
    const LayerTraits& traits = state_.traits;
    for (const auto& [name, value] : options_.arguments) {
      if (value.is_none() || std::ranges::count(traits.input_names, name) > 0) continue;
      if (std::ranges::count(traits.argument_names, name) > 0) continue;
      throw UnsupportedError("it takes no argument named \"", name, "\".",
                             suggestion(name, traits.argument_names));
    }
    Tree inputs = given;
    if (!traits.input_names.empty()) {
      std::vector<Tree> items;
      if (given.is_list()) items.assign(given.items().begin(), given.items().end());
      if (!given.is_list() && !given.is_none()) items.push_back(given);
      for (std::size_t i = 0; i < traits.input_names.size(); ++i) {
        const Tree& named = argument(traits.input_names[i]);
        if (named.is_none()) continue;
        if (i < items.size()) throw ValueError('"', traits.input_names[i], "\" was passed twice");
        items.resize(i);
        items.push_back(named);
      }
      inputs = items;
    }
    const DType dtype = state_.policy.compute_dtype();
    if (!traits.autocast || !is_floating(dtype)) return inputs;
    return inputs.map([&](const Tensor& x) {
      if (!is_floating(x.dtype()) || x.dtype() == dtype) return x;
      return is_symbolic(x) ? placeholder({x.shape(), dtype}) : cast_with_mask(x, dtype);
    });
  }

  void check(const Tree& inputs) const {
    const std::vector<InputSpec>& specs = state_.input_specs;
    if (specs.empty()) return;
    const std::vector<Tensor> flat = inputs.flatten();
    if (flat.size() != specs.size()) {
      throw ValueError("expected ", specs.size(), specs.size() == 1 ? " input" : " inputs",
                       ", found ", describe(inputs));
    }
    for (std::size_t i = 0; i < flat.size(); ++i) {
      try {
        specs[i].check(flat[i].spec());
      } catch (Error& error) {
        if (flat.size() > 1) error.add_context(concat("input ", i));
        throw;
      }
    }
  }

  void build(const Tree& inputs) {
    const std::scoped_lock lock(state_.first_call);
    if (state_.built) return;
    check(inputs);
    const Tree symbolic = placeholders(bundle(inputs, options_));
    const Frame outside;
    const VariableCreation allowed(true);
    const LayerCode building;
    const Override<std::optional<DType>> uncast(TraceContext::current().autocast, std::nullopt);
    const std::size_t variable_count = state_.variables.size();
    const std::size_t child_count = state_.children.size();
    const std::vector<InputSpec> specs = state_.input_specs;
    state_.path = VariableScope::current();
    try {
      state_.layer.build(symbolic[0]);
    } catch (...) {
      state_.variables.resize(variable_count);
      state_.children.resize(child_count);
      state_.input_specs = specs;
      state_.path.clear();
      throw;
    }
    state_.build_inputs = symbolic[0];
    state_.build_options = unbundle_options(symbolic);
    // The inputs that came by name are among `build_inputs` now.
    std::erase_if(state_.build_options.arguments, [&](const auto& argument) {
      return std::ranges::count(state_.traits.input_names, argument.first) > 0;
    });
    state_.built = true;
  }

  /// Builds all that the call uses, without computing anything, and then lets the action run. An
  /// action that throws stays, so that no later call computes with weights that it did not assign.
  void run_waiting_action(const Tree& inputs) {
    const std::scoped_lock lock(state_.first_call);
    if (!state_.has_waiting_action) return;
    if (!state_.is_complete()) {
      try {
        trace(inputs);
      } catch (const UsageError&) {
        // A `call` that reads values cannot be traced, so run it and discard its result.
        if (any_symbolic(inputs, options_) || is_tracing()) throw;
        const Frame unwatched;
        const Override no_losses(added_losses, {});
        run(inputs);
      }
    }
    const Frame outside;
    const Override<std::optional<DType>> uncast(TraceContext::current().autocast, std::nullopt);
    const std::function<void()> action = state_.waiting_action;
    action();
    state_.has_waiting_action = false;
    state_.waiting_action = nullptr;
  }

  Tree run(const Tree& given) {
    const Tree& mask = options().mask;
    const Tree inputs = mask.is_none() ? given : with_masks(given, mask, true);
    const Tree outputs = LayerCode::call_checked(state_, is_finding_shapes,
                                                 [&] { return state_.layer.call(inputs); });
    if (!state_.called) state_.called = true;
    if (state_.activity_regularizer) {
      outputs.for_each([&](const Tensor& output) {
        const std::int64_t batch =
            output.rank() == 0 ? 1 : std::max<std::int64_t>(output.dim(0), 1);
        add_loss(state_.activity_regularizer(widened(output)) / batch);
      });
    }
    bool all_masked = true;
    outputs.for_each([&](const Tensor& x) { all_masked = all_masked && mask_of(x).defined(); });
    if (all_masked) return outputs;
    const Tree input_masks = inputs.map([](const Tensor& x) { return mask_of(x); });
    const Tree masks = state_.layer.compute_mask(inputs, input_masks);
    return masks.is_none() ? outputs : with_masks(outputs, masks, false);
  }

  Tree record(const Tree& inputs, const Tree& results, const CallSite& site) const {
    const Tree arguments = bundle(inputs, options_);
    const LayerStep step{state_.shared(), placeholders(arguments), results, options_.training, site,
                         rules_};
    std::vector<TensorSpec> specs;
    results.for_each([&](const Tensor& result) { specs.push_back(result.spec()); });
    return results.with_tensors(record_symbolic(nullptr, step, arguments.flatten(), specs));
  }

  /// Remembers the first shapes for a summary, with an unknown batch in place of a stand-in.
  Tree noting_shapes(const Tree& outputs) const {
    if (state_.has_output_shapes) return outputs;
    const std::scoped_lock lock(state_.first_call);
    if (state_.has_output_shapes) return outputs;
    outputs.for_each([&](const Tensor& output) {
      const Shape& shape = output.shape();
      const bool has_stand_in = is_finding_shapes && !shape.dims().empty();
      state_.output_shapes.push_back(has_stand_in ? shape.with(0, Shape::unknown) : shape);
    });
    state_.has_output_shapes = true;
    return outputs;
  }

  void forget_losses() const {
    if (added_losses.empty()) return;
    std::erase_if(added_losses, belongs_to(state_));
    std::erase_if(added_losses, [](const AddedLoss& loss) { return loss.keep_with.expired(); });
  }

  /// Names the innermost layer that failed, and the innermost line of the user's that led there.
  void explain(Error& error, const CallSite& site) {
    const std::string_view message = error.what();
    if (message != explained_) {
      error.add_context(concat(state_.layer.class_name(), " \"", VariableScope::current(), '"'));
    }
    constexpr std::string_view kCalledFrom = "called from ";
    if (site.line > 0 && !is_library_source(site.file) &&
        std::string_view(error.what()).find(kCalledFrom) == std::string_view::npos) {
      const std::string_view file = site.file;
      error.add_note(concat(kCalledFrom, file.substr(file.rfind('/') + 1), ':', site.line));
    }
    if (outer_ != nullptr) outer_->explained_ = error.what();
  }

  static thread_local inline ActiveCall* innermost = nullptr;
  static thread_local inline bool is_finding_shapes = false;

  LayerState& state_;
  const CallOptions& options_;
  const CallRules rules_;
  ActiveCall* outer_;
  const Override<ActiveCall*> entered_;
  const VariableScope scope_;
  const Override<std::optional<bool>> training_;
  const Override<std::optional<DType>> autocast_;
  std::optional<CallOptions> traced_;  ///< Stands in for `options_` while `trace` runs.
  std::string explained_;              ///< The message of the last error from an inner call.
};

Tree LayerState::call(const Tree& inputs, const CallOptions& options, const CallRules& rules,
                      const CallSite& site) {
  return ActiveCall(*this, options, rules).perform(inputs, site);
}

const CallRules& LayerState::call_rules() const {
  return ActiveCall::of(*this, "call_rules()").rules();
}

void LayerState::build_for(const Tree& inputs, const CallOptions& options) {
  ActiveCall(*this, options).prepare(inputs);
}

void LayerState::build_all_for(const Tree& inputs, const CallOptions& options) {
  ActiveCall call(*this, options);
  const Tree prepared = call.prepare(inputs);
  if (!is_complete()) call.trace(prepared);
}

}  // namespace detail

using ActiveCall = detail::LayerState::ActiveCall;

Tree Layer::operator()(const Tree& inputs, const CallOptions& options, const CallSite& site) {
  return ActiveCall(*state_, options).perform(inputs, site);
}

void Layer::build(const Shape& /*input*/) {}

void Layer::build(const Tree& inputs) {
  const std::vector<Tensor> flat = inputs.flatten();
  build(flat.empty() ? Shape::unknown_rank() : flat[0].shape());
}

Tensor Layer::call(const Tensor& /*input*/) {
  throw UsageError("it computes nothing: override call(const Tensor&) or call(const Tree&)");
}

Tree Layer::call(const Tree& inputs) {
  const Tree& only = inputs.is_list() && inputs.size() == 1 ? inputs[0] : inputs;
  if (!only.is_tensor()) throw TypeError("expected one tensor, found ", describe(inputs));
  return call(only.tensor());
}

Tree Layer::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  return state_->traits.supports_masking ? mask : Tree();
}

Tree Layer::compute_output_spec(const Tree& inputs) {
  if (state_->recipe.has_shape_function && inputs.is_tensor()) {
    return detail::placeholder({compute_output_shape(inputs.tensor().shape()), compute_dtype()});
  }
  return ActiveCall::of(*state_, "compute_output_spec()").trace(inputs);
}

Shape Layer::compute_output_shape(const Shape& input) {
  const CallOptions none;
  ActiveCall call(*state_, none);
  const Tree inputs = call.prepare(detail::placeholder({input, compute_dtype()}));
  // An override that calls this must not be called in turn.
  const Tree outputs =
      state_->recipe.has_shape_function ? call.trace(inputs) : compute_output_spec(inputs);
  return outputs.tensor().shape();
}

bool Layer::training() { return detail::TraceContext::current().training.value_or(false); }

Tensor Layer::mask_of(const Tensor& tensor) { return detail::mask_of(tensor); }

const Tree& Layer::argument(std::string_view name) const {
  return ActiveCall::of(*state_, "argument()").argument(name);
}

void Layer::add_loss(const Tensor& loss) { ActiveCall::of(*state_, "add_loss()").add_loss(loss); }

std::vector<Tensor> Layer::losses() const {
  std::vector<Tensor> all;
  if (!detail::added_losses.empty()) {
    const auto is_ours = detail::belongs_to(*state_);
    for (const detail::AddedLoss& loss : detail::added_losses) {
      if (is_ours(loss)) all.push_back(loss.value);
    }
  }
  state_->for_each_layer([&](detail::LayerState& state) {
    for (const detail::OwnedVariable& owned : state.variables) {
      if (!owned.regularizer || !owned.variable.trainable() || !trainable()) continue;
      all.push_back(owned.regularizer(detail::widened(owned.variable)));
    }
  });
  return all;
}

}  // namespace cornu
