#include "cornu/saving/saver.h"

#include "checkpoints/snapshot.h"
#include "cornu/framework/operand.h"
#include "cornu/framework/ops/math.h"

namespace cornu {
namespace {

struct RestorePlan {
  std::vector<std::pair<Variable, Tensor>> assignments;
  std::vector<SkippedVariable> skipped;

  void apply() const {
    for (const auto& [variable, value] : assignments)
      variable.assign(cast(value, variable.dtype()));
  }
};

RestorePlan plan_restore(const std::map<std::string, Variable>& variables, const std::string& path,
                         const std::function<bool(const std::string&)>& filter) {
  const detail::Snapshot snapshot = detail::Snapshot::read(path);
  const std::map<std::string, Tensor> saved(snapshot.values.begin(), snapshot.values.end());
  RestorePlan plan;
  for (const auto& [name, variable] : variables) {
    if (filter && !filter(name)) continue;
    const auto found = saved.find(name);
    if (found == saved.end()) {
      plan.skipped.push_back({name, "the file has no such value"});
    } else if (!detail::fits(found->second, variable)) {
      plan.skipped.push_back({name, detail::concat("expected ", variable.spec(),
                                                   ", but the file has ", found->second.spec())});
    } else {
      plan.assignments.emplace_back(variable, found->second);
    }
  }
  return plan;
}

}  // namespace

Saver::Saver(const std::vector<Variable>& variables) {
  for (const Variable& variable : variables) add(variable.name(), variable);
}

Saver::Saver(const std::map<std::string, Variable>& variables) {
  for (const auto& [name, variable] : variables) add(name, variable);
}

void Saver::add(const std::string& name, const Variable& variable) {
  if (!variable.defined()) throw ValueError("Saver: \"", name, "\" is an undefined Variable");
  const std::string key = name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
  if (variables_.try_emplace(key, variable).first->second != variable) {
    throw ValueError("Saver: two variables are named \"", key,
                     "\". Pass a map that gives each a name of its own.");
  }
}

void Saver::save(const std::string& path) const {
  detail::Snapshot snapshot;
  detail::Snapshot::Object& root = snapshot.objects.emplace_back();
  for (const auto& [name, variable] : variables_) {
    root.variables[{name, std::nullopt}] = snapshot.values.size();
    snapshot.add(name, variable);
  }
  snapshot.write(path);
}

void Saver::restore(const std::string& path) const {
  const RestorePlan plan = plan_restore(variables_, path, {});
  if (!plan.skipped.empty()) {
    FileError error('"', path,
                    "\" does not fit the variables, so none was changed. To skip these, ",
                    "use restore_matching.");
    for (const auto& [name, reason] : plan.skipped) error.add_note(name + ": " + reason);
    throw FileError(error);
  }
  plan.apply();
}

std::vector<SkippedVariable> Saver::restore_matching(
    const std::string& path, const std::function<bool(const std::string&)>& filter) const {
  const RestorePlan plan = plan_restore(variables_, path, filter);
  plan.apply();
  return plan.skipped;
}

}  // namespace cornu
