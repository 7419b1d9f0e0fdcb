#include "cornu/layers/basic.h"

#include "core/checks.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/regularizers.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(FlattenOptions, data_format)
CORNU_FIELDS(RescalingOptions, scale, offset)
CORNU_FIELDS(MaskingOptions, mask_value)
CORNU_FIELDS(ActivityRegularizationOptions, l1, l2)

namespace {

using LambdaFunction = decltype(LambdaOptions::function);

detail::Registry<LambdaFunction>& lambda_functions() {
  static detail::Registry<LambdaFunction> functions("Lambda");
  return functions;
}

Ref<Layer> read_lambda(ConfigReader& config, const LayerOptions& common) {
  Config python = config.unread();
  const Config& function = python.get("function");
  const Config& name = function.is_dict() ? function.get("config") : function;
  const Config& arguments = python.get("arguments");
  std::optional<LambdaFunction> replacement = lambda_functions().find(common.name);
  // Else by the Python function's name, unless the layer gives that function arguments of its own.
  if (!replacement && name.is_string() && (!arguments.is_dict() || arguments.entries().empty())) {
    replacement = lambda_functions().find(name.string());
  }
  if (!replacement) {
    throw UnsupportedError(
        "it holds Python code, which cornu never runs. Write the same in C++ ",
        "and call register_lambda(\"", common.name,
        "\", function) first, or record it with `python -m cornu export IN OUT`.");
  }
  for (const auto& entry : python.entries()) {
    if (entry.first != "mask") config.ignore({entry.first});
  }
  return make<Lambda>(LambdaOptions{*replacement}, common, detail::PythonCode{std::move(python)});
}

LayerOptions with_penalty(LayerOptions common, const ActivityRegularizationOptions& options) {
  common.activity_regularizer = regularizers::L1L2{options.l1, options.l2};
  return common;
}

}  // namespace

Identity::Identity(const LayerOptions& common) : Layer(common, {.supports_masking = true}) {}

Tree Identity::call(const Tree& inputs) { return inputs; }

Flatten::Flatten(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  detail::is_channels_first(options.data_format);
  set_input_spec({.min_ndim = 1});
}

Tensor Flatten::call(const Tensor& input) {
  const Tensor x =
      input.rank() > 1 ? detail::to_channels_last(input, options().data_format) : input;
  return detail::with_mask(reshape(x, {x.dim(0), x.shape().without(0).size()}), {});
}

Rescaling::Rescaling(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

Tensor Rescaling::call(const Tensor& input) {
  const DType dtype = compute_dtype();
  return cast(input, dtype) * options().scale.as(dtype) + options().offset.as(dtype);
}

Masking::Masking(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  set_input_spec({.min_ndim = 1});
}

Tensor Masking::call(const Tensor& input) {
  const Tensor mask = any(not_equal(input, options().mask_value), -1);
  return detail::with_mask(where(expand_dims(mask, -1), input, 0), mask);
}

ActivityRegularization::ActivityRegularization(const Options& options, const LayerOptions& common)
    : LayerWith(options, with_penalty(common, options), {.supports_masking = true}) {
  detail::require_non_negative("l1", options.l1);
  detail::require_non_negative("l2", options.l2);
  if (common.activity_regularizer)
    throw ValueError("give it `l1` and `l2`, and no `activity_regularizer`");
}

Config ActivityRegularization::get_config() const {
  Config config = Layer::get_config();
  config.erase("activity_regularizer");
  return config;
}

Tensor ActivityRegularization::call(const Tensor& input) { return input; }

Lambda::Lambda(const Options& options, const LayerOptions& common, detail::PythonCode python)
    : Layer(common), options_(options), python_(std::move(python.config)) {
  if (!options.function) throw ValueError("expected a `function`");
}

Config Lambda::get_config() const {
  if (python_.is_dict()) return Layer::get_config().update(python_);
  throw UnsupportedError("a file cannot hold a C++ function. Make it the call() of a registered ",
                         "layer, or save the weights alone with save_weights().");
}

Tree Lambda::call(const Tree& inputs) { return options_.function(inputs); }

void register_lambda(std::string_view name, std::function<Tree(const Tree& inputs)> function) {
  lambda_functions().add(name, std::move(function));
}

void detail::add_basic_layers(BuiltinLayers& layers) {
  layers.add<Identity>("Identity");
  layers.add<Flatten>("Flatten");
  layers.add<Rescaling>("Rescaling");
  layers.add<Masking>("Masking");
  layers.add<ActivityRegularization>("ActivityRegularization");
  layers.add<Lambda>("Lambda", read_lambda);
}

}  // namespace cornu
