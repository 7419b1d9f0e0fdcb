#pragma once

#include <string>
#include <vector>

#include "cornu/framework/shape.h"

// Every registered layer must have a case in one of the lists below, and each case goes through the
// checks in standard_checks.cpp. To add a layer, add a line to one of the lists.

namespace cornu::testing {

/// One input of a case, which the checks fill with random numbers from [low, high).
struct CaseInput {
  Shape shape = {};  ///< With the batch axis.
  DType dtype = DType::float32;
  double low = -2;
  double high = 2;
};

/// A layer, as a file would describe it, and what to call it on. Several inputs make a list.
struct LayerCase {
  std::string class_name = {};
  std::string config = "{}";  ///< JSON, in which single quotes may stand for double ones.
  std::vector<CaseInput> inputs = {};
  /// The name of a weight whose gradient is by design an estimate, and not the derivative.
  std::string estimated = {};
};

using LayerCases = std::vector<LayerCase>;

LayerCases core_cases();
LayerCases spatial_cases();
LayerCases sequence_cases();
LayerCases preprocessing_cases();

}  // namespace cornu::testing
