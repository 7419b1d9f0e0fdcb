// A model's config with its recorded programs, as far as a trace of its layers in training. The
// input is the archive's member for the programs, with the config under the key "model".

#include "cornu/saving/internal/programs.h"

#include <cstdint>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/layers/internal/loading.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu;
  constexpr std::int64_t kMostWeights = 1 << 20;
  set_warning_handler([](std::string_view) {});
  Config programs = Config::from_json({reinterpret_cast<const char*>(data), size});
  Config model = programs.erase("model");
  detail::saving::attach_programs(model, programs);
  const Ref<Layer> layer = detail::deserialize_uninitialized(model, kMostWeights);
  Config saved = serialize_layer(*layer);
  detail::saving::detach_programs(saved);

  const Ref<Network> network = layer.as<Network>();
  if (!network) return 0;
  std::vector<TensorSpec> specs;
  network->inputs().for_each([&](const Tensor& x) { specs.push_back(x.spec()); });
  for (TensorSpec& spec : specs) {
    for (int axis = 0; axis < spec.shape.rank(); ++axis) {
      if (spec.shape[axis] == Shape::unknown) spec.shape = spec.shape.with(axis, 2 + axis);
    }
  }
  detail::infer_specs(specs, [&](detail::Inputs inputs) {
    return layer(std::vector(inputs.begin(), inputs.end()), {.training = true}).flatten();
  });
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
