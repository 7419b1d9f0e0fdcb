#include <algorithm>

#include "callbacks/callback_list.h"
#include "callbacks/counters.h"
#include "cornu/framework/operand.h"
#include "cornu/models/callbacks.h"

// The callbacks that set the learning rate.

namespace cornu {
namespace {

using detail::concat;
using detail::count_in;
using detail::counter;

float rate_of(const Model& model) { return model.optimizer()->learning_rate().item(); }

}  // namespace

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

}  // namespace cornu
