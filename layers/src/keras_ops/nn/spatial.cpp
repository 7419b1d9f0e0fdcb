// The convolutions and poolings of `keras.ops.nn`.

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

Tree run_pool(OpArguments& in, Tensor (*function)(const Tensor&, const PoolOptions&)) {
  const auto format = in.setting<std::string>("data_format", "channels_last");
  const PoolOptions options{in.setting<Ints>("pool_size"), in.setting<Ints>("strides"),
                            in.setting<std::string>("padding", "valid")};
  return from_channels_last(function(to_channels_last(in.tensor("inputs"), format), options),
                            format);
}

}  // namespace

void add_nn_spatial(OpTable& table) {
  table.add({
      {kNn, "AveragePool", "average_pool(inputs, pool_size, strides, padding, data_format)",
       [](OpArguments& in) { return run_pool(in, average_pool); }},
      {kNn, "MaxPool", "max_pool(inputs, pool_size, strides, padding, data_format)",
       [](OpArguments& in) { return run_pool(in, max_pool); }},
  });
}

}  // namespace cornu::detail
