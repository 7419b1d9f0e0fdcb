#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cornu/data/dataset.h"
#include "cornu/framework/config.h"
#include "cornu/framework/device.h"

namespace cornu::cli {

/// --checkpoint-dir: holds the backup of one run, and the settings that tell it from other runs.
class RunFolder {
 public:
  /// Makes the folder and locks it. Throws `FileError` if another process has done so.
  explicit RunFolder(std::string path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  /// The folder for the backup of a trial, counted from 0, that comes before the last training.
  static std::string trial_path(const std::string& path, std::size_t trial);

  /// Whether an earlier process has left a backup.
  bool has_backup() const;
  /// The format version of the run: that of its backup, or the current one.
  std::int64_t version() const;

  /// Records all that decides the run's result, each under the name that the user knows it by.
  /// Throws `ValueError` if the backup is of a run with other settings. "--epochs" may have grown
  /// if `is_extensible`.
  void claim(const Config& settings, bool is_extensible) const;

 private:
  std::string path_;
  int descriptor_ = -1;
};

/// A checksum of all the elements of `tensors`, which goes on from `earlier`.
std::uint32_t checksum(const std::vector<Tensor>& tensors, std::uint32_t earlier = 0);
/// The same of a whole pass through `batches`.
std::uint32_t checksum(const Dataset& batches);

}  // namespace cornu::cli
