// The normalizations of `keras.ops.nn`.

#include "cornu/framework/ops/normalization.h"

#include "cornu/framework/ops.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

/// Keras's `config.epsilon()`, which files do not store.
constexpr double kDefaultEpsilon = 1e-7;

Tree run_moments(OpArguments& in) {
  in.ignore({"synchronized"});
  const Moments both = moments(in.tensor(), in.axes("axes"), in.setting("keepdims", false));
  return {both.mean, both.variance};
}

Tree run_batch_normalization(OpArguments& in) {
  // Keras also takes vectors with further axes of size 1.
  const auto vector = [&](std::string_view name) {
    const Tensor given = in.optional_tensor(name);
    return given.defined() && given.rank() != 1 ? ravel(given) : given;
  };
  return batch_normalization(in.tensor(), ravel(in.tensor("mean")), ravel(in.tensor("variance")),
                             in.setting("axis", -1), vector("offset"), vector("scale"),
                             in.setting("epsilon", 1e-3));
}

Tree run_layer_normalization(OpArguments& in) {
  const Tensor x = in.tensor();
  const Tensor gamma = in.optional_tensor("gamma");
  const Tensor beta = in.optional_tensor("beta");
  const Ints axes = in.setting<Ints>("axis", -1);
  const double epsilon = in.setting("epsilon", kDefaultEpsilon);
  if (!in.setting("rms_scaling", false)) return layer_normalization(x, gamma, beta, axes, epsilon);
  // This deprecated form divides by the standard deviation, but neither centers nor shifts.
  const Tensor wide = cast(x, promote(x.dtype(), DType::float32));
  const Tensor variance = var(wide, axes, true);
  const Tensor y = wide * rsqrt(variance + epsilon);
  if (!gamma.defined()) return cast(y, x.dtype());
  Shape along(Ints::repeat(1, x.rank()));
  for (const std::int64_t axis : axes) along = along.with(axis, x.dim(axis));
  return cast(y * (gamma.rank() == x.rank() ? gamma : reshape(gamma, along)), x.dtype());
}

/// Keras takes a scalar for a vector of one element.
Tensor with_an_axis(const Tensor& x) { return x.rank() == 0 ? expand_dims(x, 0) : x; }

}  // namespace

void add_nn_normalizations(OpTable& table) {
  table.add({
      {kNn, "BatchNorm", "batch_normalization(x, mean, variance, axis, offset, scale, epsilon)",
       run_batch_normalization},
      {kNn, "LayerNorm", "layer_normalization(x, gamma, beta, axis, epsilon)",
       run_layer_normalization},
      {kNn, "Moments", "moments(x, axes, keepdims, synchronized)", run_moments},
      {kNn, "Normalize", "normalize(x, axis, order, epsilon)",
       [](OpArguments& in) {
         return normalize(with_an_axis(in.tensor()), in.setting<Ints>("axis", -1),
                          in.setting("order", 2), in.setting("epsilon", kDefaultEpsilon));
       }},
      {kNn, "RMSNorm", "rms_normalization(x, scale, axis, epsilon)",
       [](OpArguments& in) {
         return rms_normalization(with_an_axis(in.tensor()), in.optional_tensor("scale"),
                                  in.axes("axis", -1), in.setting("epsilon", kDefaultEpsilon));
       }},
  });
}

}  // namespace cornu::detail
