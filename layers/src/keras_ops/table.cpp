#include "keras_ops/table.h"

#include "cornu/framework/internal/registry.h"

namespace cornu::detail {

OpClass::OpClass(std::string_view module, std::string_view name, std::string_view signature,
                 std::function<Tree(OpArguments&)> run, std::string_view dropped_setting)
    : module(module),
      name(name),
      function(signature.substr(0, signature.find('('))),
      run(std::move(run)),
      dropped_setting(dropped_setting) {
  for (std::size_t first = function.size() + 1; first < signature.size();) {
    const std::size_t end = signature.find_first_of(",)", first);
    parameters.emplace_back(signature.substr(first, end - first));
    first = end + 2;
  }
}

void OpTable::add(std::initializer_list<OpClass> classes) {
  classes_.insert(classes_.end(), classes);
}

void OpTable::add(std::string_view module, std::string_view name, std::string_view parameters,
                  std::function<Tree(OpArguments&)> run) {
  classes_.emplace_back(module, name, concat(snake_case(name), parameters), std::move(run));
}

void OpTable::add_unary(std::string_view module, NamedFunctions<Tensor(const Tensor&)> functions,
                        std::string_view parameter) {
  for (const auto& [name, function] : functions) {
    add(module, name, concat('(', parameter, ')'),
        [f = function, parameter](OpArguments& in) { return f(in.tensor(parameter)); });
  }
}

void OpTable::add_binary(std::string_view module,
                         NamedFunctions<Tensor(const Operand&, const Operand&)> functions) {
  for (const auto& [name, function] : functions) {
    add(module, name, "(x1, x2)",
        [f = function](OpArguments& in) { return f(in.operand("x1"), in.operand("x2")); });
  }
}

void OpTable::add_binary(std::string_view module,
                         NamedFunctions<Tensor(const Tensor&, const Tensor&)> functions) {
  for (const auto& [name, function] : functions) {
    add(module, name, "(x1, x2)",
        [f = function](OpArguments& in) { return f(in.tensor("x1"), in.tensor("x2")); });
  }
}

const std::vector<OpClass>& op_classes() {
  static const std::vector<OpClass> kClasses = [] {
    OpTable table;
    for (const auto add_family :
         {add_numpy_ops, add_bitwise_ops, add_complex_ops, add_nn_ops, add_math_ops, add_linalg_ops,
          add_image_ops, add_core_ops, add_fused_ops, add_random_ops}) {
      add_family(table);
    }
    return table.take();
  }();
  return kClasses;
}

}  // namespace cornu::detail
