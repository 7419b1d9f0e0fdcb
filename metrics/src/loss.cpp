#include "cornu/metrics/loss.h"

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/scope.h"
#include "cornu/metrics/internal/unaligned.h"
#include "inputs.h"
#include "weighting.h"

namespace cornu {
namespace {

Tensor reduce(const Tensor& losses, const Tensor& weights, const Tensor& mask,
              const std::string& reduction) {
  const Tensor factors = detail::times(weights, mask);
  Tensor weighted = detail::times(losses, factors);
  if (reduction == "none" || weighted.rank() == 0) return weighted;
  const bool is_empty = weighted.shape().is_known() && weighted.size() == 0;
  if (reduction == "sum" || is_empty) return detail::scale_to_batch(sum(weighted));
  if (reduction == "mean_with_sample_weight" && factors.defined()) {
    return divide_no_nan(detail::scale_to_batch(sum(weighted)),
                         detail::sum_over_shards(sum(factors)));
  }
  if (!mask.defined()) return mean(weighted);
  return divide_no_nan(mean(weighted), detail::mean_over_shards(mean(mask)));
}

}  // namespace

Loss::Loss(LossOptions options) : options_(std::move(options)) {
  detail::require_one_of("reduction", options_.reduction,
                         {"sum_over_batch_size", "mean", "mean_with_sample_weight", "sum", "none"});
  if (options_.dtype && !is_floating(*options_.dtype)) {
    throw TypeError("a loss needs a floating-point dtype, but was given ", *options_.dtype);
  }
}

Loss::~Loss() = default;

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& sample_weight) const {
  const std::string own_name = name();
  try {
    const VariableScope scope(own_name);
    const DType dtype = options_.dtype.value_or(detail::comparison_dtype(y_pred));
    const bool keeps_shapes = dynamic_cast<const detail::TakesUnalignedShapes*>(this) != nullptr;
    const detail::AlignedInputs aligned = detail::align(y_true, y_pred, dtype, keeps_shapes);
    const Tensor losses = call(aligned.y_true, aligned.y_pred);
    const Shape& shape = losses.shape();
    const Tensor mask =
        detail::times(detail::mask_weights_for(detail::mask_of(y_pred), shape, dtype),
                      detail::mask_weights_for(detail::mask_of(losses), shape, dtype));
    return reduce(cast(losses, dtype), detail::weights_for(sample_weight, shape, dtype), mask,
                  options_.reduction);
  } catch (Error& error) {
    error.add_context(detail::concat("loss \"", own_name, '"'));
    throw;
  }
}

std::string Loss::name() const {
  if (!options_.name.empty()) return options_.name;
  return detail::snake_case(detail::class_name_of(typeid(*this)));
}

Config Loss::get_config() const {
  Config config = Config::dict({{"name", name()}, {"reduction", options_.reduction}});
  if (options_.dtype) config.set("dtype", to_config(*options_.dtype));
  return config;
}

LossFunctionWrapper::LossFunctionWrapper(SampleFunction fn, LossOptions options, Config arguments)
    : Loss(std::move(options)), fn_(std::move(fn)), arguments_(std::move(arguments)) {
  if (!fn_) throw ValueError("a loss needs a function, but was given an empty one");
}

Config LossFunctionWrapper::get_config() const { return Loss::get_config().update(arguments_); }

Tensor LossFunctionWrapper::call(const Tensor& y_true, const Tensor& y_pred) const {
  return fn_(y_true, y_pred);
}

}  // namespace cornu
