#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cornu/framework/support/function_ref.h"
#include "cornu/framework/tree.h"

namespace cornu::detail {

/// Finds out which axes of a step's random draws and metric values run over the samples.
///
/// One shape cannot tell: on a shard of 4 rows, noise of shape (4, 3) may be for the samples or for
/// a weight. So the step first runs, without effect, on as many rows as the whole batch has. An
/// axis runs over the samples if it had another size then.
class DryRun {
 public:
  using Step = FunctionRef<void(const Tree& rows)>;

  /// Makes the dry run of `step` for the current shard, whose part of the batch is `rows`. In a
  /// trace this computes nothing; otherwise all processes must do it together.
  DryRun(Step step, const Tree& rows);

  /// Runs `step(rows)` for real. Returns false if it took another path than the dry run or an
  /// earlier run did, as eager code can. Its results must then be dropped.
  bool run(Step step, const Tree& rows);

  /// Whether this thread is inside the constructor or `run`, on a shard.
  static bool is_active();

  /// The shape for the whole batch of the tensor that has the shape `local` at this point of the
  /// step. Unless `is_active`, that is `local`.
  static Shape global_shape(const Shape& local);

 private:
  /// The calls of `global_shape` within one `VariableScope`, in order.
  struct ShapeLog {
    std::vector<Shape> global;  // From the dry run.
    std::vector<Shape> local;   // From the first real run.
    std::size_t next = 0;
  };

  Shape resolve(const Shape& local);

  std::map<std::string, ShapeLog> by_scope_;
  bool is_recording_ = true;
  bool has_diverged_ = false;
};

}  // namespace cornu::detail
