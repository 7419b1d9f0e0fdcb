#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `MaxNumBoundingBoxes`.
struct MaxNumBoundingBoxesOptions {
  int max_number = 0;   ///< The boxes of each image in the output; required.
  int fill_value = -1;  ///< The coordinates and the label of a missing box.
};

/// Cuts or pads the boxes of each image to one number.
///
/// Input: a dictionary whose "bounding_boxes" are a dictionary of "boxes", (batch, count, 4), and
/// "labels", (batch, count). Any other input passes on.
class MaxNumBoundingBoxes : public LayerWith<MaxNumBoundingBoxesOptions> {
 public:
  /// Checks the options.
  explicit MaxNumBoundingBoxes(const Options& options, const LayerOptions& common = {});

 private:
  Tree call(const Tree& inputs) override;
};

}  // namespace cornu
