#include <algorithm>
#include <cmath>
#include <limits>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/operand.h"
#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"

namespace cornu {
namespace {

constexpr std::string_view kValidation = "val_";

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

}  // namespace cornu
