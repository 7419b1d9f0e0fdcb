#include "cornu/framework/internal/deprecation.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "formulas.h"
#include "support.h"

namespace cornu {
namespace {

using detail::kEpsilon;
using detail::Squash;

/// The logits to compute from; undefined if there are only probabilities.
Tensor logits_for(const Tensor& y_pred, Squash squash, bool from_logits) {
  Tensor behind = detail::logits_of(y_pred, squash);
  if (!behind.defined()) return from_logits ? y_pred : Tensor();
  if (from_logits) {
    detail::warn_once(
        "from_logits is set, but the predictions come from a softmax or sigmoid. Using "
        "the logits behind it; drop from_logits or the activation.");
  }
  return behind;
}

Tensor classes_last(const Tensor& x, int axis) {
  return x.shape().axis(axis) == x.rank() - 1 ? x : moveaxis(x, axis, -1);
}

Tensor clipped(const Tensor& probabilities) { return clip(probabilities, kEpsilon, 1 - kEpsilon); }

Tensor normalized(const Tensor& scores, int axis) {
  return clipped(scores / sum(scores, axis, true));
}

Tensor smoothed(const Tensor& y_true, double smoothing, std::int64_t classes) {
  return smoothing == 0 ? y_true : y_true * (1 - smoothing) + smoothing / classes;
}

/// The targets of a categorical loss. Keras counts the classes on the last axis, whatever `axis`
/// is.
Tensor categorical_targets(const Tensor& y_true, const Tensor& y_pred, double smoothing, int axis) {
  detail::require_same_shape(y_true, y_pred);
  if (y_pred.dim(axis) == 1) {
    detail::warn_once(
        "a categorical cross-entropy over one class is constant. For a single yes-or-no "
        "output, use binary_crossentropy.");
  }
  return smoothed(y_true, smoothing, y_true.dim(-1));
}

/// The cross-entropy of each element.
Tensor binary_terms(const Tensor& y_true, const Tensor& y_pred, bool from_logits) {
  const Tensor logits = logits_for(y_pred, Squash::sigmoid, from_logits);
  if (!logits.defined()) {
    const Tensor p = clipped(y_pred);
    return (y_true - 1) * log(1 - p) - y_true * log(p);
  }
  // softplus(x) - x y, arranged so that a confident right answer does not cancel to noise.
  const Tensor positive = logits >= 0;
  return softplus(where(positive, -logits, logits)) +
         logits * (cast(positive, logits.dtype()) - y_true);
}

SampleFunction binary_focal(const BinaryFocalCrossentropyOptions& options) {
  detail::require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    detail::require_same_shape(y_true, y_pred);
    const Tensor y = smoothed(y_true, options.label_smoothing, 2);
    const Tensor p = options.from_logits ? sigmoid(y_pred) : y_pred;
    const Tensor wrong = y * (1 - p) + (1 - y) * p;
    Tensor terms = power(wrong, options.gamma) * binary_terms(y, p, false);
    if (options.apply_class_balancing) terms *= y * options.alpha + (1 - y) * (1 - options.alpha);
    return mean(terms, options.axis);
  };
}

SampleFunction categorical_focal(const CategoricalFocalCrossentropyOptions& options) {
  detail::require_fraction("label_smoothing", options.label_smoothing);
  if (options.alpha.values().empty()) throw ValueError("alpha needs at least one number");
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const int axis = options.axis;
    const Tensor y = categorical_targets(y_true, y_pred, options.label_smoothing, axis);
    const Tensor p = normalized(options.from_logits ? softmax(y_pred, axis) : y_pred, axis);
    const Tensor alpha = detail::vector_of(options.alpha.values(), p.dtype());
    return -sum(classes_last(power(1 - p, options.gamma) * y * log(p), axis) * alpha, -1);
  };
}

SampleFunction generalized(double q) {
  if (!(q > 0 && q < 1)) throw ValueError("q must be above 0 and below 1, but is ", q);
  return [q](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor ids = expand_dims(detail::class_ids(y_true, y_pred), -1);
    return (1 - power(squeeze(take_along_axis(y_pred, ids, -1), -1), q)) / q;
  };
}

}  // namespace

SampleFunction detail::binary_crossentropy(const BinaryCrossentropyOptions& options) {
  require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    require_same_shape(y_true, y_pred);
    const Tensor y = smoothed(y_true, options.label_smoothing, 2);
    return mean(binary_terms(y, y_pred, options.from_logits), options.axis);
  };
}

SampleFunction detail::categorical_crossentropy(const CategoricalCrossentropyOptions& options) {
  require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor y = classes_last(
        categorical_targets(y_true, y_pred, options.label_smoothing, options.axis), options.axis);
    const Tensor scores = classes_last(y_pred, options.axis);
    const Tensor logits = logits_for(scores, Squash::softmax, options.from_logits);
    if (logits.defined()) return softmax_crossentropy(y, logits);
    return -sum(y * log(normalized(scores, -1)), -1);
  };
}

SampleFunction detail::sparse_categorical_crossentropy(
    const SparseCategoricalCrossentropyOptions& options) {
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor ids = class_ids(y_true, y_pred, options.axis);
    const Tensor scores = classes_last(y_pred, options.axis);
    Tensor logits = logits_for(scores, Squash::softmax, options.from_logits);
    if (!logits.defined()) logits = log(clipped(scores));
    if (!options.ignore_class) return sparse_softmax_crossentropy(ids, logits);
    const Tensor counts = not_equal(ids, *options.ignore_class);
    const Tensor losses = sparse_softmax_crossentropy(where(counts, ids, 0),
                                                      where(expand_dims(counts, -1), logits, 0));
    return with_mask(where(counts, losses, 0), counts);
  };
}

BinaryCrossentropy::BinaryCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(detail::binary_crossentropy(options), common, options_config(options)) {}

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(binary_focal(options), common, options_config(options)) {}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(detail::categorical_crossentropy(options), common,
                          options_config(options)) {}

CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(const Options& options,
                                                           const LossOptions& common)
    : LossFunctionWrapper(categorical_focal(options), common, options_config(options)) {}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options,
                                                             const LossOptions& common)
    : LossFunctionWrapper(detail::sparse_categorical_crossentropy(options), common,
                          detail::without_default(options, "axis")) {}

CategoricalGeneralizedCrossEntropy::CategoricalGeneralizedCrossEntropy(const Options& options,
                                                                       const LossOptions& common)
    : LossFunctionWrapper(generalized(options.q), common, options_config(options)) {}

}  // namespace cornu
