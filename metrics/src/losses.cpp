#include <numbers>
#include <utility>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/ctc.h"
#include "formulas.h"
#include "inputs.h"
#include "keras_options.h"

namespace cornu {
namespace {

using detail::kEpsilon;
using detail::require_same_shape;

Tensor error_of(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return y_pred - y_true;
}

Tensor hinge_terms(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  const Tensor is_binary = all(logical_or(equal(y_true, 0), equal(y_true, 1)));
  return maximum(1 - where(is_binary, 2 * y_true - 1, y_true) * y_pred, 0);
}

SampleFunction huber(double delta) {
  detail::require_positive("delta", delta);
  return [delta](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor error = error_of(y_true, y_pred);
    const Tensor size = abs(error);
    return mean(where(size <= delta, 0.5 * square(error), delta * (size - 0.5 * delta)), -1);
  };
}

/// The Tversky loss: 1 - TP / (TP + alpha FP + beta FN), with soft counts.
SampleFunction tversky(TverskyOptions options, double epsilon) {
  if (options.swap_alpha_beta) std::swap(options.alpha, options.beta);
  const Axes axes = options.axis ? Axes(*options.axis) : Axes();
  return [=](const Tensor& y_true, const Tensor& y_pred) {
    require_same_shape(y_true, y_pred);
    const Tensor intersection = sum(y_true * y_pred, axes);
    const Tensor missed = sum(y_true, axes) - intersection;
    const Tensor excess = sum(y_pred, axes) - intersection;
    return 1 -
           intersection / (intersection + options.alpha * excess + options.beta * missed + epsilon);
  };
}

SampleFunction circle(const CircleOptions& options) {
  return [options](const Tensor& y_true, const Tensor& y_pred) {
    if (y_pred.rank() != 2) {
      throw ShapeError("expected embeddings of shape (batch, size), but got ", y_pred.shape());
    }
    const Tensor ids = detail::class_ids(y_true, y_pred);
    const Tensor same = equal(expand_dims(ids, 1), ids);
    const Tensor positive =
        options.remove_diagonal ? logical_xor(same, eye(ids.dim(0), DType::boolean)) : same;
    const Tensor distance = maximum(1 - matmul(y_pred, y_pred, {.transpose_b = true}), 0);
    const double margin = options.margin;
    const Tensor pull = maximum(distance + margin, 0) * (distance - margin);
    const Tensor push = maximum(1 + margin - distance, 0) * (1 - margin - distance);
    // Finite, so that a sample without a partner has no gradient instead of NaN.
    constexpr double kNoPair = -1e30;
    const Tensor losses = softplus(logsumexp(where(positive, options.gamma * pull, kNoPair), 1) +
                                   logsumexp(where(same, kNoPair, options.gamma * push), 1));
    return detail::with_mask(losses, losses > 0);
  };
}

Tensor ctc(const Tensor& y_true, const Tensor& y_pred) {
  if (y_true.rank() != 2 || y_pred.rank() != 3) {
    throw ShapeError("expected class ids (batch, length) and logits (batch, steps, classes), but ",
                     "got ", y_true.shape(), " and ", y_pred.shape());
  }
  const Tensor labels = cast(y_true, DType::int32);
  const Tensor lengths = count_nonzero(labels, 1);
  return cast(ctc_loss(labels, y_pred, lengths, full_like(lengths, y_pred.dim(1))), y_pred.dtype());
}

}  // namespace

Tensor detail::mean_squared_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean(square(error_of(y_true, y_pred)), -1);
}

Tensor detail::mean_absolute_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean(abs(error_of(y_true, y_pred)), -1);
}

Tensor detail::mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor error = error_of(y_true, y_pred);
  return 100 * mean(abs(error) / maximum(abs(y_true), kEpsilon), -1);
}

Tensor detail::mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_squared_error(log1p(maximum(y_true, kEpsilon)), log1p(maximum(y_pred, kEpsilon)));
}

Tensor detail::log_cosh(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor error = error_of(y_true, y_pred);
  return mean(error + softplus(-2 * error) - std::numbers::ln2, -1);
}

Tensor detail::poisson(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return mean(y_pred - y_true * log(y_pred + kEpsilon), -1);
}

Tensor detail::kl_divergence(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  const Tensor p = clip(y_true, kEpsilon, 1);
  return sum(p * log(p / clip(y_pred, kEpsilon, 1)), -1);
}

Tensor detail::hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean(hinge_terms(y_true, y_pred), -1);
}

Tensor detail::squared_hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean(square(hinge_terms(y_true, y_pred)), -1);
}

Tensor detail::categorical_hinge(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return maximum(max((1 - y_true) * y_pred, -1) - sum(y_true * y_pred, -1) + 1, 0);
}

Tensor detail::cosine(const Tensor& y_true, const Tensor& y_pred, int axis) {
  require_same_shape(y_true, y_pred);
  return sum(normalize(y_true, axis) * normalize(y_pred, axis), axis);
}

MeanSquaredError::MeanSquaredError(const LossOptions& options)
    : LossFunctionWrapper(detail::mean_squared_error, options) {}

MeanAbsoluteError::MeanAbsoluteError(const LossOptions& options)
    : LossFunctionWrapper(detail::mean_absolute_error, options) {}

MeanAbsolutePercentageError::MeanAbsolutePercentageError(const LossOptions& options)
    : LossFunctionWrapper(detail::mean_absolute_percentage_error, options) {}

MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const LossOptions& options)
    : LossFunctionWrapper(detail::mean_squared_logarithmic_error, options) {}

Huber::Huber(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(huber(options.delta), detail::named(common, "huber_loss"),
                          detail::without_default(options, "delta")) {}

LogCosh::LogCosh(const LossOptions& options) : LossFunctionWrapper(detail::log_cosh, options) {}

CosineSimilarity::CosineSimilarity(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(
          [options](const Tensor& y_true, const Tensor& y_pred) {
            return -detail::cosine(y_true, y_pred, options.axis);
          },
          common, detail::without_default(options, "axis")) {}

Poisson::Poisson(const LossOptions& options) : LossFunctionWrapper(detail::poisson, options) {}

KLDivergence::KLDivergence(const LossOptions& options)
    : LossFunctionWrapper(detail::kl_divergence, options) {}

Hinge::Hinge(const LossOptions& options) : LossFunctionWrapper(detail::hinge, options) {}

SquaredHinge::SquaredHinge(const LossOptions& options)
    : LossFunctionWrapper(detail::squared_hinge, options) {}

CategoricalHinge::CategoricalHinge(const LossOptions& options)
    : LossFunctionWrapper(detail::categorical_hinge, options) {}

Dice::Dice(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(tversky({.axis = options.axis}, kEpsilon / 2), common,
                          options_config(options)) {}

Tversky::Tversky(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(tversky(options, kEpsilon), common,
                          detail::without_default(options, "swap_alpha_beta")) {}

Circle::Circle(const Options& options, const LossOptions& common)
    : LossFunctionWrapper(circle(options), common, options_config(options)) {}

CTC::CTC(const LossOptions& options) : LossFunctionWrapper(ctc, options) {}

}  // namespace cornu
