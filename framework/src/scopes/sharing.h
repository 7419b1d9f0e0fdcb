#pragma once

#include <map>
#include <string>

#include "cornu/framework/shared_variables.h"

namespace cornu::detail {

/// While it lives, the options of a scope hold on this thread.
class Sharing {
 public:
  /// Within the scope `path`, `get_variable` names variables as if it were `variable_path`.
  Sharing(const VariableScopeOptions& options, std::string path, std::string variable_path);
  ~Sharing();
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;

  /// The full name that `get_variable` gives to `name`.
  static std::string variable_name(std::string_view name);
  /// `name`, numbered if it has been claimed in the current scope.
  static std::string claim(std::string_view name);
  /// Answers `request` by the getters of `sharing` and those around it.
  static Variable get(const Sharing* sharing, const VariableRequest& request);

 private:
  VariableScopeOptions options_;
  std::string path_;
  std::string variable_path_;
  std::map<std::string, int> claims_;
  Sharing* outer_;
};

}  // namespace cornu::detail
