#include "cornu/optimizers/optimizer.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "clipping.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/scope.h"
#include "regex_set.h"
#include "state.h"
#include "update_rule.h"

namespace cornu {

CORNU_FIELDS(OptimizerOptions, weight_decay, clipnorm, clipvalue, global_clipnorm, use_ema,
             ema_momentum, ema_overwrite_frequency, loss_scale_factor, gradient_accumulation_steps,
             name)

namespace detail {

/// A slot, and its `SlotOptions::block`.
struct OptimizerSlot {
  TrackedVariable tracked;
  int block = 0;
};

}  // namespace detail

namespace {

using detail::OptimizerSlot;
using detail::slot_dtype;
using detail::VariableBody;

// The base class's slots, which Keras's files list before those of the rule.
constexpr std::string_view kAverage = "average";
constexpr std::string_view kAccumulator = "gradient_accumulator";
constexpr int kAverageBlock = -2;
constexpr int kAccumulatorBlock = -1;

void check_common_options(const OptimizerOptions& options) {
  if (options.clipnorm.has_value() + options.clipvalue.has_value() +
          options.global_clipnorm.has_value() >
      1) {
    throw ValueError("expected at most one of `clipnorm`, `clipvalue` and `global_clipnorm`");
  }
  const auto non_negative = [](std::string_view name, auto value) {
    detail::require_non_negative(name, static_cast<double>(value.value_or(0)));
  };
  non_negative("clipnorm", options.clipnorm);
  non_negative("clipvalue", options.clipvalue);
  non_negative("global_clipnorm", options.global_clipnorm);
  non_negative("ema_overwrite_frequency", options.ema_overwrite_frequency);
  non_negative("gradient_accumulation_steps", options.gradient_accumulation_steps);
  detail::require_positive("loss_scale_factor", options.loss_scale_factor.value_or(1));
  if (options.use_ema) detail::require_fraction("ema_momentum", options.ema_momentum);
}

Variable new_variable(const std::string& scope, std::string_view name, const Tensor& value) {
  const detail::VariableCreation once_only(true);
  const VariableScope entered = VariableScope::at(scope);
  return detail::owned(Variable(value, {.name = std::string(name), .trainable = false}));
}

bool contains(const std::vector<Variable>& variables, const Variable& variable) {
  return std::ranges::find(variables, variable) != variables.end();
}

}  // namespace

struct Optimizer::State {
  const std::vector<OptimizerSlot>* slots_of(const Variable& variable) const {
    const auto found = slots.find(&VariableBody::of(variable));
    return found == slots.end() ? nullptr : &found->second;
  }

  bool is_excluded_from_decay(const Variable& variable) const {
    const std::string_view own =
        std::string_view(variable.name()).substr(variable.name().rfind('/') + 1);
    return contains(undecayed, variable) || undecayed_names.matches_any(own);
  }

