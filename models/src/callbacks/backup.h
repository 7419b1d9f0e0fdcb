#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"

namespace cornu {
class Checkpoint;
}

namespace cornu::detail {

/// How far a run of `fit` has come.
struct Progress {
  std::int64_t epoch = 0;
  std::int64_t step = 0;       ///< The steps done in that epoch.
  bool has_all_steps = false;  ///< Whether only its validation is left.
  History history = {};
};

/// The file from which a run resumes, for `BackupAndRestore`. It holds the model with its optimizer
/// and metrics, the position in the data, the callbacks' state and the progress.
class Backup {
 public:
  /// `steps` is the length of an epoch, if that is known.
  Backup(BackupAndRestoreOptions options, Model& model, Ref<DatasetIterator> data,
         std::vector<Ref<Callback>> callbacks, std::optional<std::int64_t> steps);

  /// How far an earlier run came; nothing if none has left a backup.
  std::optional<Progress> read_progress();
  /// After that, puts everything else back. All variables in the file must exist.
  void restore_variables() const;

  /// Whether it is time to save within an epoch, after `steps` more steps.
  bool is_due_after(std::int64_t steps);
  void save(const Progress& progress);

  /// Deletes the file if the options say so.
  void finish() const;

 private:
  void add_objects(Checkpoint& checkpoint) const;
  void explain(Error& error) const;

  BackupAndRestoreOptions options_;
  std::string path_;
  Model& model_;
  Ref<DatasetIterator> data_;
  std::vector<Ref<Callback>> callbacks_;
  Config steps_;
  std::string saved_text_;
  std::int64_t unsaved_steps_ = 0;
  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
};

}  // namespace cornu::detail
