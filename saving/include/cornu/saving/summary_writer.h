#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cornu/framework/operand.h"

namespace cornu {

/// Writes numbers and histograms to an event file that TensorBoard reads.
///
///     SummaryWriter log("runs/first");
///     log.scalar("loss", loss, optimizer->iterations());
///
/// Inside a graph function it writes at every call, in program order. Each event is in the file
/// when the call returns. Copies share one file, and threads may write at once.
class SummaryWriter {
 public:
  /// Starts a new file in `folder`, which is made if need be. Throws `FileError`.
  explicit SummaryWriter(const std::string& folder);

  /// Records one number under `name`, at the integer `step`.
  void scalar(std::string_view name, const Operand& value, const Operand& step) const;

  /// Records how the finite elements of `values` spread over `buckets` equal ranges.
  void histogram(std::string_view name, const Tensor& values, const Operand& step,
                 int buckets = 30) const;

  /// Switches writing off or on, also for graph functions that have been traced.
  void set_recording(bool recording) const;
  /// Whether it writes.
  bool recording() const;

  /// The event file.
  const std::string& path() const;

 private:
  class File;
  std::shared_ptr<File> file_;
};

}  // namespace cornu
