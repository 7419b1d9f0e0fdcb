#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cornu/framework/trackable.h"
#include "cornu/models/logs.h"

namespace cornu {
namespace detail {
class CallbackList;
}
class Model;

/// What a callback knows about the run that calls it.
struct RunParams {
  std::int64_t epochs = 1;                 ///< The epoch at which `fit` ends.
  std::optional<std::int64_t> steps = {};  ///< Batches in an epoch, if that is known.
  bool validates = false;                  ///< Whether `fit` has validation data.
  std::int64_t epoch = 0;                  ///< The epoch under way.
};

/// Observes or controls a run. Epochs and batches count from 0. See callbacks.h for Keras's.
///
///     class StopWhenGood : public Callback {
///       void on_epoch_end(std::int64_t, Logs& logs) override {
///         if (logs["val_accuracy"] > 0.9) model().stop_training();
///       }
///     };
///
/// Hooks for batches get no logs, so that a step pays only for what is read: ask
/// `model().get_metrics_result()`.
class Callback : public Trackable {
 public:
  /// Before the first epoch.
  virtual void on_train_begin();
  /// After the last epoch, with its logs.
  virtual void on_train_end(const Logs& logs);
  /// Before an epoch's first batch. A run that resumes within an epoch has had this call already.
  virtual void on_epoch_begin(std::int64_t epoch);
  /// After an epoch and its validation. Later callbacks and the history see what it adds to `logs`.
  virtual void on_epoch_end(std::int64_t epoch, Logs& logs);
  /// Before a training step, or before `steps_per_execution` of them.
  virtual void on_train_batch_begin(std::int64_t batch);
  /// After those.
  virtual void on_train_batch_end(std::int64_t batch);
  /// Before `evaluate` or a validation.
  virtual void on_test_begin();
  /// After each of its batches.
  virtual void on_test_batch_end(std::int64_t batch);
  /// After its last batch.
  virtual void on_test_end(const Logs& logs);

  /// The variables of `add_state`.
  std::vector<TrackedVariable> tracked_variables() const override;

 protected:
  /// The model that runs. Throws `UsageError` outside a run.
  Model& model() const;
  /// The run.
  const RunParams& params() const { return params_; }

  /// Makes a variable that `BackupAndRestore` saves, so that a resumed run decides alike. It takes
  /// the place of an earlier one with this name.
  Variable add_state(std::string_view name, const Tensor& initial_value);

 private:
  friend class detail::CallbackList;

  Model* model_ = nullptr;
  RunParams params_;
  std::vector<TrackedVariable> variables_;
};

}  // namespace cornu
