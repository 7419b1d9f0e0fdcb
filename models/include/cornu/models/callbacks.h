#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cornu/models/callback.h"

// Keras's callbacks. With `verbose`, each says on standard error what it does.

namespace cornu {
class SummaryWriter;

/// The base of callbacks that monitor one entry of the logs for its best value.
class MonitorCallback : public Callback {
 protected:
  /// `mode` is "min", "max", or "auto" to ask the metric. A gain must exceed `min_delta` to count.
  MonitorCallback(std::string monitor, std::string mode, double min_delta = 0);

  /// The monitored value; nothing for an epoch without its validation. Throws `NotFoundError` if
  /// the run will never log it.
  std::optional<double> monitored(const Logs& logs) const;
  /// Whether `value` is better than `reference`. Any number is better than NaN.
  bool improves_on(double value, double reference) const;
  /// Whether `value` is the best so far, in which case it is remembered.
  bool is_new_best(double value);
  /// Makes `value` the one to beat; by default none.
  void reset_best(std::optional<double> value = {});

 private:
  std::string monitor_;
  std::string mode_;
  double min_delta_;
  Variable best_;
};

/// Options of `EarlyStopping`.
struct EarlyStoppingOptions {
  std::string monitor = "val_loss";     ///< The entry of the logs to monitor.
  double min_delta = 0;                 ///< The least change that counts as a gain.
  std::int64_t patience = 0;            ///< Stops after so many epochs without one.
  int verbose = 0;                      ///< 1 reports the stop.
  std::string mode = "auto";            ///< "min" or "max", if the metric does not say.
  std::optional<double> baseline = {};  ///< Only values better than this renew the patience.
  bool restore_best_weights = false;    ///< Ends with the weights of the best epoch.
  std::int64_t start_from_epoch = 0;    ///< Earlier epochs do not count.
};

/// Ends `fit` when a metric has stopped improving.
class EarlyStopping : public MonitorCallback {
 public:
  using Options = EarlyStoppingOptions;  ///< What `make` takes.
  /// Throws `ValueError` for an option out of range.
  explicit EarlyStopping(const Options& options = {});

  /// The epoch, from 0, with the best value in the last run; nothing if none counted.
  std::optional<std::int64_t> best_epoch() const;

 private:
  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_end(const Logs& logs) override;
  void keep_weights();

  Options options_;
  Variable waited_;
  Variable best_epoch_;
  std::vector<Variable> best_weights_;
};

/// Options of `ModelCheckpoint`.
struct ModelCheckpointOptions {
  /// Where to save; required. It may name the epoch, from 1, and entries of the logs as Python
  /// would: "run/{epoch:03d}-{val_loss:.2f}.keras".
  std::string filepath = {};
  std::string monitor = "val_loss";  ///< The entry of the logs that `save_best_only` monitors.
  int verbose = 0;                   ///< 1 reports each save.
  bool save_best_only = false;       ///< Saves only when that entry improves.
  bool save_weights_only = false;    ///< The path must then end in ".weights.h5".
  std::string mode = "auto";         ///< "min" or "max", if the metric does not say.
  std::optional<std::int64_t> save_freq = {};          ///< In batches; by default each epoch.
  std::optional<double> initial_value_threshold = {};  ///< The value to beat at first.
};

/// Saves the model in Keras's formats as it trains. To resume a run, see `BackupAndRestore`.
class ModelCheckpoint : public MonitorCallback {
 public:
  using Options = ModelCheckpointOptions;  ///< What `make` takes.
  /// Throws `ValueError` for an option out of range.
  explicit ModelCheckpoint(const Options& options);

 private:
  void on_train_begin() override;
  void on_train_batch_begin(std::int64_t batch) override;
  void on_train_batch_end(std::int64_t batch) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void save(const Logs& logs);

  Options options_;
  Variable unsaved_batches_;
  std::int64_t first_batch_ = 0;
};

/// Options of `ReduceLROnPlateau`.
struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";  ///< The entry of the logs to monitor.
  double factor = 0.1;               ///< Multiplies the rate; below 1.
  std::int64_t patience = 10;        ///< Reduces after so many epochs without a gain.
  int verbose = 0;                   ///< 1 reports each change.
  std::string mode = "auto";         ///< "min" or "max", if the metric does not say.
  double min_delta = 1e-4;           ///< The least change that counts as a gain.
  std::int64_t cooldown = 0;         ///< Epochs to let pass after a reduction.
  double min_lr = 0;                 ///< The lowest rate.
};

