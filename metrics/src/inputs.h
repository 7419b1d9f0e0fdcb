#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/options.h"
#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Keras's guard against dividing by zero and taking its logarithm.
inline constexpr double kEpsilon = 1e-7;

struct Comparison {
  Tensor y_true;
  Tensor y_pred;
};

/// The arguments of `Loss::call`, with predictions of `dtype`. They keep their mask and logits.
Comparison align(const Tensor& y_true, const Tensor& y_pred, DType dtype);

/// The dtype in which to compare: `y_pred`'s if that is float64, else float32.
DType comparison_dtype(const Tensor& y_pred);

/// The dtype of a figure that may have a fraction, for a metric of `dtype`.
inline DType figure_dtype(DType dtype) { return is_floating(dtype) ? dtype : DType::float32; }

/// Throws unless there is a target for each prediction, since broadcasting would hide a mistake.
void require_same_shape(const Tensor& y_true, const Tensor& y_pred);

/// The number of columns. Throws unless `y_pred` is a matrix, with `expected` columns if given.
std::int64_t columns_of(const Shape& y_pred, std::optional<std::int64_t> expected = {});

/// `y_true` as integers in the shape of `y_pred` less its class `axis`.
Tensor class_ids(const Tensor& y_true, const Tensor& y_pred, int axis = -1);

/// `sample_weight` as `dtype`, with axes of size 1 appended or dropped to broadcast to `shape`.
/// Undefined stays undefined.
Tensor weights_for(const Tensor& sample_weight, const Shape& shape, DType dtype);

/// The same for a mask. A sample without time steps counts if any of its mask's steps does.
Tensor mask_weights_for(const Tensor& mask, const Shape& shape, DType dtype);

/// a * b, where an undefined factor is 1.
Tensor times(const Tensor& a, const Tensor& b);

/// `values` as a vector of `dtype`.
Tensor vector_of(const std::vector<double>& values, DType dtype);

/// `options`, with `name` if they have none.
template <typename Options>
Options named(Options options, std::string_view name) {
  if (options.name.empty()) options.name = name;
  return options;
}

/// The config of `options`, less those of `keys` that have their defaults, since some releases of
/// Keras do not know them.
template <typename Options, typename... Keys>
Config without_default(const Options& options, Keys... keys) {
  Config config = options_config(options);
  for (const std::string_view key : {keys...}) {
    if (config[key] == options_config(Options())[key]) config.erase(key);
  }
  return config;
}

}  // namespace cornu::detail
