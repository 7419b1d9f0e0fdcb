#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cornu {

struct VariableScopeOptions;

/// Prefixes the names of the variables and ops that this thread makes while it lives.
///
///     VariableScope encoder("encoder");
///     VariableScope block("block1");
///     Variable gain(ones({8}), {.name = "gain"});  // "encoder/block1/gain"
class VariableScope {
 public:
  /// Enters `name` within the current scope.
  explicit VariableScope(std::string_view name);
  /// The same with rules for `get_variable`; see shared_variables.h.
  VariableScope(std::string_view name, const VariableScopeOptions& options);
  ~VariableScope();
  VariableScope(const VariableScope&) = delete;
  VariableScope& operator=(const VariableScope&) = delete;

  /// Enters `path` from the root, whatever the current scope is.
  static VariableScope at(std::string_view path);

  /// The path of this thread's innermost scope; empty outside all scopes.
  static const std::string& current();

 private:
  VariableScope(std::string_view parent, std::string_view name);

  std::string path_;
  const std::string* outer_;
  std::shared_ptr<void> sharing_;
};

/// `base` the first time, then `base_1`, `base_2` and so on, counted across the process.
std::string unique_name(std::string_view base);

/// Makes `unique_name` count afresh, as Keras's `clear_session` does. Layers that are made before
/// and after may then have one name, so keep them in separate networks.
void reset_unique_names();

}  // namespace cornu