/// Lowers the learning rate when a metric has stopped improving. It logs "learning_rate".
class ReduceLROnPlateau : public MonitorCallback {
 public:
  using Options = ReduceLROnPlateauOptions;  ///< What `make` takes.
  /// Throws `ValueError` for an option out of range.
  explicit ReduceLROnPlateau(const Options& options = {});

 private:
  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

  Options options_;
  Variable waited_;
  Variable cooling_;
};

/// Sets the learning rate as each epoch begins. It logs "learning_rate".
class LearningRateScheduler : public Callback {
 public:
  /// Gives the rate for an epoch, counted from 0, from the rate so far.
  using Schedule = std::function<double(std::int64_t epoch, double rate)>;
  /// A `verbose` of 1 reports each rate.
  explicit LearningRateScheduler(Schedule schedule, int verbose = 0);

 private:
  void on_epoch_begin(std::int64_t epoch) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

  Schedule schedule_;
  int verbose_;
};

/// Options of `TerminateOnNaN`.
struct TerminateOnNaNOptions {
  bool raise_error = false;  ///< Throws `ValueError`, in place of a warning and a normal end.
};

/// Ends `fit` at the first batch whose loss is NaN or infinite, and says which that was.
class TerminateOnNaN : public Callback {
 public:
  using Options = TerminateOnNaNOptions;  ///< What `make` takes.
  /// Monitors the entry "loss".
  explicit TerminateOnNaN(const Options& options = {}) : options_(options) {}

 private:
  void on_train_batch_end(std::int64_t batch) override;

  Options options_;
};

/// Options of `CSVLogger`.
struct CSVLoggerOptions {
  std::string filename = {};  ///< Where to write; required.
  char separator = ',';       ///< Between the columns.
  bool append = false;        ///< Keeps the rows that the file has.
};

/// Writes each epoch's logs as a row of a CSV file. A resumed run repeats no row.
class CSVLogger : public Callback {
 public:
  using Options = CSVLoggerOptions;  ///< What `make` takes.
  /// Throws `ValueError` without a file name.
  explicit CSVLogger(const Options& options);

 private:
  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

  Options options_;
  Variable file_size_;
  std::vector<std::string> columns_;
};

/// Options of `TensorBoard`.
struct TensorBoardOptions {
  std::string log_dir = "logs";     ///< Gets the folders "train" and "validation".
  std::int64_t histogram_freq = 0;  ///< Records the weights once in so many epochs; 0 never.
  /// Also records the metrics once in so many executions of the training step.
  std::optional<std::int64_t> update_freq = {};
};

/// Writes each epoch's logs to event files that TensorBoard reads.
class TensorBoard : public Callback {
 public:
  using Options = TensorBoardOptions;  ///< What `make` takes.
  /// Throws `ValueError` for an option out of range.
  explicit TensorBoard(const Options& options = {});

 private:
  void on_train_begin() override;
  void on_train_batch_end(std::int64_t batch) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

  Options options_;
  std::shared_ptr<SummaryWriter> training_;
  std::shared_ptr<SummaryWriter> validation_;
  std::int64_t unlogged_batches_ = 0;
};

/// Options of `BackupAndRestore`.
struct BackupAndRestoreOptions {
  std::string backup_dir = {};  ///< A folder for this run alone; required.
  /// Saves after each epoch, when cancelled, and also once in so many batches.
  std::optional<std::int64_t> save_freq = {};
  bool delete_checkpoint = true;            ///< Deletes the backup when the run has finished.
  std::optional<double> save_seconds = {};  ///< Also saves once in so many seconds.
};

/// Makes `fit` resume an interrupted run, and end with the same bits as if nothing had happened.
/// The backup holds the weights, the optimizer, the random state, the order of the data, the
/// metrics, the history and the other callbacks' state, wherever this stands in their list.
class BackupAndRestore : public Callback {
 public:
  using Options = BackupAndRestoreOptions;  ///< What `make` takes.
  /// Throws `ValueError` for an option out of range.
  explicit BackupAndRestore(const Options& options);

  /// What it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

}  // namespace cornu
