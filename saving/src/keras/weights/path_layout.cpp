#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "keras/formats/names.h"
#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

std::string variable_path(const std::string& prefix, std::size_t index) {
  return concat(prefix, "vars/", index);
}

// "layers/dense" for "layers/dense_2", which is an element of a list.
std::string without_number(const std::string& path) {
  const std::size_t last = path.find_last_not_of("0123456789");
  const bool is_numbered = last + 1 < path.size() && last < path.size() && path[last] == '_';
  return is_numbered ? path.substr(0, last) : path;
}

// Matches variables to the arrays of a `.weights.h5` file. Keras saves a shared object only under
// the first path by which it reaches it, which may not be our first. So each object is bound to the
// first of its paths under which the file has anything.
class PathMatcher {
 public:
  PathMatcher(const SavedWeights& saved, WeightMatches& matches)
      : arrays_(saved.by_path), goes_by_order_(saved.before_keras3), matches_(matches) {}

  void bind(const Trackable& object, const std::string& prefix) {
    bound_.insert(&object);
    const std::vector<Variable> variables = own_variables(object);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const auto found = arrays_.find(variable_path(prefix, i));
      if (found == arrays_.end()) {
        report_absent(variables[i], variable_path(prefix, i));
      } else {
        used_.insert(found->first);
        matches_.add(variables[i], found->second);
      }
    }
    const std::vector<TrackedChild> children = object.tracked_children();
    for (const TrackedChild& child : children) {
      bind_child(*child.object, prefix, child.name);
      // Python's private attributes, such as Keras 2's `_query_dense`, have an underscore.
      bind_child(*child.object, prefix, "_" + child.name);
    }
    for (const TrackedChild& child : children) bind_child(*child.object, prefix, child.alias);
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
      if (path.ends_with(kIdfWeightsName)) continue;  // They belong to a vocabulary.
      matches_.add_problem(concat("the model has no weight for \"", path, "\", ", array.spec));
    }
  }

 private:
  void bind_child(const Trackable& child, const std::string& prefix, const std::string& name) {
    if (name.empty() || bound_.contains(&child)) return;
    const bool is_in_list = name.find('/') != std::string::npos;
    if (goes_by_order_ && is_in_list) {
      // Each release of Keras 2 numbers a list's elements its own way: 2.12 and 2.13 count a layer
      // with weights twice, and later ones skip a layer that they have met before. All count up.
      std::deque<std::string>& groups = unclaimed_groups(without_number(prefix + name));
      if (groups.empty() || !lacks_values(child)) return;
      const std::string group = std::move(groups.front());
      groups.pop_front();
      bind(child, group + '/');
    } else if (holds_anything(prefix + name + '/')) {
      bind(child, prefix + name + '/');
    }
  }

  // Of the groups "<stem>", "<stem>_1" and so on, those with weights that no object has taken.
  std::deque<std::string>& unclaimed_groups(const std::string& stem) {
    const auto [entry, is_new] = unclaimed_.try_emplace(stem);
    std::deque<std::string>& groups = entry->second;
    if (!is_new) return groups;
    for (auto next = arrays_.lower_bound(stem);
         next != arrays_.end() && next->first.starts_with(stem); ++next) {
      const std::string& path = next->first;
      const std::string group = path.substr(0, path.find('/', stem.size()));
      if (without_number(group) != stem || is_training_state(path)) continue;
      if (groups.empty() || groups.back() != group) groups.push_back(group);
    }
    std::ranges::stable_sort(groups, {}, &std::string::size);  // "_2" comes before "_10".
    return groups;
  }

  bool lacks_values(const Trackable& object) const {
    if (bound_.contains(&object)) return false;
    return !own_variables(object).empty() ||
           std::ranges::any_of(object.tracked_children(), [&](const TrackedChild& child) {
             return lacks_values(*child.object);
           });
  }

  bool holds_anything(const std::string& prefix) const {
    const auto next = arrays_.lower_bound(prefix);
    return next != arrays_.end() && next->first.starts_with(prefix);
  }

  void report_absent(const Variable& variable, const std::string& path) {
    matches_.add_problem(concat("the weight \"", variable.name(), "\" is ", variable.spec(),
                                ", but the file has no \"", path, '"'));
  }

  const std::map<std::string, SavedArray>& arrays_;
  bool goes_by_order_;
  WeightMatches& matches_;
  std::map<std::string, std::deque<std::string>> unclaimed_;
  std::set<const Trackable*> bound_;
  std::set<const Trackable*> reported_;
  std::set<std::string> used_;
};

void write_variables(io::Hdf5Writer& file, const std::string& prefix,
                     const std::vector<Variable>& variables) {
  file.add_group(prefix + "vars");
  for (std::size_t i = 0; i < variables.size(); ++i) {
    write_variable(file, variable_path(prefix, i), variables[i]);
  }
}

void write_object(io::Hdf5Writer& file, const Trackable& object, const std::string& prefix,
                  std::set<const Trackable*>& written) {
  if (!written.insert(&object).second) return;
  write_variables(file, prefix, own_variables(object));
  for (const TrackedChild& child : object.tracked_children()) {
    write_object(file, *child.object, concat(prefix, child.name, '/'), written);
  }
}

void write_optimizer(io::Hdf5Writer& file, const Trackable& optimizer, const std::string& prefix,
                     const ModelVariables& model) {
  write_variables(file, prefix, keras3_optimizer_state(optimizer, model));
  for (const TrackedChild& child : optimizer.tracked_children()) {
    write_optimizer(file, *child.object, concat(prefix, child.name, '/'), model);
  }
}

}  // namespace

bool is_training_state(const std::string& path) {
  const std::string rooted = "/" + path;
  return std::ranges::any_of(std::array{"/optimizer/", "/metrics/", "_metrics/"},
                             [&](auto part) { return rooted.find(part) != std::string::npos; });
}

void match_by_path(const SavedWeights& saved, const Trackable& network, WeightMatches& matches) {
  PathMatcher matcher(saved, matches);
  matcher.bind(network, "");
  matcher.report_unbound(network, "");
  matcher.report_leftovers();
}

void write_by_path(io::Hdf5Writer& file, const ModelVariables& model) {
  std::set<const Trackable*> written;
  write_object(file, *model.network, "", written);
  if (model.optimizer == nullptr) return;
  write_optimizer(file, *model.optimizer, "optimizer/", model);
  // As in Keras 3's files, this is all that tells whose state it is.
  const Config& name = model.optimizer_config.get("class_name");
  if (name.is_string()) file.set_text("optimizer/vars", "name", name.string());
}

}  // namespace cornu::detail::saving
