#include "commands/arguments/compile_arguments.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "commands/arguments/class_metrics.h"
#include "cornu/framework/messages.h"

namespace cornu::cli {
namespace {

std::vector<std::string> between_commas(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(','));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const std::size_t first = word.find_first_not_of(' ');
    if (first == std::string_view::npos) continue;
    words.emplace_back(word.substr(first, word.find_last_not_of(' ') + 1 - first));
  }
  return words;
}

template <typename Spec>
PerOutput<Spec> specs_named(const std::string& names) {
  std::vector<PerOutput<Spec>> specs;
  for (const std::string& name : between_commas(names)) specs.emplace_back(name);
  return specs.size() == 1 ? specs[0] : PerOutput<Spec>::list(std::move(specs));
}

/// Unfreezes a layer, but nothing that it holds.
void unfreeze_shallow(Layer& layer) {
  if (layer.trainable()) return;
  layer.set_trainable(true);
  for (const Ref<Layer>& inner : layer.layers()) inner->set_trainable(false);
}

/// Freezes or unfreezes the layers, at any depth, whose names match a shell's pattern.
class Freezer {
 public:
  Freezer(std::string pattern, bool trainable)
      : pattern_(std::move(pattern)), trainable_(trainable) {}

  void apply(Layer& model) {
    visit(model);
    if (matched_) return;
    throw NotFoundError(trainable_ ? "--unfreeze" : "--freeze", ": no layer is named \"", pattern_,
                        "\".", messages::suggestion(pattern_, names_),
                        " `cornu summary` lists them.");
  }

 private:
  void visit(Layer& layer) {
    holders_.push_back(&layer);
    for (const Ref<Layer>& inner : layer.layers()) {
      if (fnmatch(pattern_.c_str(), names_.emplace_back(inner->name()).c_str(), 0) != 0) {
        visit(*inner);
        continue;
      }
      matched_ = true;
      if (trainable_)
        std::ranges::for_each(holders_, [](Layer* holder) { unfreeze_shallow(*holder); });
      inner->set_trainable(trainable_);
    }
    holders_.pop_back();
  }

  std::string pattern_;
  bool trainable_;
  bool matched_ = false;
  std::vector<std::string> names_;
  std::vector<Layer*> holders_;
};

/// An optimizer of the same class and options without state, and with `rate` if one is given.
Ref<Optimizer> restarted(const OptimizerSpec& optimizer, std::optional<double> rate = {}) {
  Config config = to_config(OptimizerSpec(optimizer.resolve()));
  Config* options = config.find("config");
  if (Config* const inner = options->find("inner_optimizer")) options = inner->find("config");
  if (rate) options->set("learning_rate", *rate);
  OptimizerSpec spec;
  from_config(config, spec);
  return spec.resolve();
}

Ref<Optimizer> with_rate(const OptimizerSpec& spec, double rate) {
  if (!std::isfinite(rate) || rate <= 0) {
    throw ValueError("--learning-rate must be above 0, but is ", rate);
  }
  try {
    Ref<Optimizer> optimizer = spec.resolve();
    optimizer->set_learning_rate(rate);
    return optimizer;
  } catch (const UsageError&) {  // A schedule has set the rate so far.
    return restarted(spec, rate);
  }
}

}  // namespace

void CompileArguments::declare_scoring(Arguments& arguments) {
  arguments.optional("--loss", &loss, "Such as mae or huber; for several outputs, one each");
  arguments.optional("--metrics", &metrics, "Between commas, such as mae,mse");
  threshold.declare(arguments);
}

void CompileArguments::declare_training(Arguments& arguments) {
  arguments.optional("--optimizer", &optimizer, "Starts afresh with one such as adam or sgd");
  arguments.optional("--learning-rate", &learning_rate, "For a built-in model, the rate's peak");
  arguments.optional("--freeze", &freeze, "Layers to keep as they are, such as 'conv*,dense_1'");
  arguments.optional("--unfreeze", &unfreeze, "Layers to train although they are frozen");
}

void CompileArguments::apply(Model& model) const {
  if (!threshold.positive.empty() && metrics.empty() && !threshold.probability)
    throw ValueError("--positive needs --metrics or --threshold.");
  if (!model.compiled() && loss.empty()) return;
  if ((loss + metrics + optimizer + freeze + unfreeze).empty() && !learning_rate) return;
  CompileOptions options =
      model.compiled() ? model.compile_options() : CompileOptions{.optimizer = "adam"};
  if (!loss.empty()) options.loss = specs_named<LossSpec>(loss);
  if (!metrics.empty() && resumes_version1) options.metrics = specs_named<MetricSpec>(metrics);
  if (!metrics.empty() && !resumes_version1)
    set_metrics(model, between_commas(metrics), threshold, options);
  if (!optimizer.empty()) options.optimizer = optimizer;

  Layer& layer = *model.layer();
  const std::vector<Variable> trained = layer.trainable_variables();
  for (const std::string& pattern : between_commas(freeze)) Freezer(pattern, false).apply(layer);
  for (const std::string& pattern : between_commas(unfreeze)) Freezer(pattern, true).apply(layer);
  if (layer.trainable_variables() != trained) {
    if (layer.trainable_variables().empty()) throw ValueError("--freeze leaves nothing to train.");
    // Keras's files hold state for exactly the trainable weights.
    options.optimizer = restarted(options.optimizer);
  }
  if (learning_rate) options.optimizer = with_rate(options.optimizer, *learning_rate);
  model.compile(options);
}

void restart_optimizer(Model& model) {
  CompileOptions options = model.compile_options();
  options.optimizer = restarted(options.optimizer);
  model.compile(options);
}

void require_loss(const Model& model) {
  if (!model.compiled()) {
    throw ValueError("the model was saved without a loss. Choose one with --loss, such as mse or ",
                     "crossentropy.");
  }
}

}  // namespace cornu::cli
