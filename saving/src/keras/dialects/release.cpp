#include "keras/dialects/release.h"

#include <charconv>

#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// The leading numbers of "2.2.4-tf" or "3.17.0.dev2026".
Version parse_version(std::string_view text) {
  Version version = {};
  const char* next = text.data();
  const char* const end = next + text.size();
  for (int& number : version) {
    next = std::from_chars(next, end, number).ptr;
    if (next == end || *next != '.') break;
    ++next;
  }
  return version;
}

Writer known_writer(Lineage lineage, Version version) {
  return {{lineage, version}, {lineage, version}};
}

// TensorFlow 1.13 to 2.1 all said "2.2.4-tf". Initializers had a dtype until 2.0, and the input
// layers of 1.15 and 2.1 say whether they are ragged. A sequential model lists no input layer.
Writer identify_tf_keras(const Version& stated, const Config& architecture) {
  constexpr Lineage kTf = Lineage::tf_keras;
  if (stated < Version{2, 2, 4}) return known_writer(kTf, {1, 12});
  if (stated > Version{2, 2, 4}) return known_writer(kTf, {2, 2});
  const auto has_initializer = [&](bool with_dtype) {
    return any_within(architecture, [&](const Config& value) {
      const Config& initializer = value.get("kernel_initializer").get("config");
      return initializer.is_dict() && initializer.contains("dtype") == with_dtype;
    });
  };
  const bool is_tensorflow1 = has_initializer(true) || !has_initializer(false);
  if (any_within(architecture, [](const Config& value) { return value.contains("ragged"); })) {
    return known_writer(kTf, is_tensorflow1 ? Version{1, 15} : Version{2, 1});
  }
  if (any_within(architecture,
                 [](const Config& value) { return class_of(value) == "InputLayer"; })) {
    return known_writer(kTf, is_tensorflow1 ? Version{1, 14} : Version{2, 0});
  }
  if (is_tensorflow1) return {{kTf, {1, 14}}, {kTf, {1, 15}}};
  return {{kTf, {2, 1}}, {kTf, {2, 0}}};
}

bool is_from_keras3(const Config& value) {
  return value.contains("batch_shape") || class_of(value).ends_with("DTypePolicy");
}

// The keyword arguments of the first call of a layer that has a default for `training`.
const Config& keywords_if_takes_training(const Config& layer) {
  static const Config kNone;
  const Config& nodes = layer.get("inbound_nodes");
  const bool is_called = nodes.is_list() && !nodes.items().empty();
  const std::string name = class_of(layer);
  const bool takes_flag =
      is_among(name, "Dropout SimpleRNN LSTM GRU") || name.starts_with("Random");
  return is_called && takes_flag ? nodes[0].get("kwargs") : kNone;
}

// Whether `value` shows that a release before 3.16 wrote it. Those saved the defaults of each call
// and the shape of a built sequential model. The older ones, and cornu 0.1.0, also leave out
// whether an input is optional.
bool is_from_before_3_16(const Config& value) {
  if (value.contains("batch_shape") && !value.contains("optional")) return true;
  const Config* mask = value.get("kwargs").find("mask");
  const Config its_default = class_of(value).starts_with("Random");
  return value.contains("build_input_shape") || (mask != nullptr && mask->is_null()) ||
         keywords_if_takes_training(value).get("training") == its_default;
}

bool is_from_3_16(const Config& value) {
  const bool is_built = class_of(value) == "Sequential" && value.contains("build_config");
  return is_built || keywords_if_takes_training(value) == Config::dict();
}

// Infers the writer of a config that states no version, as those from Keras 3's `to_json` do.
Writer infer_writer(const Config& architecture) {
  constexpr Release kBefore = {Lineage::keras, {3, 15, 1}};
  if (!any_within(architecture, &is_from_keras3)) {
    // Of the earlier releases, only Keras 1 left its version out.
    const bool is_keras1 = architecture.get("config").is_list();
    return known_writer(Lineage::keras, is_keras1 ? Version{1} : kNewestKeras2.version);
  }
  if (any_within(architecture, &is_from_before_3_16)) return {kBefore, kBefore};
  if (any_within(architecture, &is_from_3_16)) return {kNewestKeras3, kNewestKeras3};
  return {kBefore, kNewestKeras3};
}

}  // namespace

std::string to_string(const Version& version) {
  return concat(version[0], '.', version[1], '.', version[2]);
}

std::string to_string(const Release& release) {
  return (release.lineage == Lineage::keras ? "Keras " : "tf.keras of TensorFlow ") +
         to_string(release.version);
}

Writer identify_writer(std::string_view keras_version, const Config& architecture) {
  const Version stated = parse_version(keras_version);
  if (stated[0] <= 0) return infer_writer(architecture);
  if (keras_version.ends_with("-tf")) return identify_tf_keras(stated, architecture);
  return known_writer(Lineage::keras, stated);
}

}  // namespace cornu::detail::saving
