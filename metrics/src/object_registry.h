#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/metrics/loss.h"

namespace cornu::detail {

/// Identifies a loss or metric, with the options to make it from.
struct Identifier {
  /// Reads a name, a serialized function, a wrapper around one, or a serialized object.
  explicit Identifier(const Config& config);

  std::string name;  ///< Of the class or function.
  Config options = Config::dict();
};

/// Which form of "accuracy" or "crossentropy" suits the shapes: "binary", "categorical" or
/// "sparse_categorical".
std::string form_for(const Shape& y_true, const Shape& y_pred);

/// A function as Keras 3 serializes it.
Config keras_function(std::string_view name);

/// Whether `name` is `word` or `abbreviation`, in any case.
bool is_name_of(std::string name, std::string_view word, std::string_view abbreviation);

/// The losses or the metrics that `compile` and files can name. Each class is registered under its
/// own name and under those of Keras's equivalent functions.
template <typename Base>
class ObjectRegistry {
 public:
  using Common = typename Base::CommonOptions;
  using Factory = Ref<Base> (*)(ConfigReader&, const Common&);

  struct Entry {
    std::function<Ref<Base>(ConfigReader&, const Common&)> make = {};
    const std::type_info* type = nullptr;  ///< Null for a function.
    std::string saved_name = {};           ///< What Keras 3 knows it by.
    bool is_built_in = false;
    Config (*options)(const Base&) = nullptr;  ///< For a user's class.
  };

  ObjectRegistry(std::string_view kind, std::string_view module)
      : entries_(kind), class_names_(kind), kind_(kind), module_(module) {}

  void add(std::string_view name, const Entry& entry) {
    entries_.add(name, entry);
    if (entry.type != nullptr) class_names_.add(entry.type->name(), std::string(name));
  }

  /// The names of the classes, without those of functions.
  std::vector<std::string> classes() const {
    std::vector<std::string> names = entries_.names();
    std::erase_if(names, [&](const std::string& name) { return !entries_.at(name).type; });
    return names;
  }

  /// The entry for `name`, if any. A user's "package>name" is also found under "name".
  std::optional<Entry> find(std::string_view name) const {
    if (std::optional<Entry> entry = entries_.find(name)) return entry;
    std::optional<Entry> bare = entries_.find(name.substr(name.rfind('>') + 1));
    return bare && !bare->is_built_in ? bare : std::nullopt;
  }

  /// Makes `name` from `common` and the options left in `reader`. Throws if one of those is
  /// unknown.
  Ref<Base> make(std::string_view name, ConfigReader& reader, const Common& common) const {
    const std::optional<Entry> entry = find(name);
    try {
      if (!entry) throw_unknown(kind_, name, entries_.names());
      Ref<Base> made = entry->make(reader, common);
      reader.finish();
      return made;
    } catch (Error& error) {
      if (entry) {
        error.add_context(concat(kind_, " \"", name, '"'));
      } else {
        error.add_note(
            concat("If it is your own, write it in C++ and call register_", kind_,
                   ", or record it with `python -m cornu export IN OUT --import MODULE`."));
      }
      throw;
    }
  }

  /// `object` as Keras 3 serializes it. Throws `UnsupportedError` if its class is not registered.
  Config serialize(const Base& object) const {
    const std::optional<std::string> name = class_names_.find(typeid(object).name());
    if (!name) {
      throw UnsupportedError("cannot save the ", kind_, " \"", object.name(),
                             "\": a file can only name it. Call register_", kind_,
                             " with its class, or with its function and compile with that name.");
    }
    const Entry entry = entries_.at(*name);
    if (entry.is_built_in) return keras_object(module_, *name, object.get_config());
    return Config::dict({{"module", nullptr},
                         {"class_name", name->substr(name->rfind('>') + 1)},
                         {"config", entry.options(object).update(object.get_config())},
                         {"registered_name", *name}});
  }

 private:
  Registry<Entry> entries_;
  Registry<std::string> class_names_;  // By the name of their C++ type.
  std::string kind_;
  std::string module_;
};

/// Makes the loss that `identifier` describes.
Ref<Loss> make_loss(const Identifier& identifier);

/// What Keras 3 calls the loss `name`, if there is one.
std::optional<std::string> saved_loss_name(std::string_view name);

/// Takes "dtype" from `reader`: a name or a Keras policy.
std::optional<DType> take_dtype(ConfigReader& reader);

}  // namespace cornu::detail
