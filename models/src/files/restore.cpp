#include "files/restore.h"

#include <algorithm>

#include "cornu/io/ascii.h"
#include "cornu/optimizers/internal/registry.h"
#include "cornu/saving/internal/deferred_state.h"
#include "files/keras_view.h"
#include "model_state.h"

namespace cornu::detail::saving {
namespace {

// Returns the error that blocks training and saving. It warns too, since a program with its own
// training loop would never see that error.
std::exception_ptr report_unused_state(const std::string& cause) {
  warn(cause + " The model predicts, but needs a new optimizer to train or to be saved.");
  return std::make_exception_ptr(FileError(
      cause, " Training or saving the model would lose the optimizer's state. To start afresh, ",
      "compile it with a new optimizer, or pass --optimizer to the cornu program."));
}

void report_fresh_start(const SavedWeights& saved, std::string_view reason) {
  warn(concat('"', saved.file, "\": the model took the weights, and keeps its own optimizer's ",
              "state, since the file's is for ", reason, '.'));
}

// The letters of `name` in lower case, so that "loss_scale_optimizer_1" equals
// "LossScaleOptimizer".
std::string letters_of(std::string name) {
  name = io::lower_case(std::move(name));
  std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
  return name;
}

// The class of the saved optimizer; empty if unknown. A weights file has only the optimizer's name,
// which by default is that of its class.
std::string saved_optimizer_class(const ModelFile& file, const SavedWeights& saved) {
  const Config& optimizer = file.configs.compile.get("optimizer");
  if (optimizer.get("class_name").is_string()) return optimizer["class_name"].string();
  for (const std::string& known : registered_optimizers()) {
    if (letters_of(known) == letters_of(saved.optimizer_name)) return known;
  }
  return "";
}

bool is_of_class(const Ref<Optimizer>& optimizer, const std::string& name) {
  const Config own = describe_optimizer(optimizer).get("class_name");
  return own.is_string() && letters_of(own.string()) == letters_of(name);
}

// Leaves in `saved` only optimizer state that is meant for the model's optimizer.
void drop_foreign_state(const ModelFile& file, SavedWeights& saved, const Model& model,
                        OptimizerOrigin origin) {
  const bool has_state = has_slots(saved) || !saved.optimizer_problem.empty();
  if (!model.optimizer()) {
    std::optional<Compilation>& compilation = ModelState::of(model).compilation;
    if (has_state && compilation && compilation->optimizer_problem) {
      compilation->unused_state =
          report_unused_state(concat('"', saved.file, "\": cornu cannot make its optimizer."));
    }
  } else {
    if (origin == OptimizerOrigin::same_file) return;
    const std::string saved_class = saved_optimizer_class(file, saved);
    if (saved_class.empty() || is_of_class(model.optimizer(), saved_class)) return;
    if (has_state) report_fresh_start(saved, saved_class);
  }
  saved.optimizer.clear();
  saved.optimizer_problem.clear();
}

void restore_optimizer(const SavedWeights& saved, const Layer& layer,
                       const Ref<Optimizer>& optimizer, OptimizerOrigin origin,
                       ModelVariables variables, const std::vector<Assignment>& weights) {
  if (!saved.optimizer_problem.empty()) return block_training(*optimizer, saved.optimizer_problem);
  if (saved.optimizer.empty()) return;
  if (optimizer->built() || has_slots(saved, optimizer->get_weights().size())) {
    optimizer->build(layer.trainable_variables());
  }
  const KerasOptimizerState state(*optimizer);
  variables.optimizer = &state;
  variables.optimizer_config = describe_optimizer(optimizer);
  const bool is_own = origin == OptimizerOrigin::same_file;
  const std::optional<std::vector<Assignment>> slots =
      match_optimizer(saved, variables, weights, is_own ? SlotCoverage::some : SlotCoverage::all);
  if (!slots) {
    if (!is_own && is_plausible_state(saved, variables)) {
      return report_fresh_start(saved, "another optimizer, other options or other frozen layers");
    }
    return block_training(*optimizer,
                          concat('"', saved.file, "\": the ", saved.optimizer.size(),
                                 " arrays of its optimizer do not fit the ",
                                 state.tracked_variables().size(), " variables of the model's."));
  }
  try {
    assign_all(*slots);
  } catch (const FileError& error) {
    return block_training(*optimizer, error.what());
  }
  state.commit();
  set_missing_state(*optimizer, nullptr);
}

}  // namespace

void restore(ModelFile& file, const Model& model, LayerMatching matching, OptimizerOrigin origin) {
  const bool from_keras = file.weights.value().from_keras;
  const auto saved = std::make_shared<std::optional<SavedWeights>>(std::exchange(file.weights, {}));
  drop_foreign_state(file, saved->value(), model, origin);
  Layer* const layer = model.layer().get();
  layer->when_built([=, optimizer = model.optimizer()] {
    ModelVariables variables = variables_like(saved->value(), *layer, matching);
    const std::vector<Assignment> weights = match_weights(saved->value(), variables);
    clear_lora_factors(*layer);  // Only a legacy file has them.
    assign_all(weights);
    if (optimizer) {
      restore_optimizer(saved->value(), *layer, optimizer, origin, std::move(variables), weights);
    }
    set_missing_state(*layer, nullptr);
    saved->reset();
  });
  ModelState::of(model).from_keras = from_keras;
  if (!saved->has_value()) return;

  // Arrays can be matched to weights only once the model is built, so saving is blocked until then.
  set_missing_state(*layer, std::make_exception_ptr(UsageError(
                                "the weights of \"", file.name, "\" still wait for the model's ",
                                "first call, and would not be saved. Call it on an input first.")));
  saved->value().read_all();
}

void block_training(Optimizer& optimizer, const std::string& cause) {
  set_missing_state(optimizer, report_unused_state(cause));
}

}  // namespace cornu::detail::saving
