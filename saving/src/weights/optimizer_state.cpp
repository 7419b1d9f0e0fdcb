#include <algorithm>
#include <cmath>
#include <ranges>

#include "cornu/framework/ops/array.h"
#include "weights/layouts.h"

// A file lists an optimizer's state without telling what each array is. So we list the variables
// in each order that some Keras used, and take the first list that fits.

namespace cornu::detail::saving {
namespace {

// An undefined variable stands for an array that we have no use for.
using Listing = std::vector<Variable>;

Listing operator+(Listing head, const Listing& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

// An optimizer's variables by their role.
struct Roles {
  explicit Roles(const Trackable& optimizer) {
    for (const TrackedVariable& tracked : optimizer.tracked_variables()) {
      if (!tracked.in_keras_files) continue;
      all.push_back(tracked.variable);
      if (tracked.slot_of.defined()) {
        slots.push_back(tracked);
      } else if (counter.empty()) {
        counter.push_back(tracked.variable);
      } else {
        (tracked.name == "learning_rate" ? rate : others).push_back(tracked.variable);
      }
    }
  }

  Listing interleaved_slots() const {
    Listing listing;
    for (const TrackedVariable& slot : slots) listing.push_back(slot.variable);
    return listing;
  }

  // Every variable's first slot, then every variable's second. `slots` may have been reordered.
  Listing grouped_slots() const {
    std::vector<std::string> names;
    for (const TrackedVariable& slot : slots) {
      if (std::ranges::find(names, slot.name) == names.end()) names.push_back(slot.name);
    }
    Listing listing;
    for (const std::string& name : names) {
      for (const TrackedVariable& slot : slots) {
        if (slot.name == name) listing.push_back(slot.variable);
      }
    }
    return listing;
  }

  Listing all, counter, rate, others;
  std::vector<TrackedVariable> slots;
};

bool is_class(const ModelVariables& model, std::string_view name) {
  return model.optimizer_config.get("class_name") == Config(name);
}

std::vector<Variable> trainable_weights(const ModelVariables& model) {
  std::vector<Variable> weights = own_variables(*model.network);
  for (const LayerWeights& layer : model.layers) weights = weights + layer.weights;
  std::vector<Variable> trainable;
  for (const Variable& weight : weights) {
    if (weight.trainable() && std::ranges::find(trainable, weight) == trainable.end()) {
      trainable.push_back(weight);
    }
  }
  return trainable;
}

Roles sorted_by_saved_name(Roles roles, const std::vector<Assignment>& weights) {
  std::ranges::stable_sort(roles.slots, {}, [&](const TrackedVariable& slot) {
    const auto found = std::ranges::find(weights, slot.slot_of, &Assignment::variable);
    if (found == weights.end()) return std::string();
    const std::string& path = found->source.path;  // "model_weights/<layer>/<name>"
    return path.substr(path.find('/', path.find('/') + 1) + 1);
  });
  return roles;
}

// Reorders the slots of each kind as `weights`, within the places that this kind has.
void order_slots_like(const std::vector<Variable>& weights, Roles& roles) {
  std::vector<TrackedVariable>& slots = roles.slots;
  const Listing places = roles.interleaved_slots();
  std::map<std::string, std::vector<TrackedVariable>> by_kind;
  for (const Variable& weight : weights | std::views::reverse) {
    for (const TrackedVariable& slot : slots) {
      if (slot.slot_of == weight) by_kind[slot.name].push_back(slot);
    }
  }
  for (TrackedVariable& slot : slots) {
    std::vector<TrackedVariable>& remaining = by_kind[slot.name];
    if (remaining.empty() || std::ranges::find(weights, slot.slot_of) == weights.end()) continue;
    slot = remaining.back();
    remaining.pop_back();
  }
  std::size_t next = 0;
  for (Variable& variable : roles.all) {
    if (next < places.size() && variable == places[next]) variable = slots[next++].variable;
  }
}

std::vector<Listing> possible_listings(const SavedWeights& saved, const ModelVariables& model,
                                       const std::vector<Assignment>& weights) {
  Roles roles(*model.optimizer);
  if (saved.before_keras3) order_slots_like(trainable_weights(model), roles);
  std::vector<Listing> listings;
  std::vector<Listing> slot_orders;
  if (saved.slot_order == SlotOrder::interleaved) listings.push_back(roles.all);
  if (saved.slot_order == SlotOrder::grouped_by_name) {
    slot_orders.push_back(sorted_by_saved_name(roles, weights).grouped_slots());
  }
  const bool interleaved = saved.slot_order == SlotOrder::interleaved || is_class(model, "Ftrl");
  slot_orders.push_back(interleaved ? roles.interleaved_slots() : roles.grouped_slots());

  // Keras 2 kept SGD's momentum even if it was zero, and a stub where AMSGrad's slot would be.
  const bool may_have_unused = is_class(model, "SGD") || (!interleaved && is_class(model, "Adam"));
  const Listing unused(may_have_unused ? trainable_weights(model).size() : 0);
  for (const Listing& slots : slot_orders) {
    for (const Listing& head : {roles.counter + roles.others, roles.counter, Listing()}) {
      listings.push_back(head + slots);
      listings.push_back(head + slots + unused);
    }
  }
  listings.push_back(roles.counter + roles.rate);  // It was saved before its first step.
  listings.push_back(roles.counter);
  return listings;
}

bool fits(const Listing& listing, const std::vector<SavedArray>& arrays) {
  return std::ranges::equal(listing, arrays, [](const Variable& variable, const SavedArray& array) {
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

}  // namespace

bool has_slots(const SavedWeights& saved, std::size_t scalar_count) {
  return saved.optimizer.size() > scalar_count ||
         std::ranges::any_of(saved.optimizer, [](auto& array) { return array.spec.shape.rank(); });
}

std::vector<Assignment> match_optimizer(const SavedWeights& saved, const ModelVariables& model,
                                        const std::vector<Assignment>& weights) {
  if (saved.optimizer.empty()) return {};
  const Roles roles(*model.optimizer);
  for (const Listing& listing : possible_listings(saved, model, weights)) {
    if (!fits(listing, saved.optimizer)) continue;
    std::vector<Assignment> assignments;
    for (std::size_t i = 0; i < listing.size(); ++i) {
      if (listing[i].defined()) assignments.push_back({listing[i], saved.optimizer[i]});
    }
    if (is_class(model, "Nadam") && roles.others.size() == 1 && listing[0] == roles.counter[0] &&
        std::ranges::find(listing, roles.others[0]) == listing.end()) {
      const double beta_1 = model.optimizer_config["config"]["beta_1"].real();
      assignments.push_back({roles.others[0], nadam_product(saved.optimizer[0], beta_1)});
    }
    return assignments;
  }
  warn(concat('"', saved.file, "\": the optimizer's saved state was dropped, since its ",
              saved.optimizer.size(), " arrays do not fit the ", roles.all.size(),
              " variables of the model's optimizer. The weights were loaded."));
  return {};
}

std::vector<Variable> keras2_optimizer_state(const ModelVariables& model) {
  Roles roles(*model.optimizer);
  order_slots_like(trainable_weights(model), roles);
  Listing listing = roles.counter + roles.interleaved_slots();
  if (is_class(model, "SGD") && model.optimizer_config["config"].get("momentum") == Config(0)) {
    for (const Variable& weight : trainable_weights(model)) {
      listing.emplace_back(zeros_like(weight), VariableOptions{.name = "momentum"});
    }
  }
  return listing;
}

}  // namespace cornu::detail::saving
