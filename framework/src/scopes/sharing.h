#pragma once

#include <map>
#include <string>

#include "cornu/framework/shared_variables.h"

namespace cornu::detail {

/// Applies a `VariableScope`'s options for `get_variable`, such as `reuse`, on this thread while it
/// lives.
class Sharing {
 public:
  /// Within the scope `path`, `get_variable` names variables as if it were `variable_path`.
  Sharing(const VariableScopeOptions& options, std::string path, std::string variable_path);
  ~Sharing();
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;

  /// The full name that `get_variable` gives to `name`.
  static std::string variable_name(std::string_view name);
  /// Makes `name` unique within the current scope: "a", then "a_1" and so on.
  static std::string claim(std::string_view name);
  /// Finds or creates a variable, through the custom getters of `sharing` and of the scopes around
  /// it.
  static Variable get(const Sharing* sharing, const VariableRequest& request);

 private:
  VariableScopeOptions options_;
  std::string path_;
  std::string variable_path_;
  std::map<std::string, int> claims_;
  Sharing* outer_;
};

}  // namespace cornu::detail
