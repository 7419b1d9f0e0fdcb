#include <set>

#include "weights/layouts.h"

namespace cornu::detail::saving {
namespace {

std::string variable_path(const std::string& prefix, std::size_t index) {
  return concat(prefix, "vars/", index);
}

// Keras 2 also saves metrics, and both save the optimizers of inner models that were compiled.
bool is_training_state(const std::string& path) {
  const std::string rooted = "/" + path;
  for (const char* part : {"/optimizer/", "/metrics/", "_metrics/"}) {
    if (rooted.find(part) != std::string::npos) return true;
  }
  return false;
}

// Keras saves a shared object only where it first meets it, and need not meet it where we do. So
// each object is bound to the first of its paths under which the file has something.
class PathMatcher {
 public:
  PathMatcher(const SavedWeights& saved, Pairing& pairing)
      : arrays_(saved.by_path), pairing_(pairing) {}

  void bind(const Trackable& object, const std::string& prefix) {
    bound_.insert(&object);
    const std::vector<Variable> variables = own_variables(object);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const auto found = arrays_.find(variable_path(prefix, i));
      if (found == arrays_.end()) {
        report_absent(variables[i], variable_path(prefix, i));
      } else {
        used_.insert(found->first);
        pairing_.add(variables[i], found->second);
      }
    }
    for (const TrackedChild& child : object.tracked_children()) {
      // Python's private attributes, such as Keras 2's `_query_dense`, have an underscore.
      for (const std::string& name : {child.name, "_" + child.name, child.alias}) {
        const std::string inner = concat(prefix, name, '/');
        if (!name.empty() && !bound_.contains(child.object) && holds_anything(inner)) {
          bind(*child.object, inner);
        }
      }
    }
  }

  void report_unbound(const Trackable& object, const std::string& prefix) {
    if (!reported_.insert(&object).second) return;
    if (!bound_.contains(&object)) {
      const std::vector<Variable> variables = own_variables(object);
      for (std::size_t i = 0; i < variables.size(); ++i) {
        report_absent(variables[i], variable_path(prefix, i));
      }
    }
    for (const TrackedChild& child : object.tracked_children()) {
      report_unbound(*child.object, concat(prefix, child.name, '/'));
    }
  }

  void report_leftovers() {
    for (const auto& [path, array] : arrays_) {
      if (used_.contains(path) || is_training_state(path)) continue;
      pairing_.add_problem(concat("the model has no weight for \"", path, "\", ", array.spec));
    }
  }

 private:
  bool holds_anything(const std::string& prefix) const {
    const auto next = arrays_.lower_bound(prefix);
    return next != arrays_.end() && next->first.starts_with(prefix);
  }

  void report_absent(const Variable& variable, const std::string& path) {
    pairing_.add_problem(concat("the weight \"", variable.name(), "\" is ", variable.spec(),
                                ", but the file has no \"", path, '"'));
  }

  const std::map<std::string, SavedArray>& arrays_;
  Pairing& pairing_;
  std::set<const Trackable*> bound_;
  std::set<const Trackable*> reported_;
  std::set<std::string> used_;
};

void write_object(io::Hdf5Writer& file, const Trackable& object, const std::string& prefix,
                  std::set<const Trackable*>& written) {
  if (!written.insert(&object).second) return;
  file.add_group(prefix + "vars");
  const std::vector<Variable> variables = own_variables(object);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    write_variable(file, variable_path(prefix, i), variables[i]);
  }
  for (const TrackedChild& child : object.tracked_children()) {
    write_object(file, *child.object, concat(prefix, child.name, '/'), written);
  }
}

}  // namespace

void match_by_path(const SavedWeights& saved, const Trackable& network, Pairing& pairing) {
  PathMatcher matcher(saved, pairing);
  matcher.bind(network, "");
  matcher.report_unbound(network, "");
  matcher.report_leftovers();
}

void write_by_path(io::Hdf5Writer& file, const ModelVariables& model) {
  std::set<const Trackable*> written;
  write_object(file, *model.network, "", written);
  if (model.optimizer != nullptr) write_object(file, *model.optimizer, "optimizer/", written);
}

}  // namespace cornu::detail::saving
