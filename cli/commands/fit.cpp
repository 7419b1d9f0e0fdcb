#include <cstdio>
#include <random>

#include "commands/commands.h"
#include "commands/training/interruption.h"
#include "commands/training/one_cycle.h"
#include "commands/training/run_folder.h"
#include "commands/training/training.h"
#include "cornu/data/text.h"
#include "report/error_analysis.h"
#include "report/report.h"

namespace cornu::cli {
namespace {

/// Reads all samples, trains on parts of them to see how well that goes and for how long, and then
/// trains the model that is saved.
class Fit : public Command, public FitArguments {
  Description describe() const override {
    return {
        "fit", "Trains a model file, or a built-in architecture that `cornu examples` lists",
        "  cornu fit mlp --data wine.csv --target variety --out wine.keras\n"
        "  cornu fit convnet --data photos/ --report run.html\n"
        "  cornu fit resnet --data photos/ --checkpoint-dir run1 --out photos.keras\n"
        "  cornu fit model.keras --data train.npz --epochs 5 --freeze 'conv*' --out tuned.keras"};
  }

  void declare(Arguments& arguments) override { FitArguments::declare(arguments); }

  void run() override {
    data.encoding.stays_on_disk = distribution.is_on();
    if (!distribution.is_chief()) quiet = data.quiet = true;
    out.quiet = quiet;
    architecture_ = find_architecture(model.path);
    check(architecture_ != nullptr);
    // Every run gets a seed, since explaining a NaN repeats it. With a checkpoint the seed is
    // fixed, so that a process which died before its first backup is repeated exactly.
    if (!computing.seed) computing.seed = checkpoint_dir.empty() ? std::random_device()() : 0;
    computing.seed = distribution.broadcast_from_chief(*computing.seed);
    const DeviceScope device = computing.apply();
    std::optional<RunFolder> folder;
    if (!checkpoint_dir.empty() && distribution.is_chief()) folder.emplace(checkpoint_dir);
    data.encoding.resumes_version1 = compile.resumes_version1 =
        distribution.broadcast_from_chief(folder ? folder->version() : 0) == 1;

    const DataSource source = data.source();
    EncoderOptions options = data.options();
    options.holdout = {.share = validation_split.value_or(0), .keeps_order = keeps_order};
    std::optional<Training> whole(std::in_place, *this, architecture_, source, options);
    take_defaults(*whole);
    const ValidationPlan plan = plan_for(*whole);
    if (folder) claim(*folder, *whole, plan);
    const std::int64_t samples = whole->data().training.count();
    if (!plan.refits) whole.reset();

    std::vector<Trial> trials;
    options.on_note = [](std::string_view /*repeated*/) {};
    const auto try_without = [&](const Holdout& holdout) {
      options.holdout = holdout;
      return run_trial({*this, architecture_, source, options, samples}, trials.size(), plan);
    };
    for (const Holdout& holdout : plan.trials) trials.push_back(try_without(holdout));
    std::optional<Trial> refitted;
    if (trials.empty()) {
      trials.push_back(finished(std::move(*whole).run(schedule(checkpoint_dir, tensorboard))));
    } else if (plan.refits) {
      std::int64_t best_epochs = verdict_of(trials).kept_epoch + 1;
      if (plan.second_opinion) {
        const std::int64_t other = try_without(*plan.second_opinion).kept_epoch + 1;
        best_epochs = (best_epochs + other) / 2;
      }
      refitted = refit(*std::move(whole), best_epochs);
    }
    if (distribution.is_chief()) conclude(*(refitted ? *refitted : trials.back()).model, trials);
  }

  std::int64_t batch_size() const { return computing.batch(); }

  Verdict verdict_of(std::span<const Trial> trials) const {
    return {trials,
            /*by_loss=*/(architecture_ != nullptr || patience) && monitored() == "val_loss"};
  }

  void take_defaults(const Training& whole) {
    const Design* const design = whole.design();
    if (design == nullptr) return;
    // A table's many short epochs would scroll away what was said about its columns.
    constexpr std::int64_t kFewEpochs = 10;
    shows_epochs_ = epochs || design->epochs <= kFewEpochs ||
                    whole.data().description.modality != Modality::table;
    if (!epochs) default_patience_ = design->patience;
    if (!epochs) epochs = design->epochs;
    if (!computing.batch_size) computing.batch_size = design->batch_size;
    note(architecture_->name, " has ", whole.model().layer()->count_params(),
         " weights, and trains on ", whole.data().training.count(), " samples in batches of ",
         batch_size(), '.');
    if (whole.data().description.estimates_median && compile.loss.empty() &&
        !compile.resumes_version1)
      note("It estimates medians. For means, as of costs that will be added up, give --loss mse.");
    if (out.path.empty()) note("Without --out, the model will not be saved.");
  }

  ValidationPlan plan_for(const Training& whole) const {
    const TrainingData& all = whole.data();
    // A model file, or an architecture with weights, trains as it would in Keras.
    const bool is_open = architecture_ != nullptr && model.weights.empty() && epochs != 0 &&
                         !says_how_to_validate() && !compile.resumes_version1;
    ValidationPlan plan;
    if (folds) plan = plan_folds(static_cast<int>(*folds), keeps_order);
    if (is_open)
      plan = plan_by_default(all.description, all.training.count(), !data.encoding.group.empty(),
                             keeps_order);
    if (is_open && plan.trials.empty() && !data.quiet)
      print_warning("there are too few samples to hold any out, so the figures flatter the model.");
    return plan;
  }