  OptimizerOptions options;
  std::int64_t steps_per_update = 1;
  Ref<LearningRateSchedule> schedule;
  Variable rate;   ///< Undefined if there is a schedule.
  Variable steps;  ///< Counts each call, also those that only accumulate.
  bool built = false;
  std::vector<Variable> variables;  ///< Those that have slots, in the order of files.
  std::unordered_map<const VariableBody*, std::vector<OptimizerSlot>> slots;
  std::vector<TrackedVariable> non_slots;
  std::vector<Variable> undecayed;
  detail::RegexSet undecayed_names;
  std::vector<Variable> reported_without_gradient;
};

Optimizer::Optimizer(const LearningRate& learning_rate, const OptimizerOptions& common)
    : state_(std::make_unique<State>()) {
  check_common_options(common);
  state_->options = common;
  state_->steps_per_update =
      std::max<std::int64_t>(common.gradient_accumulation_steps.value_or(1), 1);
  state_->schedule = learning_rate.schedule();
  const detail::Frame outside_traces;
  // The class's name is not known yet in a constructor.
  const std::string scope = common.name.empty() ? "optimizer" : common.name;
  state_->steps = new_variable(scope, "iterations", tensor(0, DType::int64));
  if (state_->schedule) return;
  detail::require_non_negative("learning_rate", learning_rate.value());
  state_->rate = new_variable(scope, "learning_rate", tensor(learning_rate.value()));
}

Optimizer::~Optimizer() = default;

void Optimizer::apply_gradients(const Gradients& gradients) {
  if (gradients.empty()) return;
  const Gradients dense = prepare_gradients(gradients);
  build(detail::variables_of(gradients));
  const VariableScope scope = VariableScope::at(name());
  detail::Transaction all_or_nothing;
  if (state_->steps_per_update > 1) {
    accumulate(dense);
  } else {
    update_weights(dense);
  }
  if (state_->options.use_ema) update_averages();
  for (const Gradient& gradient : dense) {
    const Variable& variable = gradient.variable();
    if (const auto& constraint = VariableBody::of(variable).constraint) {
      variable.assign(constraint(variable));
    }
  }
  state_->steps.assign_add(1);
  all_or_nothing.commit();
}

/// The gradients that exist, dense, unscaled and in the dtype of the slots.
Gradients Optimizer::prepare_gradients(const Gradients& gradients) {
  if (std::ranges::none_of(gradients, &Gradient::exists)) {
    throw ValueError(name(), ": no variable has a gradient, not even ",
                     gradients[0].variable().name(),
                     ". Compute the loss from the variables while the tape is recording.");
  }
  Gradients result;
  for (const Gradient& gradient : gradients) {
    const Variable& variable = gradient.variable();
    if (!gradient.exists()) {
      if (contains(state_->reported_without_gradient, variable)) continue;
      state_->reported_without_gradient.push_back(variable);
      warn(detail::concat(name(), ": the loss does not depend on ", variable.name(),
                          ", so it is not updated. Freeze it if that is intended."));
      continue;
    }
    Tensor dense = cast(gradient.dense(), slot_dtype(variable.dtype()));
    if (!is_floating(variable.dtype())) {
      throw TypeError(name(), ": expected floating-point variables, but ", variable.name(), " is ",
                      variable.dtype(), ". Make it untrainable.");
    }
    if (dense.shape() != variable.shape()) {
      throw ShapeError(name(), ": ", variable.name(), " has shape ", variable.shape(),
                       ", but its gradient has shape ", dense.shape(), '.');
    }
    if (const auto factor = state_->options.loss_scale_factor) dense /= *factor;
    result.emplace_back(variable, dense);
  }
  return result;
}

void Optimizer::update_weights(const Gradients& gradients) {
  const Tensor step = iterations() + 1;
  const Tensor rate = learning_rate();
  begin_update(step);
  for (const Gradient& gradient : detail::clip_gradients(gradients, state_->options)) {
    const Variable& variable = gradient.variable();
    const DType dtype = slot_dtype(variable.dtype());
    Update update = {.variable = variable,
                     .weight = cast(variable, dtype),
                     .gradient = gradient.dense(),
                     .learning_rate = cast(rate, dtype),
                     .step = cast(step, dtype)};
    const double decay = weight_decay_of(variable).value_or(0);
    if (decay != 0 && !state_->is_excluded_from_decay(variable)) {
      update.weight -= update.weight * (update.learning_rate * decay);
    }
    variable.assign(cast(update_step(update), variable.dtype()));
  }
}

void Optimizer::accumulate(const Gradients& gradients) {
  const std::int64_t count = state_->steps_per_update;
  const Tensor is_due = equal(mod(state_->steps + 1, count), 0);
  Gradients means;
  for (const Gradient& gradient : gradients) {
    const Variable accumulator = get_slot(gradient.variable(), kAccumulator);
    const Tensor total = accumulator + gradient.dense();
    accumulator.assign(where(is_due, 0, total));
    means.emplace_back(gradient.variable(), total / count);
  }
  detail::conditional_step(is_due, *this, means, [&] { update_weights(means); });
}

void Optimizer::update_averages() {
  const OptimizerOptions& options = state_->options;
  const Tensor done = iterations();
  for (const Variable& variable : state_->variables) {
    if (!variable.trainable()) continue;
    const Variable average = get_slot(variable, kAverage);
    const Tensor kept = cast(done > 0, average.dtype()) * options.ema_momentum;
    average.assign(kept * average + (1 - kept) * variable);
    if (const std::int64_t period = options.ema_overwrite_frequency.value_or(0); period > 0) {
      const Tensor is_due = equal(mod(done + 1, period), 0);
      variable.assign(where(is_due, cast(average, variable.dtype()), variable));
    }
  }
}

void Optimizer::finalize_variable_values() {
  if (!state_->options.use_ema) return;
  for (const Variable& variable : state_->variables) {
    if (variable.trainable()) variable.assign(cast(get_slot(variable, kAverage), variable.dtype()));
  }
}

Tensor Optimizer::minimize(FunctionRef<Tensor()> loss_function, const MinimizeOptions& options) {
  detail::Transaction all_or_nothing;
  Tensor loss;
  Gradients gradients;
  {
    GradientTape tape;
    for (const Variable& variable : options.variables) tape.watch(variable);
    loss = loss_function();
    const std::vector<Variable> variables =
        options.variables.empty() ? tape.watched_variables() : options.variables;
    if (variables.empty()) {
      throw ValueError(name(),
                       ": the loss function read no trainable variable. Compute the whole "
                       "loss inside it.");
    }
    gradients = tape.gradient(scale_loss(loss), variables);
  }
  apply_gradients(gradients);
  if (options.global_step.defined()) options.global_step.assign_add(1);
  all_or_nothing.commit();
  return loss;
}

Tensor Optimizer::scale_loss(const Tensor& loss) const {
  const std::optional<double> factor = state_->options.loss_scale_factor;
  return factor ? loss * *factor : loss;
}

void Optimizer::build(const std::vector<Variable>& variables) {
  const auto is_known = [&](const Variable& variable) { return state_->slots_of(variable); };
  if (state_->built && std::ranges::all_of(variables, is_known)) return;
  const detail::Frame outside_traces;
  if (!std::exchange(state_->built, true)) create_non_slots();
  for (const Variable& variable : variables) {
    // Files list the slots in the order of the latest list, which grows when layers are unfrozen.
    const bool is_new = !is_known(variable);
    if (!is_new) std::erase(state_->variables, variable);
    state_->variables.push_back(variable);
    if (!is_new) continue;
    state_->slots.try_emplace(&VariableBody::of(variable));
    if (state_->options.use_ema) {
      add_slot(variable, kAverage, {.initial_value = variable, .block = kAverageBlock});
    }
    if (state_->steps_per_update > 1)
      add_slot(variable, kAccumulator, {.block = kAccumulatorBlock});
    create_slots(variable);
  }
}

bool Optimizer::built() const { return state_->built; }

void Optimizer::exclude_from_weight_decay(const std::vector<Variable>& variables,
                                          const std::vector<std::string>& names) {
  if (state_->built) {
    throw UsageError(name(), ": call exclude_from_weight_decay before the first step.");
  }
  state_->undecayed_names = detail::RegexSet("exclude_from_weight_decay", names);
  state_->undecayed = variables;
  // A wrapper leaves the decay to the optimizer within it.
  for (const TrackedChild& child : tracked_children()) {
    if (auto* inner = dynamic_cast<Optimizer*>(child.object)) {
      inner->exclude_from_weight_decay(variables, names);
    }
  }
}

Tensor Optimizer::iterations() const {
  const std::int64_t count = state_->steps_per_update;
  return count > 1 ? floor_divide(state_->steps, count) : state_->steps.value();
}

Tensor Optimizer::learning_rate() const {
  return state_->schedule ? (*state_->schedule)(state_->steps) : state_->rate.value();
}

void Optimizer::set_learning_rate(double rate) {
  if (state_->schedule) {
    throw UsageError(name(),
                     ": a schedule sets the learning rate. To set it by hand, make the "
                     "optimizer with a number.");
  }
  detail::require_non_negative("learning_rate", rate);
  state_->rate.assign(rate);
}

Variable Optimizer::get_slot(const Variable& variable, std::string_view name) const {
  if (const std::vector<OptimizerSlot>* slots = state_->slots_of(variable)) {
    for (const OptimizerSlot& slot : *slots) {
      if (slot.tracked.name == name) return slot.tracked.variable;
    }
  }
  throw NotFoundError(this->name(), " has no slot \"", name, "\" for ", variable.name(),
                      ". Slots are made at a variable's first step, or by build.",
                      detail::suggestion(name, slot_names()));
}

std::vector<std::string> Optimizer::slot_names() const {
  std::vector<std::string> names;
  for (const auto& [variable, slots] : state_->slots) {
    for (const OptimizerSlot& slot : slots) {
      const auto place = std::ranges::lower_bound(names, slot.tracked.name);
      if (place == names.end() || *place != slot.tracked.name)
        names.insert(place, slot.tracked.name);
    }
  }
  return names;
}

Variable Optimizer::get_non_slot(std::string_view name) const {
  const auto found = std::ranges::find(state_->non_slots, name, &TrackedVariable::name);
  if (found != state_->non_slots.end()) return found->variable;
  throw NotFoundError(this->name(), " has no variable \"", name,
                      "\". Non-slot variables are made at the first step, or by build.");
}

std::vector<Tensor> Optimizer::get_weights() const {
  const std::vector<Variable> variables = detail::in_keras_files(tracked_variables());
  return {variables.begin(), variables.end()};
}

void Optimizer::set_weights(const std::vector<Tensor>& values) {
  const std::vector<Variable> variables = detail::in_keras_files(tracked_variables());
  detail::check_values_for(variables, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    variables[i].assign(cast(values[i], variables[i].dtype()));
  }
}

std::string Optimizer::class_name() const { return detail::class_name_of(typeid(*this)); }

std::string Optimizer::name() const {
  return state_->options.name.empty() ? class_name() : state_->options.name;
}

Config Optimizer::get_config() const {
  const LearningRate rate = state_->schedule ? LearningRate(state_->schedule)
                                             : LearningRate(state_->rate.value().item<double>());
  Config config = options_config(state_->options);
  if (state_->options.name.empty()) config.set("name", detail::snake_case(name()));
  return config.set("learning_rate", to_config(rate));
}

std::vector<TrackedVariable> Optimizer::tracked_variables() const {
  std::vector<TrackedVariable> tracked = {{.name = "iterations", .variable = state_->steps}};
  if (!state_->schedule) tracked.push_back({.name = "learning_rate", .variable = state_->rate});
  std::multimap<int, const OptimizerSlot*> by_block;
  for (const Variable& variable : state_->variables) {
    for (const OptimizerSlot& slot : *state_->slots_of(variable))
      by_block.emplace(slot.block, &slot);
  }
  for (const auto& [block, slot] : by_block) {
    tracked.push_back(slot->tracked);
    // Keras makes no slots for a variable that is frozen when it opens the file.
    tracked.back().in_keras_files = slot->tracked.slot_of.trainable();
  }
  tracked.insert(tracked.end(), state_->non_slots.begin(), state_->non_slots.end());
  return tracked;
}

void Optimizer::create_slots(const Variable& /*variable*/) {}

void Optimizer::create_non_slots() {}

void Optimizer::begin_update(const Tensor& /*step*/) {}

std::optional<double> Optimizer::weight_decay_of(const Variable& /*variable*/) const {
  return state_->options.weight_decay;
}

Variable Optimizer::add_slot(const Variable& variable, std::string_view name,
                             const SlotOptions& options) {
  const auto found = state_->slots.find(&VariableBody::of(variable));
  if (found == state_->slots.end()) {
    throw UsageError(this->name(),
                     ": call add_slot in create_slots, for the variable it is given.");
  }
  for (const OptimizerSlot& slot : found->second) {
    if (slot.tracked.name != name) continue;
    throw ValueError(this->name(), " already has a slot \"", name, "\" for ", variable.name(), '.');
  }
  const detail::Frame outside_traces;
  const DeviceScope beside_the_variable(variable.device());
  Tensor value = options.initial_value;
  if (!value.defined()) value = detail::filled_slot(variable, 0);
  if (is_floating(value.dtype())) value = cast(value, slot_dtype(variable.dtype()));
  Variable slot = new_variable(variable.name() + '/' + this->name(), name, value);
  found->second.push_back(
      {{.name = std::string(name), .variable = slot, .slot_of = variable}, options.block});
  notify_growth();
  return slot;
}

Variable Optimizer::add_non_slot(std::string_view name, const Tensor& initial_value,
                                 bool in_keras_files) {
  if (std::ranges::count(state_->non_slots, name, &TrackedVariable::name) > 0) {
    throw ValueError(this->name(), " already has a variable \"", name, "\".");
  }
  const detail::Frame outside_traces;
  Variable variable = new_variable(this->name(), name, initial_value);
  state_->non_slots.push_back({std::string(name), variable, in_keras_files});
  notify_growth();
  return variable;
}

OptimizerOptions detail::read_optimizer_options(ConfigReader& reader) {
  return reader.options<OptimizerOptions>();
}

}  // namespace cornu
