#include "cornu/layers/bounding_boxes.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "preprocessing/images.h"

namespace cornu {

CORNU_FIELDS(MaxNumBoundingBoxesOptions, max_number, fill_value)

namespace {

/// Bounds the padding that a config can ask for.
constexpr int kMaxBoxes = 1 << 20;

/// `dictionary` with `value` under its `key`.
Tree with_entry(const Tree& dictionary, std::string_view key, const Tree& value) {
  std::vector<std::pair<std::string, Tree>> entries;
  for (const std::string& name : dictionary.keys()) {
    entries.emplace_back(name, name == key ? value : dictionary[name]);
  }
  return Tree::dict(entries);
}

}  // namespace

MaxNumBoundingBoxes::MaxNumBoundingBoxes(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}) {
  detail::require_between("max_number", options.max_number, 1, kMaxBoxes);
}

Tree MaxNumBoundingBoxes::call(const Tree& inputs) {
  if (!inputs.contains("bounding_boxes")) return inputs;
  Tree found = inputs["bounding_boxes"];
  for (const auto& [key, axis] : {std::pair("boxes", -2), std::pair("labels", -1)}) {
    const Tensor kept = slice_axis(found[key], axis, {0, options().max_number});
    const Shape missing = kept.shape().with(axis, options().max_number - kept.dim(axis));
    const Tensor padding = full(missing, options().fill_value, kept.dtype());
    found = with_entry(found, key, concatenate({kept, padding}, axis));
  }
  return with_entry(inputs, "bounding_boxes", found);
}

void detail::add_bounding_box_layers(BuiltinLayers& layers) {
  layers.add<MaxNumBoundingBoxes>("MaxNumBoundingBoxes",
                                  [](ConfigReader& config, const LayerOptions& common) {
                                    config.ignore({"data_format"});
                                    return read_image_layer<MaxNumBoundingBoxes>(config, common);
                                  });
}

}  // namespace cornu