  /// Ties the checkpoint folder to this run's settings. Throws if it holds another run's backup.
  void claim(const RunFolder& folder, const Training& whole, const ValidationPlan& plan) const {
    const auto checksum_of = [&](const std::optional<Samples>& samples) {
      return samples ? Config(checksum(samples->batches(batch_size()))) : Config();
    };
    // A finished run may have replaced the file that it began from.
    const bool in_place =
        is_same_file(out.path, model.path) || is_same_file(out.path, model.weights);
    const bool has_own_start = !in_place && (architecture_ == nullptr || !model.weights.empty());
    folder.claim(
        settings()
            .set("the number of trials",
                 plan.trials.empty() ? Config() : Config(plan.trials.size()))
            .set("the checksum of the data", checksum_of(whole.data().training))
            .set("the checksum of the validation data", checksum_of(whole.data().validation))
            .set("the checksum of the first weights",
                 has_own_start ? Config(checksum(whole.model().layer()->get_weights())) : Config()),
        /*is_extensible=*/architecture_ == nullptr && plan.trials.empty());
    if (folder.has_backup()) note("Resuming the run in \"", checkpoint_dir, "\".");
  }

  Schedule schedule(const std::string& backups, const std::string& events) const {
    return {.epochs = epochs.value_or(1),
            .patience = default_patience_,
            .checkpoint_dir = backups,
            .tensorboard = events,
            .shows_progress = !quiet && shows_epochs_};
  }

  Trial run_trial(Training training, std::size_t index, const ValidationPlan& plan) const {
    const TrainingData& part = training.data();
    note(plan.trials.size() > 1 ? concat("Fold ", index + 1, " of ", plan.trials.size(), " holds")
                                : "Holding",
         " out ", part.validation->count(),
         index < plan.trials.size() ? " samples, to validate on."
                                    : " random samples, to choose the epochs.");
    return finished(std::move(training).run(
        schedule(plan.refits ? RunFolder::trial_path(checkpoint_dir, index) : checkpoint_dir,
                 index == 0 ? tensorboard : "")));
  }

  Trial refit(Training whole, std::int64_t best_epochs) const {
    Schedule plan = schedule(checkpoint_dir, "");
    plan.is_refit = true;
    plan.share_of_peak = share_of_peak(best_epochs, plan.epochs);
    plan.epochs = best_epochs;
    note("Training anew on all samples, for ", plan.epochs,
         plan.epochs == 1 ? " epoch." : " epochs.");
    return finished(std::move(whole).run(plan));
  }

  /// Gives the trial back, unless it was interrupted: then saves its model, and ends the program.
  Trial finished(Trial trial) const {
    if (!trial.history.cancelled) return trial;
    if (distribution.is_chief()) {
      print_note(checkpoint_dir.empty() ? "Interrupted."
                                        : "Interrupted. Run the same command again to resume.");
      out.save_interrupted(*trial.model, !checkpoint_dir.empty());
    }
    end_as_interrupted();
  }

  /// The figures that are measured once: a guess's that has learnt nothing, and those at
  /// --threshold.
  Logs further_figures(const Trial& trial) const {
    Logs logs;
    const TrainingData& part = trial.data;
    if (!part.validation) return logs;
    if (architecture_ != nullptr) {
      const ClassWeights weights = class_weights_for(*this, *trial.model, part);
      logs = score_baseline(
          *trial.model,
          [&](const Tensor& x) { return weights.shifted(part.description.baseline(x)); },
          weights.applied_to(part.validation->batches(batch_size())));
    }
    add_figures_at_threshold(*trial.model, *part.validation, batch_size(), "val_", logs);
    return logs;
  }

  void conclude(const Model& trained, std::span<const Trial> trials) const {
    out.save(trained, !checkpoint_dir.empty());
    Verdict verdict = verdict_of(trials);
    std::vector<Logs> further;
    for (const Trial& trial : trials) further.push_back(further_figures(trial));
    verdict.add(mean_of(further));

    const Logs kept = verdict.kept();
    if (kept.contains("baseline_loss")) {
      const bool forecasts = trials[0].data.description.modality == Modality::series &&
                             trials[0].data.description.class_counts.empty();
      const char* const guess = forecasts ? "repeating the last value" : "a constant guess";
      note("Epoch ", verdict.kept_epoch + 1,
           " did best. val_ is on held-out samples, and baseline_ is ", guess, " on those.");
      if (kept["val_loss"] >= kept["baseline_loss"])
        print_warning(concat("on held-out samples, the model does no better than ", guess, '.'));
    }
    if (json || !verdict.history.logs.empty())
      std::puts((json ? to_config(verdict.history).to_json() : to_string(kept)).c_str());
    std::fflush(stdout);

    if (report.empty()) return;
    save_text(report, report_page({.title = concat(model.path, " on ", data.path),
                                   .model = trained,
                                   .trials = trials,
                                   .verdict = verdict,
                                   .batch_size = batch_size()}));
    note("Wrote \"", report, "\".");
  }

  const Architecture* architecture_ = nullptr;
  std::optional<std::int64_t> default_patience_;
  bool shows_epochs_ = true;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<Fit>(); }

}  // namespace cornu::cli
