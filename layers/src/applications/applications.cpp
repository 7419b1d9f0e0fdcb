#include "applications/applications.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/initializers.h"
#include "serialization/builtin_layers.h"

namespace cornu::detail {
namespace {

struct LayerScaleOptions {
  double init_values = 1e-6;
  std::int64_t projection_dim = 0;
};
CORNU_FIELDS(LayerScaleOptions, init_values, projection_dim)

/// Multiplies each channel by a weight.
class LayerScale : public LayerWith<LayerScaleOptions> {
  using LayerWith::LayerWith;

  void build(const Shape& /*input*/) override {
    require_positive("projection_dim", options().projection_dim);
    gamma_ = add_weight("gamma", {options().projection_dim},
                        {.initializer = initializers::Constant{options().init_values}});
  }
  Tensor call(const Tensor& x) override { return x * gamma_; }

  Variable gamma_;
};

struct StochasticDepthOptions {
  double drop_path_rate = 0;
};
CORNU_FIELDS(StochasticDepthOptions, drop_path_rate)

/// In training, drops a residual branch for whole samples.
class StochasticDepth : public LayerWith<StochasticDepthOptions> {
  using LayerWith::LayerWith;

  Tensor call(const Tensor& x) override {
    if (!training()) return x;
    const Shape once_per_sample = Shape(Ints::repeat(1, x.rank())).with(0, x.dim(0));
    return random::dropout(x, options().drop_path_rate, once_per_sample, seeds_);
  }

  SeedGenerator seeds_ = add_seed_generator();
};

struct CustomScaleOptions {
  double scale = 1;
};
CORNU_FIELDS(CustomScaleOptions, scale)

/// Adds a scaled residual branch to the first input.
class CustomScaleLayer : public LayerWith<CustomScaleOptions> {
  using LayerWith::LayerWith;

  Tree call(const Tree& inputs) override {
    if (!inputs.is_list() || inputs.size() != 2) {
      throw TypeError("expected a list of two tensors, found ", describe(inputs));
    }
    return inputs[0].tensor() + inputs[1].tensor() * options().scale;
  }
};

bool is_application_module(std::string_view module) {
  return (module.starts_with("keras.") || module.starts_with("tf_keras.")) &&
         module.find(".applications.") != std::string_view::npos;
}

}  // namespace

bool is_application_class(const LayerClass& entry) { return is_application_module(entry.module); }

bool is_application_layer(const Config& serialized) {
  if (const Config* module = serialized.find("module")) {
    return module->is_string() && is_application_module(module->string());
  }
  // A legacy file names no modules, which leaves the options to tell.
  const std::string& name = serialized["class_name"].string();
  const Config& options = serialized.get("config");
  if (name == "LayerScale") {
    return options.contains("init_values") && options.contains("projection_dim");
  }
  return (name == "StochasticDepth" && options.contains("drop_path_rate")) ||
         (name == "CustomScaleLayer" && options.contains("scale"));
}

void add_application_layers(BuiltinLayers& layers) {
  constexpr std::string_view kConvNeXt = "keras.src.applications.convnext";
  layers.add_from<LayerScale>(kConvNeXt, "LayerScale");
  layers.add_from<StochasticDepth>(kConvNeXt, "StochasticDepth");
  layers.add_from<CustomScaleLayer>("keras.src.applications.inception_resnet_v2",
                                    "CustomScaleLayer");
}

}  // namespace cornu::detail
