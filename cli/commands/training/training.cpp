#include "commands/training/training.h"

#include <chrono>

#include "commands/training/interruption.h"
#include "commands/training/one_cycle.h"
#include "commands/training/tabular_ensemble.h"
#include "cornu/framework/random.h"
#include "cornu/framework/scope.h"
#include "cornu/models/callbacks.h"

namespace cornu::cli {
namespace {

Model copy_of(const Model& untrained) {
  Model copy(untrained.layer()->clone());
  copy.compile_from_config(untrained.get_compile_config());
  return copy;
}

}  // namespace

Training::Training(const FitArguments& arguments, const Architecture* architecture,
                   const DataSource& source, const EncoderOptions& options,
                   std::optional<std::int64_t> sized_for)
    : arguments_(arguments), data_(read(architecture, source, options, sized_for)) {
  encoder_.store_in(*model_);
  arguments.compile.threshold.apply(*model_);
  class_weights_for(arguments, *model_, data_);  // Refuses a mistake before any training.
  if (arguments.validation_path.empty()) return;
  data_.validation =
      Encoder(*model_).read(arguments.data.source(arguments.validation_path), options);
}

TrainingData Training::read(const Architecture* architecture, const DataSource& source,
                            EncoderOptions options, std::optional<std::int64_t> sized_for) {
  std::optional<TrainingData> data;
  if (architecture != nullptr) {
    data = encoder_.fit(source, options);
    set_random_seed(arguments_.computing.seed);
    reset_unique_names();  // So that each training's layers have the same names.
    design_ = architecture->design(data->description, sized_for.value_or(data->training.count()),
                                   options.resumes_version1);
    options.on_note = [](std::string_view /*repeated*/) {};
  }
  model_ = starting_model();
  if (!arguments_.out.path.empty() && arguments_.distribution.is_chief())
    model_->check_save(arguments_.out.path, arguments_.out.options);
  require_loss(*model_);
  // Another loss or metric may want the classes in another form.
  if (data && (arguments_.compile.loss + arguments_.compile.metrics).empty())
    return *std::move(data);
  encoder_ = Encoder(*model_);
  TrainingData again = encoder_.fit(source, options);
  if (data) again.description = std::move(data->description);
  return again;
}

/// The same each time.
std::unique_ptr<Model> Training::starting_model() const {
  set_random_seed(arguments_.computing.seed);
  Model model = design_ ? copy_of(design_->model) : arguments_.model.load(/*compile=*/true);
  encoder_.store_in(model);
  if (design_ && !arguments_.model.weights.empty()) arguments_.model.load_weights_into(model);
  arguments_.compile.apply(model);
  return for_training(std::move(model));
}

Trial Training::run(const Schedule& schedule) && {
  using Clock = std::chrono::steady_clock;
  std::vector<Ref<Callback>> loggers;
  if (!schedule.tensorboard.empty())
    loggers.push_back(make<TensorBoard>({.log_dir = schedule.tensorboard}));
  const Clock::time_point start = Clock::now();
  try {
    std::int64_t kept_epoch = 0;
    History history = train(*model_, schedule, loggers, kept_epoch);
    return {std::move(model_), std::move(data_), std::move(history), kept_epoch};
  } catch (Divergence& divergence) {
    constexpr std::chrono::minutes kLongestRepetition(10);
    explain(divergence, schedule,
            !schedule.checkpoint_dir.empty() || Clock::now() - start < kLongestRepetition);
    if (!arguments_.out.path.empty())
      divergence.add_note(concat('"', arguments_.out.path, "\" was not written."));
    throw;
  }
}

History Training::train(Model& model, const Schedule& schedule,
                        std::vector<Ref<Callback>> callbacks, std::int64_t& kept_epoch) const {
  // The trials have drawn numbers since this model was made, but not if they were resumed.
  if (schedule.is_refit) set_random_seed(arguments_.computing.seed);
  const int verbose = schedule.shows_progress ? 1 : 0;
  callbacks.push_back(make<FiniteGuard>());
  if (design_)
    callbacks.push_back(
        make_one_cycle(model.optimizer()->learning_rate().item(), schedule.share_of_peak));

  const bool keeps_best = design_ && data_.validation && !arguments_.compile.resumes_version1;
  Ref<EarlyStopping> stopping;
  if (!schedule.is_refit && (keeps_best || arguments_.patience || !arguments_.monitor.empty())) {
    if (arguments_.monitored().starts_with("val_") && !data_.validation) {
      throw ValueError(arguments_.patience ? "--early-stopping" : "--monitor", " watches ",
                       arguments_.monitored(),
                       ", so it needs --validation-split or --validation-data.");
    }
    stopping = make<EarlyStopping>(
        {.monitor = arguments_.monitored(),
         .patience = arguments_.patience.value_or(schedule.patience.value_or(schedule.epochs)),
         .verbose = arguments_.patience ? verbose : 0,
         .restore_best_weights = true});
    callbacks.push_back(stopping);
  }
  if (!schedule.checkpoint_dir.empty()) {
    // The backup outlasts the run, since the process may yet die while it saves the model.
    callbacks.push_back(make<BackupAndRestore>({.backup_dir = schedule.checkpoint_dir,
                                                .delete_checkpoint = false,
                                                .save_seconds = arguments_.checkpoint_seconds}));
  }

  const ClassWeights weights = class_weights_for(arguments_, *model_, data_);
  const std::int64_t batch = arguments_.computing.batch();
  const auto data_parallel = arguments_.distribution.apply();
  History history = model.fit(
      weights.applied_to(data_.training.batches(batch, !arguments_.keeps_order)),
      {.epochs = schedule.epochs,
       .verbose = verbose,
       .callbacks = std::move(callbacks),
       .validation_data = data_.validation ? weights.applied_to(data_.validation->batches(batch))
                                           : ValidationData(),
       .cancel = &catch_interruptions()});
  const std::int64_t last = std::ssize(history.logs) - 1;
  kept_epoch = stopping ? stopping->best_epoch().value_or(last) : last;
  return history;
}

/// Adds to `divergence` where it began. Unless a sample is to blame, this repeats the run from its
/// start or its checkpoint, since the failed step has ruined the weights.
void Training::explain(Divergence& divergence, const Schedule& schedule, bool may_repeat) const {
  const std::unique_ptr<Model> model = starting_model();
  const SampleCheck samples = check_samples(*model, data_.training);
  std::optional<std::string> finding = samples.finding;
  if (!finding && data_.validation) finding = check_samples(*model, *data_.validation).finding;
  if (finding) return divergence.add_note(*finding);

  if (may_repeat && !arguments_.distribution.is_on()) {
    arguments_.note(
        "The numbers are no longer finite. Repeating the steps to find where that began.");
    const auto tracer = make<DivergenceTracer>(divergence);
    try {
      Schedule silent = schedule;
      silent.shows_progress = false;
      std::int64_t kept_epoch = 0;
      train(*starting_model(), silent, {tracer}, kept_epoch);
    } catch (const Divergence&) {
      finding = tracer->finding(samples.has_missing_inputs);
    }
  }
  if (finding) divergence.add_note(*finding);
  divergence.add_note("Try a lower --learning-rate, or look for huge numbers in the data.");
}

ClassWeights class_weights_for(const FitArguments& arguments, const Model& model,
                               const TrainingData& data) {
  if (arguments.class_weight.empty()) return {"", {}, {}};
  return {arguments.class_weight, Encoder(model).classes(), data.description.class_counts};
}

}  // namespace cornu::cli
