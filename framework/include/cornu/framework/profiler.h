#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cornu {

/// What a group of kernels has cost, over all their runs.
struct ProfileRow {
  std::string name = {};        ///< The op, the scope, or both.
  std::int64_t calls = 0;       ///< Runs of kernels.
  double seconds = 0;           ///< Wall-clock time, less that of the kernels inside a loop.
  double flops = 0;             ///< Floating-point operations.
  double bytes = 0;             ///< The sizes of inputs and outputs.
  std::int64_t parameters = 0;  ///< Elements of trainable variables, in graph functions.
};

/// Times each kernel that this thread runs while it lives, eagerly or in a graph function.
///
///     Profiler profiler;
///     step(x, y);
///     std::cout << profiler.table();
///
/// It sees graphs as they really run: ops that were fused are one kernel, under the scope of one of
/// them. Each list has the slowest row first.
class Profiler {
 public:
  /// Starts recording.
  Profiler();
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// A row for each kind of op, such as "matmul".
  std::vector<ProfileRow> by_op() const;
  /// A row for each scope, such as "model/dense". It includes the scope's gradients, but not the
  /// scopes inside it.
  std::vector<ProfileRow> by_scope() const;
  /// A row for each op in each scope, with the shape of its first output.
  std::vector<ProfileRow> by_kernel() const;

  /// `by_op` and `by_scope` as text.
  std::string table() const;
  /// The first million runs as JSON, for chrome://tracing and Perfetto.
  std::string chrome_trace() const;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

/// The rows as a table with a header, whose first column is `title`.
std::string to_string(const std::vector<ProfileRow>& rows, const std::string& title = "Name");

}  // namespace cornu
