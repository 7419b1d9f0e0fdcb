// `Sequential` to and from Keras's config.

#include "call/build.h"
#include "core/trees.h"
#include "cornu/layers/internal/string_inputs.h"
#include "cornu/layers/sequential.h"
#include "network/layer_graph.h"
#include "serialization/build_config.h"
#include "serialization/call_rules_config.h"
#include "serialization/network_config.h"
#include "serialization/problems.h"

namespace cornu {

Config Sequential::get_config() const {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): Keras lists these layers without their graph.
  Config config = Layer::get_config();
  Config listed = Config::list();
  if (inputs().is_tensor()) {
    listed.items().push_back(serialize_layer(*detail::producer_of(inputs())));
    config.set("build_input_shape", to_config(detail::keras_shape(inputs().tensor().spec())));
  }
  detail::Problems problems;
  for (const SequentialItem& item : sequence_) {
    problems.attempt([&] {
      Config& entry = listed.items().emplace_back(serialize_layer(*item.layer_));
      if (item.rules_) detail::write_call_rules(entry, {*item.rules_});
    });
  }
  problems.report();
  return config.set("layers", std::move(listed));
}

/// Reads an item with its call rules, which are private to `SequentialItem`.
struct detail::SequentialReader {
  static SequentialItem item(const Config& entry) {
    SequentialItem item = deserialize_layer(entry);
    item.rules_ = std::make_shared<CallRules>(read_call_rules(entry));
    return item;
  }
};

Ref<Layer> detail::read_sequential(ConfigReader& config, const LayerOptions& common) {
  const Config listed = config.take("layers");
  const auto shape = config.take<Config>("build_input_shape");
  Sequential::Options items;
  Problems problems;
  problems.attempt([&] { config.finish(); });
  for (const Config& entry : listed.items()) {
    problems.attempt([&] { items.push_back(SequentialReader::item(entry)); });
  }
  problems.report();
  const Ref<Sequential> sequential = make<Sequential>(std::move(items), without_freezing(common));
  if (sequential->built() || !shape.is_list()) return sequential;
  const std::vector<Ref<Layer>> layers = sequential->layers();
  if (!layers.empty() && is_one_of(*layers[0], "StringLookup TextVectorization")) {
    Shape strings;
    from_config(shape, strings);
    build_with_sublayers(*sequential, placeholder(string_spec(strings)));
  } else {
    build_from_shapes(*sequential, shape);
  }
  return sequential;
}

}  // namespace cornu
