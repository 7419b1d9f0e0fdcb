#include <algorithm>
#include <cmath>
#include <limits>

#include "callbacks/callback_list.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/operand.h"
#include "cornu/models/callbacks.h"

// The callbacks that change the course of a run.

namespace cornu {
namespace {

using detail::concat;

constexpr std::string_view kValidation = "val_";

Tensor counter(std::int64_t value) { return tensor(value, DType::int64); }

std::int64_t count_in(const Variable& variable) { return variable.value().item<std::int64_t>(); }

float rate_of(const Model& model) { return model.optimizer()->learning_rate().item(); }

bool is_higher_better(const Model& model, std::string_view name) {
  if (name.ends_with("loss")) return false;
  const Ref<Metric> metric =
      model.get_metric(name.substr(name.starts_with(kValidation) ? kValidation.size() : 0));
  if (metric && metric->higher_is_better().has_value()) return *metric->higher_is_better();
  throw ValueError("cannot tell whether a higher \"", name,
                   "\" is better. Give the callback a `mode` of \"min\" or \"max\".");
}

}  // namespace

MonitorCallback::MonitorCallback(std::string monitor, std::string mode, double min_delta)
    : monitor_(std::move(monitor)), mode_(std::move(mode)), min_delta_(std::abs(min_delta)) {
  detail::require_one_of("mode", mode_, {"auto", "min", "max"});
  reset_best();
}

std::optional<double> MonitorCallback::monitored(const Logs& logs) const {
  if (logs.contains(monitor_) || !monitor_.starts_with(kValidation)) return logs[monitor_];
  if (!params().validates) {
    throw NotFoundError("a callback watches \"", monitor_, "\", but there is no validation. Give ",
                        "fit `validation_split` or `validation_data`, or change `monitor`.");
  }
  const bool has_validation = std::ranges::any_of(
      logs, [](const Logs::Entry& entry) { return entry.first.starts_with(kValidation); });
  return has_validation ? std::optional(logs[monitor_]) : std::nullopt;
}

bool MonitorCallback::improves_on(double value, double reference) const {
  const bool higher_is_better =
      mode_ == "auto" ? is_higher_better(model(), monitor_) : mode_ == "max";
  if (std::isnan(reference)) return !std::isnan(value);
  return higher_is_better ? value - min_delta_ > reference : value + min_delta_ < reference;
}

bool MonitorCallback::is_new_best(double value) {
  if (!improves_on(value, best_.value().item<double>())) return false;
  best_.assign(value);
  return true;
}

void MonitorCallback::reset_best(std::optional<double> value) {
  const double none = std::numeric_limits<double>::quiet_NaN();
  best_ = add_state("best", tensor(value.value_or(none), DType::float64));
}

EarlyStopping::EarlyStopping(const Options& options)
    : MonitorCallback(options.monitor, options.mode, options.min_delta),
      options_(options),
      waited_(add_state("waited", counter(0))),
      best_epoch_(add_state("best_epoch", counter(-1))) {
  detail::require_non_negative("patience", static_cast<double>(options.patience));
}

std::optional<std::int64_t> EarlyStopping::best_epoch() const {
  const std::int64_t epoch = count_in(best_epoch_);
  return epoch >= 0 ? std::optional(epoch) : std::nullopt;
}

void EarlyStopping::on_train_begin() {
  reset_best();
  waited_.assign(0);
  best_epoch_.assign(-1);
  keep_weights();  // A backup needs variables to restore them into.
}

void EarlyStopping::keep_weights() {
  best_weights_.clear();
  if (!options_.restore_best_weights || !model().layer()->built()) return;
  for (const Tensor& weight : model().layer()->get_weights()) {
    best_weights_.push_back(add_state(concat("best_weight_", best_weights_.size()), weight));
  }
}

void EarlyStopping::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const std::optional<double> value = monitored(logs);
  if (!value || epoch < options_.start_from_epoch) return;
  waited_.assign_add(1);
  if (is_new_best(*value)) {
    best_epoch_.assign(epoch);
    keep_weights();
    if (!options_.baseline || improves_on(*value, *options_.baseline)) waited_.assign(0);
  } else if (count_in(waited_) >= options_.patience && epoch > 0) {
    model().stop_training();
    if (options_.verbose > 0) {
      detail::print_line(concat("Epoch ", epoch + 1, ": stopping, since ", options_.monitor,
                                " no longer improves."));
    }
  }
}

