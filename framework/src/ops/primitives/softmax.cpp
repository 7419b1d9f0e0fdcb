// Every op here works on the rows of the last axis.

#include "cornu/kernels/softmax.h"

#include <limits>

#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/batching.h"
#include "ops/elementwise.h"
#include "ops/families.h"

namespace cornu {
namespace detail {
namespace {

extern const Op kSoftmax;
extern const Op kLogSoftmax;
extern const Op kSoftmaxGradient;       // Of (probabilities, slope).
extern const Op kCrossentropy;          // Of (logits, labels).
extern const Op kCrossentropyGradient;  // Of (logits, labels, slope).

template <const Op& kOp>
Tensors batch_rows(Inputs inputs, const Flags& batched, const Attrs&) {
  return apply_all(kOp, all_batched(inputs, batched));
}

std::vector<Sample> logit_samples() { return {{{{{2, 3, 5}}}}, {{{{19}}}}}; }

Sample::Input sample_labels() { return {{2, 3}, DType::int32, 0, 5}; }

/// The logits less their largest, so that no exponential overflows.
Tensor lowered(const Tensor& logits) { return logits - max(stop_gradient(logits), -1, true); }

// The Jacobian is symmetric, so this serves both modes.
Tensors through_softmax(const Call& call, Inputs slopes) {
  return {detail::apply(kSoftmaxGradient, {call.outputs[0], slopes[0]})};
}

const Op kSoftmax = {
    .name = "softmax",
    .infer = like_first,
    .reverse = [](const Call& call, Inputs cotangents,
                  const Flags&) { return through_softmax(call, cotangents); },
    .forward = through_softmax,
    .batch = batch_rows<kSoftmax>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor powers = exp(lowered(inputs[0]));
      return {powers / sum(powers, -1, true)};
    },
    .samples = logit_samples,
};

const Op kSoftmaxGradient = {
    .name = "softmax_gradient",
    .infer = like_first,
    .batch = batch_rows<kSoftmaxGradient>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      return {inputs[0] * (inputs[1] - sum(inputs[0] * inputs[1], -1, true))};
    },
    .samples = []() -> std::vector<Sample> { return {{{{{3, 5}}, {{3, 5}}}}}; },
};

const Op kLogSoftmax = {
    .name = "log_softmax",
    .infer = like_first,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {cotangents[0] - exp(call.outputs[0]) * sum(cotangents[0], -1, true)};
    },
    .batch = batch_rows<kLogSoftmax>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor shifted = lowered(inputs[0]);
      return {shifted - log(sum(exp(shifted), -1, true))};
    },
    .samples = logit_samples,
};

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

const Op kCrossentropy = {
    .name = "sparse_softmax_crossentropy",
    .infer = infer_crossentropy,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {detail::apply(kCrossentropyGradient, {call.inputs[0], call.inputs[1], cotangents[0]}),
              Tensor()};
    },
    .batch = batch_rows<kCrossentropy>,
    .decompose = decompose_crossentropy,
    .samples = []() -> std::vector<Sample> { return {{{{{2, 3, 5}}, sample_labels()}}}; },
};

const Op kCrossentropyGradient = {
    .name = "sparse_softmax_crossentropy_gradient",
    .infer = like_first,
    .batch = batch_rows<kCrossentropyGradient>,
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors {
      const Tensor targets = one_hot(inputs[1], inputs[0].dim(-1), inputs[0].dtype());
      return {(softmax(inputs[0]) - targets) * expand_dims(inputs[2], -1)};
    },
    .samples = []() -> std::vector<Sample> { return {{{{{2, 3, 5}}, sample_labels(), {{2, 3}}}}}; },
};

struct Rows {
  std::int64_t count;
  std::int64_t classes;
};

/// Binds `kRun(rows, buffers)` for float32. The result may replace input 0 if it is as large.
template <void (*kRun)(Rows, const Buffers&)>
Kernel bind_rows(const Signature& signature) {
  const TensorSpec& x = signature.inputs[0];
  if (x.dtype != DType::float32) return {};
  const Rows rows{x.shape.without(-1).size(), x.shape[-1]};
  Kernel kernel{.run = [rows](const Buffers& buffers) { kRun(rows, buffers); }};
  if (signature.outputs[0] == x) kernel.in_place.push_back({0, 0});
  return kernel;
}

const std::int32_t* checked_labels(Rows rows, const Buffers& buffers) {
  const auto* const labels = buffers.in<std::int32_t>(1);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (labels[row] < 0 || labels[row] >= rows.classes) {
      throw ValueError("expected labels from 0 to ", rows.classes - 1, " for ", rows.classes,
                       " classes, but got ", labels[row],
                       ". Number the classes from 0, with one output for each.");
    }
  }
  return labels;
}

template <void (*kRun)(Rows, const Buffers&)>
Kernel bind_labelled_rows(const Signature& signature) {
  Kernel kernel = bind_rows<kRun>(signature);
  kernel.may_throw = true;
  return kernel;
}

void run_softmax(Rows rows, const Buffers& at) {
  kernels::softmax(at.in<float>(0), rows.count, rows.classes, at.out<float>());
}

void run_log_softmax(Rows rows, const Buffers& at) {
  kernels::log_softmax(at.in<float>(0), rows.count, rows.classes, at.out<float>());
}

void run_softmax_gradient(Rows rows, const Buffers& at) {
  kernels::softmax_gradient(at.in<float>(0), at.in<float>(1), rows.count, rows.classes,
                            at.out<float>());
}

void run_crossentropy(Rows rows, const Buffers& at) {
  kernels::sparse_crossentropy(checked_labels(rows, at), at.in<float>(0), rows.count, rows.classes,
                               at.out<float>());
}

void run_crossentropy_gradient(Rows rows, const Buffers& at) {
  kernels::sparse_crossentropy_gradient(checked_labels(rows, at), at.in<float>(0), at.in<float>(2),
                                        rows.count, rows.classes, at.out<float>());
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

void add_softmax_ops(OpRegistry& registry) {
  registry.add(kSoftmax, bind_rows<run_softmax>);
  registry.add(kLogSoftmax, bind_rows<run_log_softmax>);
  registry.add(kSoftmaxGradient, bind_rows<run_softmax_gradient>);
  registry.add(kCrossentropy, bind_labelled_rows<run_crossentropy>);
  registry.add(kCrossentropyGradient, bind_labelled_rows<run_crossentropy_gradient>);
}

}  // namespace detail

Tensor softmax(const Tensor& x, int axis) {
  const Tensor logits = detail::as_floating(x);
  Tensor probabilities = detail::apply_along(detail::kSoftmax, logits, axis);
  if (x.shape().axis(axis) == x.rank() - 1 && x.dim(axis) != 0) {
    detail::remember_logits(probabilities, logits, detail::Squash::softmax);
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
  const Tensor narrow =
      labels.dtype() == DType::int64 ? clip(labels, Limits::min(), Limits::max()) : labels;
  return detail::apply(detail::kCrossentropy,
                       {detail::as_floating(logits), cast(narrow, DType::int32)});
}

}  // namespace cornu
