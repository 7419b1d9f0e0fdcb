#pragma once

#include <initializer_list>

#include "cornu/layers/internal/keras_ops.h"

namespace cornu::detail {

/// Functions of one type, each with the name of its class in Keras.
template <typename Function>
using NamedFunctions = std::initializer_list<std::pair<std::string_view, Function*>>;

/// Collects the entries of `op_classes`.
class OpTable {
 public:
  /// Adds entries as they are.
  void add(std::initializer_list<OpClass> classes);
  /// Adds a function that is called as its class is, in snake case. `parameters` is as "(x, k)".
  void add(std::string_view module, std::string_view name, std::string_view parameters,
           std::function<Tree(OpArguments&)> run);
  /// Adds functions of one tensor.
  void add_unary(std::string_view module, NamedFunctions<Tensor(const Tensor&)> functions,
                 std::string_view parameter = "x");
  /// Adds functions of "x1" and "x2", either of which may be a number.
  void add_binary(std::string_view module,
                  NamedFunctions<Tensor(const Operand&, const Operand&)> functions);
  /// Adds functions of the tensors "x1" and "x2".
  void add_binary(std::string_view module,
                  NamedFunctions<Tensor(const Tensor&, const Tensor&)> functions);

  /// All entries so far.
  std::vector<OpClass> take() { return std::move(classes_); }

 private:
  std::vector<OpClass> classes_;
};

/// `unstack`, for a number of entries that a file cannot exhaust the memory with.
std::vector<Tensor> unstack_few(const Tensor& x, int axis = 0);

/// @name The entries of each family
/// @{
void add_bitwise_ops(OpTable& table);
void add_complex_ops(OpTable& table);
void add_core_ops(OpTable& table);
void add_fused_ops(OpTable& table);
void add_image_ops(OpTable& table);
void add_linalg_ops(OpTable& table);
void add_math_ops(OpTable& table);
void add_nn_ops(OpTable& table);
void add_numpy_ops(OpTable& table);
void add_random_ops(OpTable& table);
/// @}

}  // namespace cornu::detail
