#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/shared_variables.h"
#include "cornu/framework/support/tree_function.h"

namespace cornu {

/// Options of `make_template`.
struct TemplateOptions {
  /// Whether its scope lies where it is made, rather than where it is first called.
  bool create_scope_now = false;
  std::string unique_name = {};        ///< Its scope's exact name, in place of a numbered one.
  CustomGetter custom_getter = {};     ///< Sees each of its `get_variable` calls first.
  bool create_graph_function = false;  ///< Whether it runs as a graph function.
};

/// A function whose `get_variable` calls make variables the first time, and share them afterwards.
/// Get one from `make_template`. Copies share those variables.
class Template {
 public:
  /// Wraps a body that takes its arguments as trees.
  Template(std::string name, detail::TreeFunction body, TemplateOptions options = {});

  /// Calls it with tensors, trees, numbers, bools or strings.
  template <typename... Arguments>
  Tree operator()(const Arguments&... arguments) const {
    const std::array<Tree, sizeof...(Arguments)> trees{Tree(arguments)...};
    return call(trees);
  }

  /// Calls it with arguments whose number is known only at run time.
  Tree call(std::span<const Tree> arguments) const;

  /// The path of its scope; empty until it has one.
  std::string variable_scope() const;

  /// The variables that it has made, in order.
  std::vector<Variable> variables() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Wraps `body`, which may have any signature that `function` takes, as a template. The first named
/// "foo" has the scope "foo", the next "foo_1".
///
///     Template scaled = make_template("foo", [](const Tensor& x) {
///       return x * get_variable("w", {});  // always "foo/w"
///     });
template <typename Body>
Template make_template(std::string name, Body body, TemplateOptions options = {}) {
  return {std::move(name), detail::tree_function(std::move(body)), std::move(options)};
}

}  // namespace cornu
