#include "commands/training/fit_arguments.h"

#include <filesystem>

#include "cornu/data/text.h"

namespace cornu::cli {

void FitArguments::declare(Arguments& arguments) {
  model.declare(arguments);
  arguments.section("Data");
  data.declare(arguments, Purpose::fit);
  arguments.optional("--validation-split", &validation_split,
                     "The share of the samples to validate on instead of training");
  arguments.optional("--validation-data", &validation_path, "Other samples to validate on");
  arguments.optional("--folds", &folds, "Cross-validates in so many parts, then trains on all");
  arguments.flag("--no-shuffle", &keeps_order, "Keeps the samples in their order");

  arguments.section("Training");
  arguments.optional("--epochs", &epochs, "Passes over the data; by default 1 for a model file");
  arguments.optional("--early-stopping", &patience,
                     "Stops after so many epochs without a gain, and keeps the best");
  arguments.optional("--monitor", &monitor, "What must gain; by default val_loss");
  arguments.optional("--class-weight", &class_weight, "balanced, or such as fraud=5,ok=1");
  compile.declare_scoring(arguments);
  compile.declare_training(arguments);

  arguments.section("Results");
  out.declare(arguments);
  arguments.optional("--checkpoint-dir", &checkpoint_dir,
                     "A folder from which the same command resumes");
  arguments.optional("--checkpoint-seconds", &checkpoint_seconds,
                     "The time between checkpoints within an epoch");
  arguments.optional("--report", &report, "An .html page with the curves and the mistakes");
  arguments.optional("--tensorboard", &tensorboard, "A folder for TensorBoard's event files");
  arguments.flag("--json", &json, "Prints the loss and metrics of every epoch as JSON");
  arguments.flag("--quiet", &quiet, "Shows no progress, only what was done to the data");

  arguments.section("Computing");
  computing.declare(arguments);
  distribution.declare(arguments);
}

void FitArguments::check(bool is_architecture) const {
  constexpr std::int64_t kMostFolds = 1000;
  const bool splits = validation_split.value_or(0) != 0;
  if ((splits ? 1 : 0) + (validation_path.empty() ? 0 : 1) + (folds ? 1 : 0) > 1)
    throw ValueError("give only one of --validation-split, --validation-data and --folds.");
  if (validation_split && !(*validation_split >= 0 && *validation_split < 1))
    throw ValueError("--validation-split must be from 0 to below 1, but is ", *validation_split);
  if (folds && (*folds < 2 || *folds > kMostFolds))
    throw ValueError("--folds must be from 2 to ", kMostFolds, ", but is ", *folds);
  if (epochs && *epochs < 0) throw ValueError("--epochs must be 0 or more, but is ", *epochs);
  if (patience && *patience < 1)
    throw ValueError("--early-stopping must be at least 1, but is ", *patience);
  if (!(checkpoint_seconds >= 0)) throw ValueError("--checkpoint-seconds must be 0 or more.");
  if (!monitor.empty() && !patience && !is_architecture)
    throw ValueError("--monitor needs --early-stopping.");
  if (!report.empty() && !report.ends_with(".html"))
    throw ValueError("--report must end in .html, but is \"", report, '"');
  if (is_same_file(out.path, data.path) || is_same_file(out.path, validation_path))
    throw ValueError("--out \"", out.path, "\" would replace the data.");
  for (const std::string& path : {out.path, report}) {
    if (!path.empty() && distribution.is_chief()) check_writable(path);
  }
}

Config FitArguments::settings() const {
  // Null is also what a run of an earlier format version has for a flag that came later.
  const auto if_given = [](const std::string& text) {
    return text.empty() ? Config() : Config(text);
  };
  return Config::dict({{"MODEL", std::filesystem::path(model.path).filename().string()},
                       {"--seed", to_config(computing.seed)},
                       {"--batch-size", computing.batch()},
                       {"--epochs", epochs.value_or(1)},
                       {"--validation-split", validation_split.value_or(0)},
                       {"--group", if_given(data.encoding.group)},
                       {"--no-shuffle", keeps_order},
                       {"--early-stopping", to_config(patience)},
                       {"--monitor", monitor},
                       {"--class-weight", if_given(class_weight)},
                       {"--loss", compile.loss},
                       {"--metrics", compile.metrics},
                       {"--positive", if_given(compile.threshold.positive)},
                       {"--optimizer", compile.optimizer},
                       {"--learning-rate", to_config(compile.learning_rate)},
                       {"--freeze", compile.freeze},
                       {"--unfreeze", compile.unfreeze}});
}

}  // namespace cornu::cli
