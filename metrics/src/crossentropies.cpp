#include "cornu/framework/internal/logits.h"
#include "cornu/framework/internal/warn_once.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/crossentropy.h"
#include "formulas.h"
#include "inputs.h"
#include "keras_options.h"

namespace cornu {
namespace {

using detail::ActivationKind;
using detail::kEpsilon;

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

/// The smoothed targets of a categorical loss.
template <typename Options>
Tensor categorical_targets(const Tensor& y_true, const Tensor& y_pred, const Options& options) {
  detail::require_same_shape(y_true, y_pred);
  if (y_pred.dim(options.axis) == 1) {
    detail::warn_once(
        "a categorical cross-entropy over one class is constant. For a single yes-or-no "
        "output, use binary_crossentropy.");
  }
  return smoothed(y_true, options.label_smoothing,
                  y_true.dim(options.smooth_by_last_axis ? -1 : options.axis));
}

/// The class ids of a sparse loss, among which `ignore_class` marks samples that do not count.
class SparseTargets {
 public:
  SparseTargets(const Tensor& ids, std::optional<std::int64_t> ignore_class)
      : counts_(ignore_class ? not_equal(ids, *ignore_class) : Tensor()),
        ids_(ignore_class ? where(counts_, ids, 0) : ids) {}

  /// The ids, with class 0 for the ignored samples.
  const Tensor& ids() const { return ids_; }

  /// `scores`, with harmless ones for the ignored samples, so that no NaN reaches a gradient.
  Tensor clean(const Tensor& scores) const {
    return counts_.defined() ? where(expand_dims(counts_, -1), scores, 1) : scores;
  }

  /// `losses`, with a mask that hides the ignored samples.
  Tensor masked(const Tensor& losses) const {
    return counts_.defined() ? detail::with_mask(where(counts_, losses, 0), counts_) : losses;
  }

 private:
  Tensor counts_;
  Tensor ids_;
};

/// Each sample's score for its class, which is on the last axis.
Tensor of_class(const Tensor& scores, const Tensor& ids) {
  // `gather` refuses a negative id, which `take_along_axis` would count from the end.
  const Tensor indices = gather(arange(scores.dim(-1)), ids);
  return squeeze(take_along_axis(scores, expand_dims(indices, -1), -1), -1);
}

/// A focal loss's `alpha`, to multiply `probabilities` whose classes are on the last axis.
Tensor class_weights(const Numbers& alpha, const Tensor& probabilities) {
  const std::int64_t count = std::ssize(alpha.values());
  if (count != 1 && count != probabilities.dim(-1)) {
    throw ShapeError("expected one alpha, or one for each of the ", probabilities.dim(-1),
                     " classes, but there are ", count);
  }
  return detail::vector_of(alpha.values(), probabilities.dtype());
}

SampleFunction binary_focal(const BinaryFocalCrossentropyOptions& options) {
  detail::require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    detail::require_same_shape(y_true, y_pred);
    const Tensor y = smoothed(y_true, options.label_smoothing, 2);
    const Tensor p = options.from_logits ? sigmoid(y_pred) : y_pred;
    const Tensor wrong = y * (1 - p) + (1 - y) * p;
    Tensor terms = power(wrong, options.gamma) * binary_crossentropy(y, p);
    if (options.apply_class_balancing) terms *= y * options.alpha + (1 - y) * (1 - options.alpha);
    return mean(terms, options.axis);
  };
}

SampleFunction categorical_focal(const CategoricalFocalCrossentropyOptions& options) {
  detail::require_fraction("label_smoothing", options.label_smoothing);
  if (options.alpha.values().empty()) throw ValueError("alpha needs at least one number");
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const int axis = options.axis;
    const Tensor y = categorical_targets(y_true, y_pred, options);
    const Tensor p = normalized(options.from_logits ? softmax(y_pred, axis) : y_pred, axis);
    const Tensor terms = classes_last(power(1 - p, options.gamma) * y * log(p), axis);
    return -sum(terms * class_weights(options.alpha, terms), -1);
  };
}

