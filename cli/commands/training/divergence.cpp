#include "commands/training/divergence.h"

#include <algorithm>
#include <cmath>

#include "console.h"
#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

std::string_view fault_of(double value) { return std::isnan(value) ? "NaN" : "infinite"; }

bool is_finite(const Tree& tensors) {
  return std::ranges::all_of(tensors.flatten(), [](const Tensor& tensor) {
    return !is_floating(tensor.dtype()) || all(isfinite(tensor)).item<bool>();
  });
}

std::int64_t step_in_run(const RunParams& run, std::int64_t batch) {
  return run.epoch * run.steps.value() + batch;
}

/// The part of the samples in a batch that makes the loss NaN or infinite, if any.
std::optional<std::string_view> faulty_part(const Model& model, const Tree& batch) {
  if (batch.size() > 1 && !is_finite(batch[1])) return "target";
  if (batch.size() > 2 && !is_finite(batch[2])) return "weight";
  if (!is_finite(batch[0]) && !is_finite(model.predict_on_batch(batch[0]))) return "input";
  return std::nullopt;
}

}  // namespace

void FiniteGuard::on_train_batch_end(std::int64_t batch) {
  step_ = step_in_run(params(), batch);
  if (!total_loss_.defined()) total_loss_ = model().get_metric("loss")->variables()[0];
  const float total = total_loss_.value().item();
  if (std::isfinite(total)) return;
  throw Divergence(concat("the loss became ", fault_of(total), " in epoch ", params().epoch + 1,
                          ", batch ", batch + 1, '.'),
                   step_);
}

void FiniteGuard::on_epoch_end(std::int64_t epoch, Logs& logs) {
  if (!logs.contains("val_loss") || std::isfinite(logs["val_loss"])) return;
  throw Divergence(concat("the validation loss became ", fault_of(logs["val_loss"]), " in epoch ",
                          epoch + 1, '.'),
                   step_);
}

void FiniteGuard::on_train_end(const Logs& /*logs*/) {
  for (const Variable& weight : model().layer()->trainable_variables()) {
    if (is_finite(weight)) continue;
    throw Divergence(concat("the last step made \"", weight.name(), "\" NaN or infinite."), step_);
  }
}

void DivergenceTracer::on_train_batch_begin(std::int64_t batch) {
  const std::int64_t step = step_in_run(params(), batch);
  // A bad gradient shows in the loss only one step later.
  const std::int64_t lead = 2 * model().compile_options().steps_per_execution - 1;
  if (step >= last_step_ - lead && !tracer_) tracer_.emplace();
  if (step > last_step_) model().stop_training();
}

std::optional<std::string> DivergenceTracer::finding(bool has_missing_inputs) const {
  if (!tracer_) return std::nullopt;
  for (const TracedValue& value : tracer_->values()) {
    if (std::isfinite(value.norm) || (has_missing_inputs && std::isnan(value.norm))) continue;
    return concat("It began in the op \"", value.op, "\", whose result was ", fault_of(value.norm),
                  '.');
  }
  return std::nullopt;
}

SampleCheck check_samples(const Model& model, const Samples& samples) {
  constexpr std::int64_t kBatchSize = 64;
  SampleCheck check;
  const Ref<DatasetIterator> batches = samples.batches(kBatchSize).iterator();
  for (std::int64_t first = 0; const auto batch = batches->next(); first += kBatchSize) {
    check.has_missing_inputs |= !is_finite((*batch)[0]);
    if (!faulty_part(model, *batch)) continue;
    const Ref<DatasetIterator> singles = Dataset::from_tensor_slices(*batch).batch(1).iterator();
    for (std::int64_t index = first; const auto single = singles->next(); ++index) {
      if (const auto part = faulty_part(model, *single)) {
        return {concat("It began with ", samples.name_of(index), ", whose ", *part,
                       " holds NaN or infinity.")};
      }
    }
  }
  return check;
}

}  // namespace cornu::cli
