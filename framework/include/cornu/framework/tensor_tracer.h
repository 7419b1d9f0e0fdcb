#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/shape.h"

namespace cornu {

/// One floating-point output of one run of an op.
struct TracedValue {
  std::string op = {};   ///< With its scope, such as "dense1/Relu".
  TensorSpec spec = {};  ///< The output's shape and dtype.
  double norm = 0;       ///< Its Euclidean norm: NaN or infinite if an element is.
};

/// Measures the output of each op that this thread runs while it lives, to find where numbers go
/// wrong.
///
///     TensorTracer tracer;
///     step(x, y);
///     if (auto op = tracer.first_nan()) std::cout << *op << " gave the first NaN\n";
///
/// Graph functions trace once more, and run without fusion so that no value stays hidden.
class TensorTracer {
 public:
  /// Starts recording.
  TensorTracer();
  ~TensorTracer();
  TensorTracer(const TensorTracer&) = delete;
  TensorTracer& operator=(const TensorTracer&) = delete;

  /// The outputs in the order in which they were computed.
  const std::vector<TracedValue>& values() const;
  /// The first op that gave a NaN.
  std::optional<std::string> first_nan() const;
  /// The first op that gave a NaN or an infinity.
  std::optional<std::string> first_non_finite() const;
  /// `values` as text, one a line.
  std::string table() const;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace cornu
