#include "serialization/layer_registry.h"

#include "applications/applications.h"
#include "core/layer_state.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/registry.h"
#include "serialization/builtin_layers.h"

namespace cornu {
namespace detail {
namespace {

class LayerRegistry {
 public:
  static LayerRegistry& instance() {
    static LayerRegistry registry;
    return registry;
  }

  void add(LayerClass entry) {
    by_type_.add(entry.type->name(), entry);
    by_name_.add(entry.name, entry);
  }

  std::optional<LayerClass> find(const std::type_info& type) const {
    // Classes in the unnamed namespaces of two files can have one name.
    std::optional<LayerClass> entry = by_type_.find(type.name());
    return entry && *entry->type == type ? entry : std::nullopt;
  }

  const Registry<LayerClass>& by_name() const { return by_name_; }

 private:
  LayerRegistry() {
    for (LayerClass& entry : builtin_layers()) add(std::move(entry));
  }

  Registry<LayerClass> by_name_{"layer"};
  Registry<LayerClass> by_type_{"layer"};
};

[[noreturn]] void refuse_unknown_class(const Config& serialized, const std::string& full_name) {
  const std::string& name = serialized["class_name"].string();
  std::vector<std::string> known = registered_layers();
  std::erase(known, name);  // Keras's class of this name was not meant.
  if (name == "TFOpLambda" || name == "SlicingOpLambda" || name == "TensorFlowOpLayer") {
    const Config& options = serialized.get("config");
    const Config& function =
        options.contains("function") ? options["function"] : options.get("node_def").get("op");
    throw UnsupportedError("the TensorFlow op ", function, " is not supported");
  }
  throw UnsupportedError(
      "this class is unknown.", suggestion(name, known),
      " Write it in C++ and call register_layer<YourClass>(\"", full_name,
      "\") first, or record it with `python -m cornu export IN OUT --import MODULE`.");
}

}  // namespace

std::optional<LayerClass> find_layer_class(const std::type_info& type) {
  return LayerRegistry::instance().find(type);
}

LayerClass layer_class_for(const Config& serialized) {
  const std::string& name = serialized["class_name"].string();
  const Config& registered = serialized.get("registered_name");
  const Registry<LayerClass>& registry = LayerRegistry::instance().by_name();
  const std::string& full_name = registered.is_string() ? registered.string() : name;
  const std::optional<LayerClass> exact = registry.find(full_name);
  if (exact && !is_application_class(*exact)) return *exact;

  const Config& module = serialized.get("module");
  const bool is_users = full_name != name || name != without_package(name) ||
                        (module.is_string() && module.string().find("keras") == std::string::npos);
  for (const std::string& known : registry.names()) {
    if (without_package(known) != without_package(name)) continue;
    LayerClass entry = registry.at(known);
    if (entry.module.empty() || (!is_users && !is_application_class(entry))) return entry;
  }
  // These come last, so that a user's registration in any package wins.
  if (exact && is_application_layer(serialized)) return *exact;
  if (name == "GroupedQueryAttention" && !is_users) return registry.at("GroupQueryAttention");
  refuse_unknown_class(serialized, full_name);
}

void register_layer_class(LayerClass entry) { LayerRegistry::instance().add(std::move(entry)); }

std::string layer_class_name(const std::type_info& type) {
  const std::optional<LayerClass> entry = find_layer_class(type);
  return entry ? entry->name : class_name_of(type);
}

}  // namespace detail

std::vector<std::string> registered_layers() {
  return detail::LayerRegistry::instance().by_name().names();
}

}  // namespace cornu