SampleFunction sparse_focal(const SparseCategoricalFocalCrossentropyOptions& options) {
  if (options.alpha.values().empty()) throw ValueError("alpha needs at least one number");
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const SparseTargets targets(detail::class_ids(y_true, y_pred, options.axis),
                                options.ignore_class);
    const Tensor scores = targets.clean(classes_last(y_pred, options.axis));
    const Tensor p =
        of_class(normalized(options.from_logits ? softmax(scores) : scores, -1), targets.ids());
    Tensor alpha = class_weights(options.alpha, scores);
    alpha = alpha.size() == 1 ? alpha[0] : gather(alpha, targets.ids());
    return targets.masked(-alpha * power(1 - p, options.gamma) * log(p));
  };
}

SampleFunction generalized(double q) {
  if (!(q > 0 && q < 1)) throw ValueError("q must be above 0 and below 1, but is ", q);
  return [q](const Tensor& y_true, const Tensor& y_pred) {
    return (1 - power(of_class(y_pred, detail::class_ids(y_true, y_pred)), q)) / q;
  };
}

}  // namespace

SampleFunction detail::binary_crossentropy(const BinaryCrossentropyOptions& options) {
  require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    require_same_shape(y_true, y_pred);
    const Tensor y = smoothed(y_true, options.label_smoothing, 2);
    return mean(cornu::binary_crossentropy(y, y_pred, {options.from_logits}), options.axis);
  };
}

SampleFunction detail::categorical_crossentropy(const CategoricalCrossentropyOptions& options) {
  require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    return cornu::categorical_crossentropy(categorical_targets(y_true, y_pred, options), y_pred,
                                           {options.from_logits, options.axis});
  };
}

SampleFunction detail::sparse_categorical_crossentropy(
    const SparseCategoricalCrossentropyOptions& options) {
  require_fraction("label_smoothing", options.label_smoothing);
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    const SparseTargets targets(class_ids(y_true, y_pred, options.axis), options.ignore_class);
    const Tensor scores = classes_last(y_pred, options.axis);
    const Tensor behind = logits_for(scores, ActivationKind::softmax, options.from_logits);
    const Tensor logits = targets.clean(behind.defined() ? behind : log(clipped(scores)));
    Tensor losses = sparse_softmax_crossentropy(targets.ids(), logits);
    if (const double smoothing = options.label_smoothing; smoothing != 0) {
      const Tensor log_p =
          options.from_logits ? log_softmax(logits) : log(normalized(targets.clean(scores), -1));
      losses = (1 - smoothing) * losses - smoothing * mean(log_p, -1);
    }
    return targets.masked(losses);
  };
}

BinaryCrossentropy::BinaryCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(detail::binary_crossentropy(options), common, options_config(options)) {}

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(binary_focal(options), common, options_config(options)) {}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(detail::categorical_crossentropy(options), common,
                          detail::without_default(options, "smooth_by_last_axis")) {}

CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(const Options& options,
                                                           const LossOptions& common)
    : LossFunctionWrapper(categorical_focal(options), common,
                          detail::without_default(options, "smooth_by_last_axis")) {}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options,
                                                             const LossOptions& common)
    : LossFunctionWrapper(detail::sparse_categorical_crossentropy(options), common,
                          detail::without_default(options, "axis", "label_smoothing")) {}

SparseCategoricalFocalCrossentropy::SparseCategoricalFocalCrossentropy(const Options& options,
                                                                       const LossOptions& common)
    : LossFunctionWrapper(sparse_focal(options), common, options_config(options)) {}

CategoricalGeneralizedCrossEntropy::CategoricalGeneralizedCrossEntropy(const Options& options,
                                                                       const LossOptions& common)
    : LossFunctionWrapper(generalized(options.q), common, options_config(options)) {}

}  // namespace cornu
