#pragma once

namespace cornu::distribute {

/// While this lives, `Model::fit` and `Model::evaluate` on this thread divide each batch among the
/// ranks of the MPI job, with the results of one process. All ranks must make the same calls.
///
///     distribute::DataParallel everywhere;
///     model.fit(x, y, {.batch_size = 256});  // 64 samples for each of 4 ranks.
class DataParallel {
 public:
  /// Loads and starts MPI. Throws `UnsupportedError` if cornu was built without it.
  DataParallel();
  ~DataParallel();
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
};

}  // namespace cornu::distribute
