#include "serialization/network_config.h"

#include "cornu/layers/internal/string_inputs.h"
#include "cornu/layers/sequential.h"
#include "serialization/builtin_layers.h"

namespace cornu {
namespace detail {
namespace {

Ref<Layer> read_input_layer(ConfigReader& config, const LayerOptions& common) {
  // Neither changes a result: a sparse input is taken as dense, and an optional one as required.
  config.ignore({"sparse", "optional"});
  config.expect("ragged", false);
  const auto shape = config.take<std::optional<Shape>>("batch_shape");
  if (!shape) throw ValueError("expected a `batch_shape`");
  if (!config.take("dtype").is_null()) return make<InputLayer>(string_spec(*shape), common);
  return make<InputLayer>(
      TensorSpec{*shape, common.dtype.value_or(DType::float32).variable_dtype()}, common);
}

}  // namespace

int first_listed_call(const Ref<Layer>& layer) {
  return layer.as<Network>() && !layer.as<Sequential>() ? 1 : 0;
}

void add_network_layers(BuiltinLayers& layers) {
  layers.add_class("InputLayer", typeid(InputLayer), read_input_layer, options_of<Layer>);
  layers.add_class("Sequential", typeid(Sequential), read_sequential, options_of<Layer>, "keras");
  layers.add_class("Functional", typeid(Network), read_network, options_of<Layer>,
                   "keras.src.models.functional");
}

}  // namespace detail

Config InputLayer::get_config() const {
  return Config::dict({{"batch_shape", to_config(detail::keras_shape(spec_))},
                       {"dtype", detail::keras_dtype(spec_)},
                       {"sparse", false},
                       {"name", name()}});
}

}  // namespace cornu
