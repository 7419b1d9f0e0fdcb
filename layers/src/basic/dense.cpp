#include "cornu/layers/dense.h"

#include "core/checks.h"
#include "core/families.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"

namespace cornu {

CORNU_FIELDS(DenseOptions, units, activation, use_bias, kernel_initializer, bias_initializer,
             kernel_regularizer, bias_regularizer, kernel_constraint, bias_constraint)

Dense::Dense(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_positive("units", options.units);
  set_input_spec({.min_ndim = 2});
}

void Dense::build(const Shape& input) {
  const Options& o = options();
  const std::int64_t features = detail::known_size(input, -1);
  kernel_ = add_weight("kernel", {features, o.units},
                       {.initializer = o.kernel_initializer,
                        .regularizer = o.kernel_regularizer,
                        .constraint = o.kernel_constraint});
  if (o.use_bias) {
    bias_ = add_weight("bias", {o.units},
                       {.initializer = o.bias_initializer,
                        .regularizer = o.bias_regularizer,
                        .constraint = o.bias_constraint});
  }
  set_input_spec({.min_ndim = 2, .axes = {{-1, features}}});
}

Tensor Dense::call(const Tensor& input) {
  const Tensor product = matmul(cast(input, compute_dtype()), kernel_);
  return options().activation(bias_.defined() ? product + bias_ : product);
}

void detail::add_dense_layers(KerasLayers& layers) { layers.add<Dense>("Dense"); }

}  // namespace cornu
