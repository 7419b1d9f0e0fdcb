#include <utility>

#include "callbacks/backup.h"
#include "callbacks/callback_list.h"
#include "cornu/data/internal/rows.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "model_state.h"
#include "training/sharding.h"

namespace cornu {
namespace {

using detail::concat;
using detail::ModelState;

void check_fit_options(const FitOptions& options) {
  const auto positive = [](std::string_view name, std::optional<std::int64_t> count) {
    detail::require_positive(name, static_cast<double>(count.value_or(1)));
  };
  detail::require_non_negative("epochs", static_cast<double>(options.epochs));
  detail::require_non_negative("initial_epoch", static_cast<double>(options.initial_epoch));
  positive("steps_per_epoch", options.steps_per_epoch);
  positive("validation_steps", options.validation_steps);
  positive("validation_batch_size", options.validation_batch_size);
  positive("validation_freq", options.validation_freq);
  for (const double weight : options.class_weight) {
    detail::require_non_negative("class_weight", weight);
  }
}

std::optional<Dataset> validation_batches(const FitOptions& options) {
  std::optional<Dataset> batches = options.validation_data.batches;
  if (batches) {
    detail::refuse_for_dataset("validation_batch_size", options.validation_batch_size.has_value());
  } else if (const Batch& samples = options.validation_data.samples; !samples.x.is_none()) {
    batches = detail::batches_of(samples,
                                 options.validation_batch_size.value_or(detail::kDefaultBatchSize));
  }
  if (!batches) return std::nullopt;
  if (batches->cardinality() == 0) throw ValueError("`validation_data` has no samples.");
  return options.validation_steps ? batches->take(*options.validation_steps) : batches;
}

/// The present values of variables, to go back to.
class VariableSnapshot {
 public:
  void add(const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) values_.emplace_back(variable, variable.value());
  }

  void restore() const {
    for (const auto& [variable, value] : values_) variable.assign(value);
  }

 private:
  std::vector<std::pair<Variable, Tensor>> values_;
};

/// One call of `fit`. Between two steps, all that it depends on is in `progress_` or in variables.
class FitLoop {
 public:
  FitLoop(Model& model, const Dataset& batches, const FitOptions& options)
      : model_(model),
        state_(ModelState::of(model)),
        options_(options),
        batches_(detail::shard_batches(batches)),
        validation_(validation_batches(options)),
        steps_(options.steps_per_epoch ? options.steps_per_epoch : batches.cardinality()),
        data_(batches_.iterator(options.initial_epoch)),
        callbacks_(options.callbacks, options.verbose, model,
                   {options.epochs, steps_, validation_.has_value()}),
        progress_{.epoch = options.initial_epoch} {
    if (const std::vector<double>& weights = options.class_weight; !weights.empty()) {
      class_weight_ = cast(Tensor::copy_of(weights, {std::ssize(weights)}), DType::float32);
    }
    for (const Ref<Callback>& callback : options.callbacks) {
      if (const auto backup = callback.as<BackupAndRestore>()) {
        backup_.emplace(backup->options(), model, data_, options.callbacks, steps_);
      }
    }
  }

  History run() && {
    begin();
    History& history = progress_.history;
    while (progress_.epoch < options_.epochs && !must_stop() && !history.cancelled) {
      history.cancelled = !run_epoch();
    }
    if (history.cancelled) {
      if (backup_) backup_->save(progress_);
    } else if (model_.optimizer() && !history.epoch.empty()) {
      model_.optimizer()->finalize_variable_values();
    }
    callbacks_.call(&Callback::on_train_end, history.logs.empty() ? Logs() : history.logs.back());
    if (backup_ && !history.cancelled) backup_->finish();
    return std::move(history);
  }

 private:
  void begin() {
    state_.stop_requested = false;
    std::optional<detail::Progress> earlier = backup_ ? backup_->read_progress() : std::nullopt;
    if (earlier) make_all_variables();
    callbacks_.call(&Callback::on_train_begin);
    if (earlier) {
      backup_->restore_variables();
      progress_ = *std::move(earlier);
    }
    detail::copy_from_chief(model_);
    detail::copy_from_chief(*data_);
    state_.is_training = true;
  }

  /// Takes one training step and one test step, since those make the weights, slots and metrics
  /// that the backup is restored into. That overwrites all that the steps did.
  void make_all_variables() {
    if (const auto element = batches_.iterator()->next()) train(*element);
    if (!validation_) return;
    if (const auto element = detail::shard_batches(*validation_).iterator()->next()) {
      state_.test(*detail::LocalBatch(*element));
    }
  }

  void train(const Tree& element) {
    state_.train(*detail::LocalBatch(element), class_weight_);
    // The first step may have made weights, which differ from rank to rank unless there is a seed.
    if (!std::exchange(has_trained_, true)) detail::copy_from_chief(model_);
  }

  /// All ranks stop if one is asked to.
  bool must_stop() {
    if (!detail::on_any_replica(state_.stop_requested)) return false;
    return state_.stop_requested = true;
  }

