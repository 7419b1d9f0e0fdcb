// Workarounds that make all releases of Keras 3 read one config alike.

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// `x[..., 0]` as `x[:, :, 0]`.
void spell_out_ellipsis(Config& node) {
  std::vector<Config>& arguments = entry(node, "args").items();
  if (arguments.size() != 2) return;
  if (!arguments[1].is_list()) arguments[1] = Config::list({arguments[1]});
  std::vector<Config>& indices = arguments[1].items();
  const auto ellipsis = std::ranges::find(indices, "__ellipsis__", class_of);
  if (ellipsis == indices.end()) return;
  const auto rank = std::ssize(arguments[0]["config"]["shape"].items());
  const auto named = std::ssize(indices) - 1 - std::ranges::count_if(indices, &Config::is_null);
  const Config whole =
      object_config("__slice__", Config::dict({{"start", {}}, {"stop", {}}, {"step", {}}}));
  indices.insert(indices.erase(ellipsis), rank - named, whole);
}

// Keras 3.16 builds a sequential model from a legacy file only if a layer names no module. The
// others keep theirs, since the legacy reader drops a list of axes.
void mark_as_legacy(Config& sequential) {
  std::vector<Config>& layers = entry(entry(sequential, "config"), "layers").items();
  if (!layers.empty() && class_of(layers[0]) == "InputLayer") layers[0].erase("module");
}

constexpr std::string_view kOtherMaskTakers =
    "BatchNormalization GlobalAveragePooling1D Sequential Softmax TimeDistributed";

}  // namespace

// Keras 3.15 records a call's mask, with the ops that compute it, if the call has no keywords; for
// a functional model, if it is given no mask. A null mask prevents both, and masks still propagate
// with their tensors.
void keep_mask_ops_out(Config& architecture) {
  const bool has_masks = makes_masks(architecture);
  for_each_call(architecture, [&](Config& layer, Config& node, Config& /*rules*/) {
    if (node.is_null() || !node["kwargs"].get("mask").is_null()) return;
    const std::string name = class_of(layer);
    if (is_among(name, kRecurrentLayers) || is_among(name, kOtherMaskTakers)) {
      entry(node, "kwargs").set("mask", {});
    } else if (name == "Functional" && has_masks) {
      entry(node, "kwargs").set("mask", Config::list({Config()}));
    }
  });
}

void adapt_to_legacy_keras3(Config& architecture) {
  for_each_object(architecture, [](Config& object) {
    if (class_of(object) == "Sequential") mark_as_legacy(object);
    if (is_operation(object) && class_of(object) == "GetItem") {
      for_each_child(entry(object, "inbound_nodes"), &spell_out_ellipsis);
    }
  });
}

}  // namespace cornu::detail::saving
