#include "cornu/framework/ops/crossentropy.h"

#include "cornu/framework/internal/logits.h"
#include "cornu/framework/internal/warn_once.h"
#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

using detail::ActivationKind;
using detail::logits_for;

Tensor classes_last(const Tensor& x, int axis) {
  return x.shape().axis(axis) == x.rank() - 1 ? x : moveaxis(x, axis, -1);
}

Tensor clipped(const Tensor& probabilities, const CrossentropyOptions& options) {
  return clip(probabilities, options.epsilon, 1 - options.epsilon);
}

void require_one_shape(const Tensor& target, const Tensor& output) {
  if (target.shape() == output.shape()) return;
  throw ShapeError("`target` and `output` must have the same shape, but theirs are ",
                   target.shape(), " and ", output.shape(), ".");
}

void require_classes(const Tensor& output) {
  if (output.rank() > 0) return;
  throw ShapeError("`output` must be at least rank 1, with an axis of classes, but is a scalar.");
}

Tensor binary_terms(const Tensor& target, const Tensor& output,
                    const CrossentropyOptions& options) {
  require_one_shape(target, output);
  const Tensor y = cast(target, output.dtype());
  const Tensor logits = logits_for(output, ActivationKind::sigmoid, options.from_logits);
  if (!logits.defined()) {
    const Tensor p = clipped(output, options);
    return (y - 1) * log(1 - p) - y * log(p);
  }
  // softplus(x) - x y, arranged so that a confident right answer does not cancel to noise.
  const Tensor positive = logits >= 0;
  return softplus(where(positive, -logits, logits)) + logits * (cast(positive, logits.dtype()) - y);
}

Tensor categorical_terms(const Tensor& target, const Tensor& output,
                         const CrossentropyOptions& options) {
  require_one_shape(target, output);
  require_classes(output);
  const Tensor y = classes_last(target, options.axis);
  const Tensor scores = classes_last(output, options.axis);
  const Tensor logits = logits_for(scores, ActivationKind::softmax, options.from_logits);
  if (logits.defined()) return softmax_crossentropy(y, logits);
  return -sum(y * log(clipped(scores / sum(scores, -1, true), options)), -1);
}

Tensor sparse_terms(const Tensor& target, const Tensor& output,
                    const CrossentropyOptions& options) {
  require_classes(output);
  const Shape samples = output.shape().without(options.axis);
  if (target.shape() != samples && target.shape() != output.shape().with(options.axis, 1)) {
    throw ShapeError("`target` and `output` must have the same shape apart from the axis of the ",
                     "classes, but theirs are ", target.shape(), " and ", output.shape(), ".");
  }
  const Tensor labels = is_floating(target.dtype()) ? cast(target, DType::int32) : target;
  const Tensor scores = classes_last(output, options.axis);
  const Tensor logits = logits_for(scores, ActivationKind::softmax, options.from_logits);
  return sparse_softmax_crossentropy(reshape(labels, samples),
                                     logits.defined() ? logits : log(clipped(scores, options)));
}

Tensor crossentropy(std::string_view name,
                    Tensor (*terms)(const Tensor&, const Tensor&, const CrossentropyOptions&),
                    const Tensor& target, const Tensor& output,
                    const CrossentropyOptions& options) {
  if (!(options.epsilon >= 0 && options.epsilon <= 0.5)) {
    throw ValueError(name, ": epsilon must be from 0 to 0.5, but is ", options.epsilon, ".");
  }
  const Tensor operands[] = {target, detail::as_floating(output)};
  return detail::compose_all(
      name, operands, [=](detail::Inputs in) { return terms(in[0], in[1], options); },
      options.from_logits, options.axis, Config(options.epsilon));
}

}  // namespace

Tensor detail::logits_for(const Tensor& output, ActivationKind activation, bool from_logits) {
  Tensor behind = logits_of(output, activation);
  if (!behind.defined()) return from_logits ? output : Tensor();
  if (from_logits) {
    warn_once(
        "from_logits is set, but the predictions come from a softmax or sigmoid. Using "
        "the logits behind it; drop from_logits or the activation.");
  }
  return behind;
}

Tensor binary_crossentropy(const Tensor& target, const Tensor& output,
                           const CrossentropyOptions& options) {
  return crossentropy("binary_crossentropy", binary_terms, target, output, options);
}

Tensor categorical_crossentropy(const Tensor& target, const Tensor& output,
                                const CrossentropyOptions& options) {
  return crossentropy("categorical_crossentropy", categorical_terms, target, output, options);
}

Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output,
                                       const CrossentropyOptions& options) {
  return crossentropy("sparse_categorical_crossentropy", sparse_terms, target, output, options);
}

}  // namespace cornu
