#pragma once

#include <vector>

#include "cornu/cornu.h"

namespace cornu::benchmarks {

/// One of the classifiers that speed is measured on.
struct Workload {
  const char* name;
  Shape sample;
  std::int64_t classes;
  std::int64_t batch_size;
  Tensor (*body)(const Tensor& x);
  bool reads_tokens = false;
  bool uses_momentum = false;

  /// With the same weights and dropout at each call, and the workload's own optimizer by default.
  Model build(const Ref<Optimizer>& optimizer = {}) const;
  /// Random samples and labels, on the CPU.
  Batch samples(std::int64_t count) const;
};

const std::vector<Workload>& workloads();

}  // namespace cornu::benchmarks
