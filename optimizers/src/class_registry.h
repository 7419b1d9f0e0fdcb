#pragma once

#include <string>
#include <string_view>
#include <typeinfo>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/optimizers/optimizer.h"

namespace cornu::detail {

/// The optimizers or the schedules that files can name: from a name to a factory for loading, and
/// from a C++ type to a name for saving.
template <typename Factory>
class ClassRegistry {
 public:
  explicit ClassRegistry(std::string_view kind) : kind_(kind), factories_(kind), names_(kind) {}

  /// Registers a class. `module` is its Python module if it is one of Keras's, and empty for a
  /// user's.
  void add(std::string_view name, const std::type_info& type, Factory factory,
           std::string_view module = {}) {
    factories_.add(name, factory);
    add_saved_as(name, type, module);
  }

  /// Saves `type` under `name`, although loading that name makes another class.
  void add_saved_as(std::string_view name, const std::type_info& type, std::string_view module) {
    names_.add(type.name(), {std::string(name), std::string(module)});
  }

  const Registry<Factory>& factories() const { return factories_; }

  /// The object that `{class_name, config}` describes.
  auto deserialize(const Config& object) const {
    const std::string& name = object["class_name"].string();
    const Factory factory = factories_.at(name);
    try {
      ConfigReader reader(object.get("config").is_null() ? Config::dict() : object["config"]);
      auto result = factory(reader);
      reader.ignore({"name"});
      reader.finish();
      return result;
    } catch (Error& error) {
      error.add_context(concat(kind_, ' ', name));
      throw;
    }
  }

  /// `object` as Keras 3 serializes it.
  template <typename T>
  Config serialize(const T& object) const {
    const std::optional<Name> name = names_.find(typeid(object).name());
    if (!name) {
      throw UnsupportedError("the ", kind_, ' ', class_name_of(typeid(object)),
                             " cannot be named in a file. Call register_", kind_,
                             " first, or use save_weights or a checkpoint.");
    }
    Config config = keras_object(name->module, name->name, object.get_config());
    if (name->module.empty()) config.set("module", nullptr).set("registered_name", name->name);
    return config;
  }

 private:
  struct Name {
    std::string name;
    std::string module;
  };

  std::string_view kind_;
  Registry<Factory> factories_;
  Registry<Name> names_;
};

/// Registers Keras's schedules.
void add_keras_schedules(ClassRegistry<ScheduleFactory>& registry);

}  // namespace cornu::detail
