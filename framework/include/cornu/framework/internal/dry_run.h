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
/// a weight. So the step first runs on as many rows as the whole batch has, and changes nothing.
/// An axis runs over the samples if it had another size then.
class DryRun {
 public:
  using Step = FunctionRef<void(const Tree& rows)>;

  /// Rehearses `step` for the current shard, whose part of the batch is `rows`. Within a trace that
  /// computes nothing; otherwise all processes must do it together.
  DryRun(Step step, const Tree& rows);

  /// Runs `step(rows)`. Returns false if that took another course than the rehearsal or than an
  /// earlier performance, as eager code can. Its results must then be dropped.
  bool perform(Step step, const Tree& rows);

  /// Whether this thread is rehearsing or performing a step.
  static bool is_in_use();

  /// The shape that a tensor of shape `own`, at this point of the step, has for the whole batch.
  /// Without a current shard that is `own`.
  static Shape whole_shape(const Shape& own);

 private:
  /// What was asked within one `VariableScope`, in order.
  struct Questions {
    std::vector<Shape> whole;
    std::vector<Shape> own;
    std::size_t next = 0;
  };

  Shape answer(const Shape& own);

  std::map<std::string, Questions> by_scope_;
  bool is_rehearsing_ = true;
  bool has_strayed_ = false;
};

}  // namespace cornu::detail