  /// False if the run was cancelled, in which case the epoch can go on from `progress_`.
  bool run_epoch() {
    callbacks_.set_epoch(progress_.epoch);
    if (!run_steps()) return false;
    Logs logs = model_.get_metrics_result();
    const bool validates = validation_ && (progress_.epoch + 1) % options_.validation_freq == 0;
    if (validates && !validate(logs)) return false;
    callbacks_.call(&Callback::on_epoch_end, progress_.epoch, logs);
    progress_.history.epoch.push_back(progress_.epoch++);
    progress_.history.logs.push_back(std::move(logs));
    progress_.step = 0;
    progress_.has_all_steps = false;
    back_up();
    return true;
  }

  bool run_steps() {
    const std::int64_t group = state_.compilation->options.steps_per_execution;
    while (!progress_.has_all_steps && !must_stop()) {
      if (detail::on_any_replica(options_.cancel != nullptr && *options_.cancel)) return false;
      if (progress_.step == 0) {
        model_.reset_metrics();
        callbacks_.call(&Callback::on_epoch_begin, progress_.epoch);
      }
      const std::int64_t first = progress_.step;
      for (; progress_.step - first < group; ++progress_.step) {
        const std::optional<Tree> element = batch_for(progress_.step);
        progress_.has_all_steps = !element;
        if (!element) break;
        if (progress_.step == first) callbacks_.call(&Callback::on_train_batch_begin, first);
        take_step(*element);
      }
      if (progress_.step == first) break;
      callbacks_.call(&Callback::on_train_batch_end, progress_.step - 1);
      if (backup_ && backup_->is_due_after(progress_.step - first)) back_up();
    }
    return true;
  }

  std::optional<Tree> batch_for(std::int64_t step) {
    if (step == options_.steps_per_epoch) return std::nullopt;
    std::optional<Tree> element = data_->next();
    if (!element && options_.steps_per_epoch) element = data_->next();
    if (element || (step > 0 && !options_.steps_per_epoch)) return element;
    throw ValueError("fit: there are no samples for epoch ", progress_.epoch + 1,
                     ". A generator must begin again for each pass.");
  }

  void take_step(const Tree& element) {
    try {
      train(element);
    } catch (Error& error) {
      error.add_note(concat("in epoch ", progress_.epoch + 1, ", batch ", progress_.step + 1));
      throw;
    }
  }

  /// Adds the validation's results to `logs`. If it is cancelled, it leaves no trace.
  bool validate(Logs& logs) {
    VariableSnapshot before;
    if (options_.cancel != nullptr) {
      before.add(state_.layer->non_trainable_variables());
      for (const auto& logged : state_.compilation->metrics) before.add(logged.metric->variables());
    }
    const std::optional<Logs> results =
        run_evaluation(model_, *validation_, callbacks_, options_.cancel);
    if (!results) {
      before.restore();
      return false;
    }
    for (const auto& [name, value] : *results) logs.set("val_" + name, value);
    return true;
  }

  // A run that a callback has stopped, perhaps for a NaN, keeps its last good backup. Resumed from
  // that, it stops at the same step.
  void back_up() {
    if (backup_ && !state_.stop_requested) backup_->save(progress_);
  }

  Model& model_;
  ModelState& state_;
  const FitOptions& options_;
  Dataset batches_;
  std::optional<Dataset> validation_;
  std::optional<std::int64_t> steps_;
  Ref<DatasetIterator> data_;
  detail::CallbackList callbacks_;
  detail::Progress progress_;
  Tree class_weight_;
  bool has_trained_ = false;
  std::optional<detail::Backup> backup_;
};

}  // namespace

History Model::fit(const Tree& x, const Tree& y, const FitOptions& options) {
  Tree samples = {x, y, options.sample_weight};
  const std::int64_t batch_size = options.batch_size.value_or(detail::kDefaultBatchSize);
  FitOptions rest = options;
  rest.batch_size.reset();
  rest.sample_weight = {};
  rest.validation_split = 0;
  ValidationData& validation = rest.validation_data;
  if (options.validation_split != 0) {
    if (validation.batches || !validation.samples.x.is_none()) {
      throw ValueError("expected either `validation_split` or `validation_data`, but got both.");
    }
    detail::require_fraction("validation_split", options.validation_split);
    const std::int64_t rows = detail::row_count(samples);
    const auto kept =
        static_cast<std::int64_t>(static_cast<double>(rows) * (1 - options.validation_split));
    if (kept == 0 || kept == rows) {
      throw ValueError("a `validation_split` of ", options.validation_split, " leaves ", kept,
                       " of ", rows, " samples to train on. Both parts need at least one.");
    }
    validation.samples = detail::batch_of(detail::row_range(samples, kept, rows - kept));
    samples = detail::row_range(samples, 0, kept);
  }
  if (!validation.batches && !rest.validation_batch_size) rest.validation_batch_size = batch_size;
  return fit(detail::batches_of(detail::batch_of(samples), batch_size, options.shuffle), rest);
}

History Model::fit(const Dataset& batches, const FitOptions& options) {
  ModelState::of(*this).compiled_for("fit");
  detail::refuse_for_dataset("batch_size", options.batch_size.has_value());
  detail::refuse_for_dataset("sample_weight", !options.sample_weight.is_none());
  detail::refuse_for_dataset("validation_split", options.validation_split != 0);
  check_fit_options(options);
  return FitLoop(*this, batches, options).run();
}

}  // namespace cornu
