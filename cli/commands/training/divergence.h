#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cornu/features/samples.h"
#include "cornu/framework/tensor_tracer.h"

// Ending a run whose numbers are no longer finite, and finding where that began.

namespace cornu::cli {

/// What `FiniteGuard` throws.
class Divergence : public Error {
 public:
  Divergence(const std::string& message, std::int64_t step) : Error(message), step_(step) {}

  /// The last training step before it was seen, counted from 0 through all epochs.
  std::int64_t step() const { return step_; }

 private:
  std::int64_t step_;
};

/// Ends `fit` at the first loss that is NaN or infinite, and lets no such weight reach a file.
class FiniteGuard : public Callback {
  void on_train_batch_end(std::int64_t batch) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_end(const Logs& logs) override;

  Variable total_loss_;
  std::int64_t step_ = 0;
};

/// Traces every op while a run that diverged is repeated, from just before the step that failed.
class DivergenceTracer : public Callback {
 public:
  explicit DivergenceTracer(const Divergence& divergence) : last_step_(divergence.step()) {}

  /// Says which op first gave NaN or infinity. If the inputs use NaN for missing values, only
  /// infinities count.
  std::optional<std::string> finding(bool has_missing_inputs) const;

 private:
  void on_train_batch_begin(std::int64_t batch) override;

  std::int64_t last_step_;
  std::optional<TensorTracer> tracer_;
};

/// The result of `check_samples`.
struct SampleCheck {
  std::optional<std::string> finding = {};  ///< Names the first sample that cannot be trained on.
  bool has_missing_inputs = false;          ///< Whether there are NaN that the model fills in.
};

/// Looks for NaN and infinity that `model`, whose weights are sound, cannot cope with.
SampleCheck check_samples(const Model& model, const Samples& samples);

}  // namespace cornu::cli
