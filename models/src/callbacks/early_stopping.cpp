#include "callbacks/callback_list.h"
#include "callbacks/counters.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/models/callbacks.h"

namespace cornu {

using detail::concat;
using detail::count_in;
using detail::counter;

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

}  // namespace cornu
