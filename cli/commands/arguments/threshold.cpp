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
  if (!probability) return;
  Encoder encoder(model);
  std::string name = positive_for(model);
  if (name.empty() && !encoder.classes().empty()) name = encoder.classes().back();
  encoder.set_threshold({name, *probability});
  encoder.store_in(model);
}

}  // namespace cornu::cli
