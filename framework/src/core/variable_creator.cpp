#include "cornu/framework/variable_creator.h"

#include <memory>
#include <utility>

namespace cornu {
namespace {

constinit thread_local const VariableCreatorScope* innermost_creator = nullptr;

}  // namespace

VariableCreatorScope::VariableCreatorScope(VariableCreator creator)
    : creator_(std::move(creator)), outer_(std::exchange(innermost_creator, this)) {}

VariableCreatorScope::~VariableCreatorScope() { innermost_creator = outer_; }

Variable VariableCreatorScope::create(const Tensor& initial_value, const VariableOptions& options) {
  const VariableCreatorScope* const scope = innermost_creator;
  if (scope == nullptr) return {};
  // While a creator runs, constructors reach only the outer ones.
  const std::unique_ptr<const VariableCreatorScope, void (*)(const VariableCreatorScope*)> restore(
      scope, [](const VariableCreatorScope* inner) { innermost_creator = inner; });
  innermost_creator = scope->outer_;
  const auto next = [](const Tensor& value, const VariableOptions& passed) {
    return Variable(value, passed);
  };
  Variable made = scope->creator_(next, initial_value, options);
  if (!made.defined())
    throw UsageError("a variable creator gave nothing for \"", options.name, '"');
  return made;
}

}  // namespace cornu
