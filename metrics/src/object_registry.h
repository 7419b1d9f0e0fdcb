#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "cornu/framework/internal/registry.h"
#include "cornu/metrics/loss.h"
#include "inputs.h"

namespace cornu::detail {

/// What a name or a serialized Keras object asks for.
struct Request {
  /// Reads a name, a serialized function, a wrapper around one, or a serialized object.
  explicit Request(const Config& config);

  std::string name;  ///< Of the class or function.
  Config options = Config::dict();
};

/// Which form of "accuracy" or "crossentropy" suits the shapes: "binary", "categorical" or
/// "sparse_categorical".
std::string form_for(const Shape& y_true, const Shape& y_pred);

/// A function as Keras 3 serializes it.
Config keras_function(std::string_view name);

/// Whether `name` is `word` or `abbreviation`, in any case.
bool spells(std::string name, std::string_view word, std::string_view abbreviation);

/// The losses or the metrics by name: each class under its own name and those of its functions.
template <typename Base>
class Directory {
 public:
  using Common = typename Base::CommonOptions;

  struct Entry {
    std::function<Ref<Base>(ConfigReader&, const Common&)> make = {};
    const std::type_info* type = nullptr;  ///< Null for a function.
    std::string saved_name = {};           ///< What Keras 3 knows it by.
    bool is_built_in = false;
    Config (*options)(const Base&) = nullptr;  ///< For a user's class.
  };

  Directory(std::string_view kind, std::string_view module)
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

  /// Also finds "package>name" under "name".
  std::optional<Entry> find(std::string_view name) const {
    if (std::optional<Entry> entry = entries_.find(name)) return entry;
    std::optional<Entry> bare = entries_.find(name.substr(name.rfind('>') + 1));
    return bare && !bare->is_built_in ? bare : std::nullopt;
  }

  /// Makes `name` with `common` and the rest of `reader`, all of which it must know.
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
        error.add_note(concat("If it is your own, write it in C++ and call register_", kind_, '.'));
      }
      throw;
    }
  }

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

/// The loss that `request` asks for.
Ref<Loss> make_loss(const Request& request);

/// What Keras 3 calls the loss `name`, if there is one.
std::optional<std::string> saved_loss_name(std::string_view name);

/// Takes "dtype" from `reader`: a name or a Keras policy.
std::optional<DType> take_dtype(ConfigReader& reader);

}  // namespace cornu::detail
