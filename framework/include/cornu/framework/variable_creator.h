#pragma once

#include <functional>

#include "cornu/framework/variable.h"

namespace cornu {

/// Makes a variable as its constructor does.
using VariableMaker = std::function<Variable(const Tensor& initial_value, const VariableOptions&)>;

/// Answers in place of that constructor. `next` leads through the outer creators to the real one.
using VariableCreator = std::function<Variable(
    const VariableMaker& next, const Tensor& initial_value, const VariableOptions&)>;

/// While it lives, every variable that this thread makes, a layer's too, comes from `creator`.
class VariableCreatorScope {
 public:
  /// Puts `creator` before those that are in place.
  explicit VariableCreatorScope(VariableCreator creator);
  ~VariableCreatorScope();
  VariableCreatorScope(const VariableCreatorScope&) = delete;
  VariableCreatorScope& operator=(const VariableCreatorScope&) = delete;

 private:
  friend class Variable;

  /// What the innermost creator makes; undefined if there is none.
  static Variable create(const Tensor& initial_value, const VariableOptions& options);

  VariableCreator creator_;
  const VariableCreatorScope* outer_;
};

}  // namespace cornu
