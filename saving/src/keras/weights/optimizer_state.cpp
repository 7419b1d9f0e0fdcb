#include <algorithm>
#include <cmath>
#include <numeric>

#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/io/ascii.h"
#include "keras/weights/layouts.h"

// A file lists an optimizer's state without telling what each array is. So we list the variables
// in each order that some Keras used, and take the first list that fits.

namespace cornu::detail::saving {
namespace {

// A candidate order of the file's arrays. An undefined variable skips an array that cornu does not
// need.
using VariableOrder = std::vector<Variable>;

VariableOrder operator+(VariableOrder head, const VariableOrder& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

// An optimizer's variables by their role.
struct OptimizerVariables {
  explicit OptimizerVariables(const Trackable& optimizer) {
    for (TrackedVariable tracked : optimizer.tracked_variables()) {
      if (!tracked.in_keras_files) continue;
      all.push_back(tracked.variable);
      // Keras 2 saves nothing of a LossScaleOptimizer's but the state of the one within it.
      if (tracked.name == "inner_iterations") counter = rate = others = {};
      if (tracked.name == "inner_learning_rate") tracked.name = "learning_rate";
      if (tracked.slot_of.defined()) {
        slots.push_back(tracked);
      } else if (counter.empty()) {
        counter.push_back(tracked.variable);
      } else {
        (tracked.name == "learning_rate" ? rate : others).push_back(tracked.variable);
      }
    }
  }

  VariableOrder interleaved_slots() const {
    VariableOrder order;
    for (const TrackedVariable& slot : slots) order.push_back(slot.variable);
    return order;
  }

  // Every variable's first slot, then every variable's second. `slots` may have been reordered.
  VariableOrder grouped_slots() const {
    std::vector<std::string> names;
    for (const TrackedVariable& slot : slots) {
      if (std::ranges::find(names, slot.name) == names.end()) names.push_back(slot.name);
    }
    VariableOrder order;
    for (const std::string& name : names) {
      for (const TrackedVariable& slot : slots) {
        if (slot.name == name) order.push_back(slot.variable);
      }
    }
    return order;
  }

  VariableOrder all, counter, rate, others;
  std::vector<TrackedVariable> slots;
};

// The config of the optimizer that has the update rule and the slots: the inner one, if there is a
// wrapper.
const Config& rule_of(const ModelVariables& model) {
  const Config& inner = model.optimizer_config.get("config").get("inner_optimizer");
  return inner.is_null() ? model.optimizer_config : inner;
}

bool is_class(const ModelVariables& model, std::string_view name) {
  return rule_of(model).get("class_name") == Config(name);
}

// A weight comes once for each of the model's layers that holds it.
std::vector<Variable> trainable_uses(const ModelVariables& model) {
  std::vector<Variable> weights = own_variables(*model.network);
  for (const LayerWeights& layer : model.layers) weights = std::move(weights) + layer.weights;
  std::erase_if(weights, [](const Variable& weight) { return !weight.trainable(); });
  return weights;
}

std::vector<Variable> trainable_weights(const ModelVariables& model) {
  std::vector<Variable> weights;
  for (const Variable& weight : trainable_uses(model)) {
    if (std::ranges::find(weights, weight) == weights.end()) weights.push_back(weight);
  }
  return weights;
}

OptimizerVariables sorted_by_saved_name(OptimizerVariables roles,
                                        const std::vector<Assignment>& weights) {
  std::ranges::stable_sort(roles.slots, {}, [&](const TrackedVariable& slot) {
    const auto found = std::ranges::find(weights, slot.slot_of, &Assignment::variable);
    return found == weights.end() ? std::string() : found->source.name;
  });
  return roles;
}

// Sorts the slots into the order of `weights`. Slots come in blocks that each go through the
// weights once, and each block is sorted by itself.
void order_slots_like(const std::vector<Variable>& weights, OptimizerVariables& roles) {
  using Ranks = std::map<const VariableBody*, std::size_t>;
  const auto rank = [](Ranks& ranks, const Variable& weight) {
    return ranks.try_emplace(&VariableBody::of(weight), ranks.size()).first->second;
  };
  std::vector<TrackedVariable>& slots = roles.slots;
  const VariableOrder places = roles.interleaved_slots();
  Ranks given;
  Ranks wanted;
  for (const Variable& weight : weights) rank(wanted, weight);
  for (const TrackedVariable& slot : slots) {
    rank(given, slot.slot_of);
    rank(wanted, slot.slot_of);
  }
  for (auto block = slots.begin(); block != slots.end();) {
    const auto end = std::ranges::is_sorted_until(
        block, slots.end(), {}, [&](auto& slot) { return rank(given, slot.slot_of); });
    std::ranges::stable_sort(block, end, {},
                             [&](auto& slot) { return rank(wanted, slot.slot_of); });
    block = end;
  }
  std::size_t next = 0;
  for (Variable& variable : roles.all) {
    if (next < places.size() && variable == places[next]) variable = slots[next++].variable;
  }
}

// Leaves out the slots of all weights but `kept`.
OptimizerVariables restricted_to(const std::vector<Variable>& kept, OptimizerVariables roles) {
  const auto is_left_out = [&](const TrackedVariable& slot) {
    return std::ranges::find(kept, slot.slot_of) == kept.end();
  };
  for (const TrackedVariable& slot : roles.slots) {
    if (is_left_out(slot)) std::erase(roles.all, slot.variable);
  }
  std::erase_if(roles.slots, is_left_out);
  return roles;
}

// Lists a weight's slots as often as `uses` lists the weight.
OptimizerVariables repeated_like(const std::vector<Variable>& uses, OptimizerVariables roles) {
  const std::vector<TrackedVariable> each_once = std::exchange(roles.slots, {});
  for (const Variable& weight : uses) {
    for (const TrackedVariable& slot : each_once) {
      if (slot.slot_of == weight) roles.slots.push_back(slot);
    }
  }
  return roles;
}

// Every order in which some Keras may have saved `roles`, which has slots for `weight_count`
// weights.
std::vector<VariableOrder> candidate_orders(const SavedWeights& saved, const ModelVariables& model,
                                            const std::vector<Assignment>& weights,
                                            const OptimizerVariables& roles,
                                            std::size_t weight_count) {
  std::vector<VariableOrder> orders;
  std::vector<VariableOrder> slot_orders;
  if (saved.slot_order == SlotOrder::interleaved) orders.push_back(roles.all);
  if (saved.slot_order == SlotOrder::grouped_by_name) {
    slot_orders.push_back(sorted_by_saved_name(roles, weights).grouped_slots());
  }
  const bool interleaved = saved.slot_order == SlotOrder::interleaved || is_class(model, "Ftrl");
  slot_orders.push_back(interleaved ? roles.interleaved_slots() : roles.grouped_slots());
  if (is_class(model, "Adafactor")) {
    // Keras 2 has no integers in the places of a vector's factors.
    std::erase_if(slot_orders.emplace_back(roles.interleaved_slots()),
                  [](const Variable& slot) { return !is_floating(slot.dtype()); });
  }

  // Keras 2 kept SGD's momentum even if it was zero, and a stub where AMSGrad's slot would be.
  const bool may_have_unused = is_class(model, "SGD") || (!interleaved && is_class(model, "Adam"));
  const VariableOrder unused(may_have_unused ? weight_count : 0);
  for (const VariableOrder& slots : slot_orders) {
    for (const VariableOrder& head :
         {roles.counter + roles.others, roles.counter, VariableOrder()}) {
      orders.push_back(head + slots);
      orders.push_back(head + slots + unused);
    }
  }
  orders.push_back(roles.counter + roles.rate);  // It was saved before its first step.
  orders.push_back(roles.counter);
  return orders;
}

bool shapes_match(const VariableOrder& order, const std::vector<SavedArray>& arrays) {
  return std::ranges::equal(order, arrays, [](const Variable& variable, const SavedArray& array) {
    return !variable.defined() || variable.shape() == array.spec.shape;
  });
}

// Keras 2 did not save Nadam's product of momenta, which follows from the number of steps.
SavedArray nadam_product(const SavedArray& steps, double beta_1) {
  return {steps.path, {}, [=] {
            constexpr std::int64_t kStepsToSettle = 1'000'000;
            const auto count = std::min(steps.read().item<std::int64_t>(), kStepsToSettle);
            double product = 1;
            for (std::int64_t step = 1; step <= count && product > 0; ++step) {
              product *= beta_1 * (1 - 0.5 * std::pow(0.96, step));
            }
            return full({}, product);
          }};
}

std::optional<std::vector<Assignment>> match_roles(const SavedWeights& saved,
                                                   const ModelVariables& model,
                                                   const std::vector<Assignment>& weights,
                                                   const OptimizerVariables& roles,
                                                   std::size_t weight_count) {
  for (const VariableOrder& order : candidate_orders(saved, model, weights, roles, weight_count)) {
    if (!shapes_match(order, saved.optimizer)) continue;
    std::vector<Assignment> assignments;
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (order[i].defined()) assignments.push_back({order[i], saved.optimizer[i]});
    }
    if (is_class(model, "Nadam") && roles.others.size() == 1 && order[0] == roles.counter[0] &&
        std::ranges::find(order, roles.others[0]) == order.end()) {
      const double beta_1 = rule_of(model)["config"]["beta_1"].real();
      assignments.push_back({roles.others[0], nadam_product(saved.optimizer[0], beta_1)});
    }
    return assignments;
  }
  return std::nullopt;
}

// Adafactor's slots have shapes of their own, and Muon's number differs from weight to weight.
bool has_uneven_slots(const std::string& optimizer) {
  const std::string name = io::lower_case(optimizer);
  return name == "adafactor" || name == "muon";
}

}  // namespace

bool has_slots(const SavedWeights& saved, std::size_t scalar_count) {
  return saved.optimizer.size() > scalar_count ||
         std::ranges::any_of(saved.optimizer, [](auto& array) { return array.spec.shape.rank(); });
}

std::optional<std::vector<Assignment>> match_optimizer(const SavedWeights& saved,
                                                       const ModelVariables& model,
                                                       const std::vector<Assignment>& weights,
                                                       SlotCoverage coverage) {
  if (saved.optimizer.empty()) return std::vector<Assignment>();
  std::vector<Variable> trained = trainable_weights(model);
  OptimizerVariables roles(*model.optimizer);
  order_slots_like(trained, roles);
  if (auto found = match_roles(saved, model, weights, roles, trained.size())) return found;

  if (saved.sharing == Sharing::named) {
    const std::vector<Variable> uses = trainable_uses(model);
    const OptimizerVariables repeated = repeated_like(uses, roles);
    if (auto found = match_roles(saved, model, weights, repeated, uses.size())) return found;
  }
  if (saved.slot_order != SlotOrder::interleaved) {
    const SavedWeights modern = {.optimizer = convert_legacy_slots(saved, model, weights, trained),
                                 .slot_order = SlotOrder::grouped};
    if (auto found = match_roles(modern, model, weights, roles, trained.size())) return found;
  }
  if (coverage == SlotCoverage::all) return std::nullopt;

  // Only the shapes tell which weights have slots. If they leave a choice, nothing will fit.
  std::erase_if(trained, [&](const Variable& weight) {
    return std::ranges::none_of(saved.optimizer, [&](const SavedArray& array) {
      return array.spec.shape == weight.shape();
    });
  });
  return match_roles(saved, model, weights, restricted_to(trained, roles), trained.size());
}

bool is_plausible_state(const SavedWeights& saved, const ModelVariables& model) {
  const Config& own_class = rule_of(model).get("class_name");
  if (has_uneven_slots(saved.optimizer_name)) return true;
  if (own_class.is_string() && has_uneven_slots(own_class.string())) return true;

  // Any other optimizer has equally many slots for each weight that it trains, in its shape.
  struct Tally {
    std::int64_t slots = 0;
    std::int64_t weights = 0;
  };
  std::map<std::vector<std::int64_t>, Tally> by_shape;
  const auto tally = [&](const SavedArray& array) -> Tally& {
    return by_shape[{array.spec.shape.begin(), array.spec.shape.end()}];
  };
  for (const SavedArray& array : saved.optimizer) {
    if (array.spec.shape.size() > 1) ++tally(array).slots;  // Not a counter, nor a stub.
  }
  for (const auto& [path, array] : saved.by_path) ++tally(array).weights;
  for (const SavedArray& array : saved.top_level) ++tally(array).weights;
  for (const SavedLayer& layer : saved.layers) {
    for (const SavedArray& array : layer.arrays) ++tally(array).weights;
  }
  std::int64_t most_for_each = 0;
  for (const auto& [shape, count] : by_shape) most_for_each = std::gcd(most_for_each, count.slots);
  return std::ranges::all_of(by_shape, [&](const auto& entry) {
    return entry.second.slots <= most_for_each * entry.second.weights;
  });
}

std::vector<Variable> keras3_optimizer_state(const Trackable& optimizer,
                                             const ModelVariables& model) {
  OptimizerVariables roles(optimizer);
  order_slots_like(trainable_weights(model), roles);
  return roles.all;
}

std::vector<Variable> keras2_optimizer_state(const ModelVariables& model) {
  OptimizerVariables roles(*model.optimizer);
  order_slots_like(trainable_weights(model), roles);
  VariableOrder order = roles.counter + roles.interleaved_slots();
  if (is_class(model, "SGD") && model.optimizer_config["config"].get("momentum") == Config(0)) {
    for (const Variable& weight : trainable_weights(model)) {
      order.emplace_back(zeros_like(weight), VariableOptions{.name = "momentum"});
    }
  }
  return order;
}

}  // namespace cornu::detail::saving
