#include "commands/arguments/threshold.h"

#include "cornu/features/encoder.h"

namespace cornu::cli {

void ThresholdArguments::declare(Arguments& arguments) {
  arguments.optional("--threshold", &probability,
                     "Of two classes, says the positive one above this probability");
  arguments.optional(
      "--positive", &positive,
      "That class, which auc, precision and recall score too; by default the second");
}

std::string ThresholdArguments::positive_for(const Model& model) const {
  const std::optional<Threshold> stored = Encoder(model).threshold();
  return positive.empty() && stored ? stored->positive : positive;
}

void ThresholdArguments::apply(Model& model) const {
  if (!probability && positive.empty()) return;
  Encoder encoder(model);
  const std::vector<std::string> classes = encoder.classes();
  if (!probability && classes.size() != 2) return;  // --positive is then only for --metrics.
  const Threshold earlier =
      encoder.threshold().value_or(Threshold{classes.empty() ? "" : classes.back()});
  const std::string name = positive.empty() ? earlier.positive : positive;
  const bool is_same = category_key(name) == category_key(earlier.positive);
  encoder.set_threshold(
      {name, probability.value_or(is_same ? earlier.probability : 1 - earlier.probability)});
  encoder.store_in(model);
}

}  // namespace cornu::cli
