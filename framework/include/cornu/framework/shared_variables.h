#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/scope.h"
#include "cornu/framework/variable.h"
#include "cornu/framework/variable_creator.h"

// The style in which variables are found by name rather than held by layers.

namespace cornu {
namespace detail {
struct VariableStore;
}

/// Options of `get_variable`.
struct GetVariableOptions {
  DType dtype = DType::float32;  ///< Its element type.
  /// Gives its first value. By default Glorot's uniform one, or zeros for integers.
  std::function<Tensor(const Shape&, DType)> initializer = {};
  bool trainable = true;  ///< Whether tapes watch it and optimizers update it.
};

/// What `get_variable` was asked for.
struct VariableRequest {
  std::string name = {};            ///< With its scopes.
  Shape shape = {};                 ///< May be unknown if the variable exists.
  GetVariableOptions options = {};  ///< The rest.
};

/// Finds or makes a variable.
using VariableGetter = std::function<Variable(const VariableRequest&)>;

/// Answers in place of `get_variable`. `next` leads through the outer getters to the container.
using CustomGetter = std::function<Variable(const VariableGetter& next, const VariableRequest&)>;

/// Options of a `VariableScope`. They hold for the scopes within it too.
struct VariableScopeOptions {
  bool reuse = false;       ///< Whether `get_variable` only finds variables, and makes none.
  bool auto_reuse = false;  ///< Whether it makes just those that it does not find.
  /// Whether the name is only a default, which becomes "foo", then "foo_1" and so on. The count
  /// starts afresh in each scope that has options, so that reusing gives the same names again.
  bool unique = false;
  CustomGetter custom_getter = {};  ///< Sees each `get_variable` first.
};

/// Makes the variable `name` in the current scope and container; or finds it, in a scope that
/// reuses. Throws `ValueError` for a clash, `NotFoundError` if there is none to reuse, and
/// `ShapeError` or `TypeError` if that is not as asked.
Variable get_variable(std::string_view name, const Shape& shape = Shape::unknown_rank(),
                      const GetVariableOptions& options = {});

/// Files `variable` in the current container under `shared_name`. Throws `ValueError` if another
/// has that name.
void share_variable(const Variable& variable, std::string_view shared_name);

/// The variable that has this full name in the current container; ":0" at its end is dropped.
/// Throws `NotFoundError` if there is none.
Variable find_variable(std::string_view shared_name);

/// Holds the variables that have shared names. Outside any `ContainerScope` they go to a default
/// one, which lives as long as the process. Copies share one container.
class Container {
 public:
  /// An empty container.
  Container();

  /// Its variables, in order of creation.
  std::vector<Variable> variables() const;

  /// The container that this thread uses now.
  static Container current();

 private:
  friend struct detail::VariableStore;

  explicit Container(std::shared_ptr<detail::VariableStore> store) : store_(std::move(store)) {}

  std::shared_ptr<detail::VariableStore> store_;
};

/// Makes a container this thread's while it lives. Using one of its variables anywhere else throws
/// `UsageError`.
class ContainerScope {
 public:
  /// Enters `container`.
  explicit ContainerScope(Container container);
  ~ContainerScope();
  ContainerScope(const ContainerScope&) = delete;
  ContainerScope& operator=(const ContainerScope&) = delete;

 private:
  Container container_;
  const Container* outer_;
  std::uint64_t outer_id_;
};

}  // namespace cornu
