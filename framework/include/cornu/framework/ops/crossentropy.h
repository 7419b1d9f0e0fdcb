#pragma once

#include "cornu/framework/tensor.h"

// Cross-entropies of each sample, as `keras.ops` has them. Probabilities that come straight from
// `softmax` or `sigmoid` are computed from the logits behind them, which is faster and more exact.

namespace cornu {

/// Options of the cross-entropies.
struct CrossentropyOptions {
  bool from_logits = false;  ///< Whether `output` holds logits, rather than probabilities.
  int axis = -1;             ///< The axis of the classes. `binary_crossentropy` has none.
  double epsilon = 1e-7;     ///< Probabilities are kept this far from 0 and 1.
};

/// The cross-entropy of each element of `output`, for a `target` of the same shape from 0 to 1.
Tensor binary_crossentropy(const Tensor& target, const Tensor& output,
                           const CrossentropyOptions& options = {});

/// The cross-entropy for a `target` of probabilities in the shape of `output`.
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output,
                                const CrossentropyOptions& options = {});

/// The cross-entropy for a `target` of class numbers, which lacks the axis of the classes or has
/// size 1 there. A number out of range throws `ValueError`.
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output,
                                       const CrossentropyOptions& options = {});

}  // namespace cornu
