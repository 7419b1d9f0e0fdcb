#include "cornu/metrics/metric.h"

#include <algorithm>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/scope.h"
#include "cornu/metrics/internal/unaligned.h"
#include "inputs.h"

namespace cornu {
namespace {

bool is_valid_in_scope(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '.' || letter == '-';
}

std::string scope_name(std::string name) {
  std::replace_if(name.begin(), name.end(), std::not_fn(is_valid_in_scope), '_');
  return name;
}

Tensor whole_with_mask(const Tensor& rows) {
  if (!rows.defined()) return rows;
  const Tensor whole = detail::all_gather_batch(rows);
  return detail::with_mask(whole, detail::all_gather_batch(detail::mask_of(rows)));
}

Config options_but_name(const Metric& metric) {
  Config config = metric.get_config();
  config.erase("name");
  return config;
}

}  // namespace

Metric::Metric(MetricOptions options) : options_(std::move(options)) {}

void Metric::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const std::string own_name = name();
  try {
    const VariableScope scope(scope_name(own_name));
    const DType compared =
        dtype() == DType::float64 ? DType::float64 : detail::comparison_dtype(y_pred);
    const bool keeps_shapes = dynamic_cast<const detail::TakesUnalignedShapes*>(this) != nullptr;
    const detail::AlignedInputs aligned = detail::align(y_true, y_pred, compared, keeps_shapes);
    build_once(aligned.y_true.shape(), aligned.y_pred.shape());
    // On several ranks a metric sees the whole batch. A wrapper gathers its per-sample values by
    // itself, since those are far smaller than the predictions.
    if (!detail::Shard::current() || dynamic_cast<MeanMetricWrapper*>(this) != nullptr) {
      return call(aligned.y_true, aligned.y_pred, sample_weight);
    }
    const Tensor targets = whole_with_mask(aligned.y_true);
    const Tensor predictions = whole_with_mask(aligned.y_pred);
    const Tensor weights = whole_with_mask(sample_weight);
    const detail::ShardScope whole;
    call(targets, predictions, weights);
  } catch (Error& error) {
    error.add_context(detail::concat("metric \"", own_name, '"'));
    throw;
  }
}

Tensor Metric::operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  update_state(y_true, y_pred, sample_weight);
  return result();
}

void Metric::reset_state() {
  for (std::size_t i = 0; i < variables_.size(); ++i) variables_[i].assign(initial_values_[i]);
}

void Metric::merge_state(const Metric& other) {
  if (typeid(*this) != typeid(other) || options_but_name(*this) != options_but_name(other)) {
    throw ValueError("metric \"", name(), "\": expected to merge with a ",
                     detail::class_name_of(typeid(*this)), ' ', options_but_name(*this),
                     ", but was given a ", detail::class_name_of(typeid(other)), ' ',
                     options_but_name(other));
  }
  if (other.built_for_) build_once(other.built_for_->first, other.built_for_->second);
  // An unbuilt metric lacks only the later variables.
  const std::size_t count = std::min(variables_.size(), other.variables_.size());
  for (std::size_t i = 0; i < count; ++i) {
    if (variables_[i].spec() != other.variables_[i].spec()) {
      throw ShapeError("metric \"", name(), "\": cannot merge ", other.variables_[i].name(),
                       ", which is ", other.variables_[i].spec(), ", into ", variables_[i].spec());
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    variables_[i].assign_add(other.variables_[i] - initial_values_[i]);
  }
}

std::string Metric::name() const {
  if (!options_.name.empty()) return options_.name;
  return detail::snake_case(detail::class_name_of(typeid(*this)));
}

std::optional<bool> Metric::higher_is_better() const { return std::nullopt; }

Config Metric::get_config() const {
  return Config::dict({{"name", name()}, {"dtype", to_config(dtype())}});
}

std::vector<TrackedVariable> Metric::tracked_variables() const {
  std::vector<TrackedVariable> tracked;
  tracked.reserve(variables_.size());
  for (const Variable& variable : variables_) {
    tracked.push_back({.name = variable.name().substr(scope_.size() + 1),
                       .variable = variable,
                       .in_keras_files = false});
  }
  return tracked;
}

void Metric::build(const Shape& /*y_true*/, const Shape& /*y_pred*/) {}

Variable Metric::add_variable(std::string_view name, const Shape& shape, Scalar initial_value,
                              std::optional<DType> dtype) {
  if (scope_.empty()) scope_ = unique_name(scope_name(this->name()));
  const std::string path = detail::concat(scope_, '/', name);
  for (const Variable& variable : variables_) {
    if (variable.name() == path) {
      throw ValueError("metric \"", this->name(), "\" already has a variable \"", name, '"');
    }
  }
  const detail::Frame outside_traces;
  const detail::VariableCreation creation(true);
  const VariableScope scope = VariableScope::at(scope_);
  Variable variable(full(shape, initial_value, dtype.value_or(this->dtype())),
                    {.name = std::string(name), .trainable = false});
  variables_.push_back(detail::owned(variable));
  initial_values_.push_back(initial_value);
  notify_growth();
  return variable;
}

void Metric::build_once(const Shape& y_true, const Shape& y_pred) {
  if (built_for_) return;
  const auto count = static_cast<std::ptrdiff_t>(variables_.size());
  try {
    build(y_true, y_pred);
  } catch (...) {
    variables_.erase(variables_.begin() + count, variables_.end());
    initial_values_.erase(initial_values_.begin() + count, initial_values_.end());
    throw;
  }
  built_for_.emplace(y_true, y_pred);
}

}  // namespace cornu
