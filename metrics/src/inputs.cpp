#include "inputs.h"

#include <cmath>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"

namespace cornu::detail {
namespace {

std::vector<Tensor> refuse_fractions(const std::vector<Tensor>& inputs) {
  const Tensor ids = ravel(cast(inputs[0], DType::float64));
  const Tensor first = gather(ids, argmax(cast(not_equal(ids, trunc(ids)), DType::int32), 0));
  if (const auto id = first.item<double>(); id != std::trunc(id)) {
    throw ValueError("expected class ids, which are whole numbers, but the targets hold ", id,
                     ". For shares of classes or for amounts, use another loss or metric.");
  }
  return {};
}

/// Throws if a class id has a fraction, which Keras would silently cut off. The check is in a
/// branch, so that a step with valid ids allocates nothing.
void require_whole(const Tensor& targets) {
  const Tensor ids = stop_gradient(targets);
  const auto refuse = [&] { return Tree(host_function(refuse_fractions, {ids})); };
  cond(any(not_equal(ids, trunc(ids))), refuse, [] { return Tree(std::vector<Tensor>()); });
}

/// Whether `longer` is `shorter` with a last axis of size 1.
bool has_spare_axis(const Shape& longer, const Shape& shorter) {
  return longer.rank() == shorter.rank() + 1 && longer[-1] == 1;
}

/// Applies `change` to the predictions and to the logits behind them, and keeps their mask.
Tensor map_predictions(const Tensor& y_pred, FunctionRef<Tensor(const Tensor&)> change) {
  Tensor changed = change(y_pred);
  if (const Tensor mask = mask_of(y_pred); mask.defined()) changed = with_mask(changed, mask);
  if (const Tensor logits = logits_of(y_pred, ActivationKind::sigmoid); logits.defined()) {
    remember_logits(changed, change(logits), ActivationKind::sigmoid);
  }
  const Tensor logits = logits_of(y_pred, ActivationKind::softmax);
  if (logits.defined() && changed.rank() == y_pred.rank()) {
    remember_logits(changed, change(logits), ActivationKind::softmax);
  }
  return changed;
}

}  // namespace

AlignedInputs align(const Tensor& y_true, const Tensor& y_pred, DType dtype, bool keeps_shapes) {
  if (!y_true.defined() || !y_pred.defined()) {
    throw ValueError("expected targets and predictions, but ",
                     y_true.defined() ? "y_pred" : "y_true", " is undefined");
  }
  const auto expanded = [](const Tensor& x) { return expand_dims(x, -1); };
  const auto squeezed = [](const Tensor& x) { return squeeze(x, -1); };
  AlignedInputs aligned{y_true, y_pred};
  // A vector gains an axis rather than its partner losing one, so that axis -1 is never the batch.
  if (!keeps_shapes && has_spare_axis(y_true.shape(), y_pred.shape())) {
    if (y_pred.rank() == 1) {
      aligned.y_pred = map_predictions(y_pred, expanded);
    } else {
      aligned.y_true = squeezed(y_true);
    }
  } else if (!keeps_shapes && has_spare_axis(y_pred.shape(), y_true.shape())) {
    if (y_true.rank() == 1) {
      aligned.y_true = expanded(y_true);
    } else {
      aligned.y_pred = map_predictions(y_pred, squeezed);
    }
  }
  if (y_pred.dtype() != dtype) {
    aligned.y_pred =
        map_predictions(aligned.y_pred, [&](const Tensor& x) { return cast(x, dtype); });
  }
  if (aligned.y_true.shape().is_compatible_with(aligned.y_pred.shape())) {
    aligned.y_true = cast(aligned.y_true, dtype);
  }
  return aligned;
}

DType comparison_dtype(const Tensor& y_pred) {
  return y_pred.defined() && y_pred.dtype() == DType::float64 ? DType::float64 : DType::float32;
}

void require_same_shape(const Tensor& y_true, const Tensor& y_pred) {
  const Shape& targets = y_true.shape();
  const Shape& predictions = y_pred.shape();
  if (targets.is_compatible_with(predictions)) return;
  const bool like_ids = predictions.rank() > 1 &&
                        (targets == predictions.without(-1) || targets == predictions.with(-1, 1));
  throw ShapeError("expected targets of the predictions' shape ", predictions,
                   ", but they have shape ", targets,
                   like_ids ? ". For class ids, use a sparse loss or metric, or one_hot." : "");
}

std::int64_t columns_of(const Shape& y_pred, std::optional<std::int64_t> expected) {
  if (y_pred.rank() == 2 && y_pred[1] == expected.value_or(y_pred[1])) return y_pred[1];
  throw ShapeError("expected predictions of shape (batch, ",
                   expected ? concat(*expected) : "columns", "), but they have shape ", y_pred);
}

Tensor class_ids(const Tensor& y_true, const Tensor& y_pred, int axis) {
  const Shape& scores = y_pred.shape();
  const Shape expected = scores.without(axis);
  Tensor ids = y_true;
  if (ids.rank() == scores.rank() && ids.dim(axis) == 1) ids = squeeze(ids, axis);
  if (!ids.shape().is_compatible_with(expected)) {
    throw ShapeError(
        "expected class ids of shape ", expected, " for predictions of shape ", scores,
        ", but the targets have shape ", y_true.shape(),
        y_true.shape() == scores ? ". For one-hot targets, use a categorical loss or metric." : "");
  }
  if (is_floating(ids.dtype())) require_whole(ids);
  return ids.dtype() == DType::int64 ? ids : cast(ids, DType::int32);
}

Tensor vector_of(const std::vector<double>& values, DType dtype) {
  return cast(Tensor::copy_of(values, {std::ssize(values)}), dtype);
}

}  // namespace cornu::detail
