#include "ops/primitives/softmax.h"

#include <limits>

#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/elementwise.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

template <const Op& kOp>
Tensors rows_vmap(Inputs inputs, const Flags& batched, const Attrs&) {
  return apply_all(kOp, all_batched(inputs, batched));
}

std::vector<Sample> logit_samples() { return {{{{{2, 3, 5}}}}, {{{{19}}}}}; }

Sample::Input sample_labels() { return {{2, 3}, DType::int32, 0, 5}; }

/// The logits less their largest, so that no exponential overflows.
Tensor minus_max(const Tensor& logits) { return logits - max(stop_gradient(logits), -1, true); }

/// The Jacobian is symmetric, so this is the vjp too.
Tensors softmax_jvp(const Call& call, Inputs tangents) {
  return {detail::apply(kSoftmaxGradient, {call.outputs[0], tangents[0]})};
}

Specs infer_crossentropy(Inputs inputs, const Attrs&) {
  const Shape& logits = inputs[0].shape();
  if (logits.rank() == 0 || logits[-1] == 0 || inputs[1].shape() != logits.without(-1)) {
    throw ShapeError(
        "expected logits of (..., classes) and one label for each of their rows, but "
        "the logits have shape ",
        logits, " and the labels ", inputs[1].shape(), ".");
  }
  return {{inputs[1].shape(), inputs[0].dtype()}};
}

Tensors decompose_crossentropy(Inputs inputs, const Attrs&) {
  // A negative label is an error, and must not count from the end.
  const Tensor labels = where(inputs[1] < 0, inputs[0].dim(-1), inputs[1]);
  return {-squeeze(take_along_axis(log_softmax(inputs[0]), expand_dims(labels, -1), -1), -1)};
}

Tensor apply_along(const Op& op, const Tensor& x, int axis) {
  if (axis < -x.rank() || axis >= x.rank()) {
    throw ShapeError(op.name, ": an input of shape ", x.shape(), " has no axis ", axis, ".");
  }
  if (x.dim(axis) == 0) return x;
  if (x.shape().axis(axis) == x.rank() - 1) return detail::apply(op, {x});
  return moveaxis(detail::apply(op, {moveaxis(x, axis, -1)}), -1, axis);
}

}  // namespace

const Op kSoftmax = {
    .name = "softmax",
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents,
              const Flags&) { return softmax_jvp(call, cotangents); },
    .jvp = softmax_jvp,
    .vmap = rows_vmap<kSoftmax>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor powers = exp(minus_max(inputs[0]));
      return {powers / sum(powers, -1, true)};
    },
    .samples = logit_samples,
};

const Op kSoftmaxGradient = {
    .name = "softmax_gradient",
    .infer = like_first,
    .vmap = rows_vmap<kSoftmaxGradient>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      return {inputs[0] * (inputs[1] - sum(inputs[0] * inputs[1], -1, true))};
    },
    .samples = []() -> std::vector<Sample> { return {{{{{3, 5}}, {{3, 5}}}}}; },
};

const Op kLogSoftmax = {
    .name = "log_softmax",
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {cotangents[0] - exp(call.outputs[0]) * sum(cotangents[0], -1, true)};
    },
    .vmap = rows_vmap<kLogSoftmax>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor shifted = minus_max(inputs[0]);
      return {shifted - log(sum(exp(shifted), -1, true))};
    },
    .samples = logit_samples,
};

const Op kCrossentropy = {
    .name = "sparse_softmax_crossentropy",
    .infer = infer_crossentropy,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {detail::apply(kCrossentropyGradient, {call.inputs[0], call.inputs[1], cotangents[0]}),
              Tensor()};
    },
    .vmap = rows_vmap<kCrossentropy>,
    .decompose = decompose_crossentropy,
    .samples = []() -> std::vector<Sample> { return {{{{{2, 3, 5}}, sample_labels()}}}; },
};

const Op kCrossentropyGradient = {
    .name = "sparse_softmax_crossentropy_gradient",
    .infer = like_first,
    .vmap = rows_vmap<kCrossentropyGradient>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor targets = one_hot(inputs[1], inputs[0].dim(-1), inputs[0].dtype());
      return {(softmax(inputs[0]) - targets) * expand_dims(inputs[2], -1)};
    },
    .samples = []() -> std::vector<Sample> { return {{{{{2, 3, 5}}, sample_labels(), {{2, 3}}}}}; },
};

}  // namespace detail

Tensor softmax(const Tensor& x, int axis) {
  const Tensor logits = detail::as_floating(x);
  Tensor probabilities = detail::apply_along(detail::kSoftmax, logits, axis);
  if (x.shape().axis(axis) == x.rank() - 1 && x.dim(axis) != 0) {
    detail::remember_logits(probabilities, logits, detail::ActivationKind::softmax);
  }
  return probabilities;
}

Tensor log_softmax(const Tensor& x, int axis) {
  return detail::apply_along(detail::kLogSoftmax, detail::as_floating(x), axis);
}

Tensor softmax_crossentropy(const Tensor& targets, const Tensor& logits) {
  if (logits.rank() == 0 || !targets.shape().is_compatible_with(logits.shape())) {
    throw ShapeError(
        "softmax_crossentropy: expected targets and logits of one shape, (..., "
        "classes), but theirs are ",
        targets.shape(), " and ", logits.shape(),
        ". For class numbers, use sparse_softmax_crossentropy.");
  }
  return -sum(targets * log_softmax(logits), -1);
}

Tensor sparse_softmax_crossentropy(const Tensor& labels, const Tensor& logits) {
  if (is_floating(labels.dtype())) {
    throw TypeError("sparse_softmax_crossentropy: expected integer labels, but got ",
                    labels.dtype(), ". Use cast() first.");
  }
  // A label too large for int32 must stay out of range.
  using Limits = std::numeric_limits<std::int32_t>;
  const Tensor narrow = labels.dtype() == DType::int64 || labels.dtype() == DType::uint32
                            ? clip(cast(labels, DType::int64), Limits::min(), Limits::max())
                            : labels;
  return detail::apply(detail::kCrossentropy,
                       {detail::as_floating(logits), cast(narrow, DType::int32)});
}

}  // namespace cornu