void EarlyStopping::on_train_end(const Logs& /*logs*/) {
  if (!options_.restore_best_weights || !best_epoch()) return;
  model().layer()->set_weights({best_weights_.begin(), best_weights_.end()});
  if (options_.verbose > 0) {
    detail::print_line(concat("Restored the weights of epoch ", *best_epoch() + 1, '.'));
  }
}

ReduceLROnPlateau::ReduceLROnPlateau(const Options& options)
    : MonitorCallback(options.monitor, options.mode, options.min_delta),
      options_(options),
      waited_(add_state("waited", counter(0))),
      cooling_(add_state("cooling", counter(0))) {
  if (!(options.factor >= 0 && options.factor < 1)) {
    throw ValueError("expected a `factor` from 0 to below 1, found ", options.factor);
  }
}

void ReduceLROnPlateau::on_train_begin() {
  // A schedule refuses this now, and not after many epochs.
  model().optimizer()->set_learning_rate(rate_of(model()));
  reset_best();
  waited_.assign(0);
  cooling_.assign(0);
}

void ReduceLROnPlateau::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const float rate = rate_of(model());
  logs.set("learning_rate", rate);
  const std::optional<double> value = monitored(logs);
  if (!value) return;
  if (count_in(cooling_) > 0) cooling_.assign_sub(1);
  if (is_new_best(*value) || count_in(cooling_) > 0) return waited_.assign(0);
  waited_.assign_add(1);
  if (count_in(waited_) < options_.patience || rate <= static_cast<float>(options_.min_lr)) return;
  model().optimizer()->set_learning_rate(std::max(rate * options_.factor, options_.min_lr));
  cooling_.assign(options_.cooldown);
  waited_.assign(0);
  if (options_.verbose > 0) {
    detail::print_line(
        concat("Epoch ", epoch + 1, ": the learning rate falls to ", rate_of(model()), '.'));
  }
}

LearningRateScheduler::LearningRateScheduler(Schedule schedule, int verbose)
    : schedule_(std::move(schedule)), verbose_(verbose) {
  if (!schedule_) throw ValueError("LearningRateScheduler needs a function, but got an empty one.");
}

void LearningRateScheduler::on_epoch_begin(std::int64_t epoch) {
  model().optimizer()->set_learning_rate(schedule_(epoch, rate_of(model())));
  if (verbose_ > 0) {
    detail::print_line(
        concat("Epoch ", epoch + 1, ": the learning rate is ", rate_of(model()), '.'));
  }
}

void LearningRateScheduler::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) {
  logs.set("learning_rate", rate_of(model()));
}

void TerminateOnNaN::on_train_batch_end(std::int64_t batch) {
  const Ref<Metric> loss = model().get_metric("loss");
  if (!loss) return;
  // The running total says as much as the mean, and takes no arithmetic to read.
  const float total = loss->variables()[0].value().item();
  if (std::isfinite(total)) return;
  const std::string message =
      concat("the loss became ", std::isnan(total) ? "NaN" : "infinite", " in epoch ",
             params().epoch + 1, ", batch ", batch + 1,
             ". Look for NaN or huge numbers in the data, or lower the learning rate.");
  if (options_.raise_error) throw ValueError(message);
  warn(message);
  model().stop_training();
}

BackupAndRestore::BackupAndRestore(const Options& options) : options_(options) {
  if (options.backup_dir.empty()) throw ValueError("BackupAndRestore needs a `backup_dir`.");
  detail::require_positive("save_freq", static_cast<double>(options.save_freq.value_or(1)));
  detail::require_non_negative("save_seconds", options.save_seconds.value_or(0));
}

}  // namespace cornu
