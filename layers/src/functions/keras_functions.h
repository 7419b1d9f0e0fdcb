#pragma once

#include <vector>

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// @name Keras's own functions of each role
/// @{
void add_keras_functions(std::vector<FunctionClass<ActivationFunction>>& classes);
void add_keras_functions(std::vector<FunctionClass<Initializer>>& classes);
void add_keras_functions(std::vector<FunctionClass<Regularizer>>& classes);
void add_keras_functions(std::vector<FunctionClass<Constraint>>& classes);
/// @}

/// Adds another name for the last entry of `classes`. Saving uses the original name.
template <typename Function>
void add_alias(std::vector<FunctionClass<Function>>& classes, std::string name) {
  classes.push_back({std::move(name), classes.back().read, nullptr, classes.back().module});
}

/// The entry of an activation, which has no options.
FunctionClass<ActivationFunction> activation_class(std::string_view name,
                                                   const ActivationFunction& function,
                                                   std::string_view module = {});

}  // namespace cornu::detail
