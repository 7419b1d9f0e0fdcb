// The table of `keras.ops`, as Python functions.

#include "ops.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/rnn.h"
#include "cornu/layers/internal/keras_ops.h"
#include "cornu/layers/internal/programs.h"
#include "parts.h"

namespace cornu::python {
namespace {

using detail::OpClass;

/// A function that names Keras's default float type; null without Keras.
nb::handle floatx_source;

/// While a program is recorded on this thread, the function that gets each call of an op.
thread_local nb::handle interceptor;

/// One entry of the table. As a class it is not bound to an instance, as a function would be.
struct Op {
  const OpClass* op;
};

DType floatx() {
  return floatx_source.is_valid() ? dtype_named(nb::cast<std::string_view>(floatx_source()))
                                  : DType::float32;
}

bool is_float64(nb::handle object) {
  return nb::isinstance<Tensor>(object) &&
         nb::cast<const Tensor&>(object).dtype() == DType::float64;
}

/// The arguments of one call. Beside a float64 tensor, an array keeps all its digits.
template <typename Positional>
nb::object call_op(const OpClass& op, const Positional& given, nb::handle named) {
  if (interceptor.is_valid()) {
    nb::list arguments;
    for (const nb::handle argument : given) arguments.append(argument);
    return interceptor(Op{&op}, arguments,
                       named.is_valid() ? nb::borrow<nb::dict>(named) : nb::dict());
  }
  const DType default_float = floatx();
  bool is_wide = default_float == DType::float64;
  for (const nb::handle argument : given) is_wide = is_wide || is_float64(argument);
  const Arrays arrays = {.narrow = !is_wide};

  std::vector<Tree> positional;
  for (const nb::handle argument : given) positional.push_back(to_tree(argument, arrays));
  detail::Keywords keywords;
  if (named.is_valid()) {
    for (const auto [name, argument] : nb::borrow<nb::dict>(named)) {
      keywords.emplace_back(nb::cast<std::string>(name), to_tree(argument, arrays));
    }
  }
  const auto run = [&] {
    return detail::OpArguments(op, positional, std::move(keywords), default_float).run();
  };
  // Recording an op is too quick to be worth waiting for the GIL afterwards.
  return from_tree(detail::is_tracing() ? run() : without_gil(run));
}

nb::dict ops_of(std::string_view module) {
  const nb::dict functions;
  for (const OpClass& op : detail::op_classes()) {
    if (op.module.ends_with(module)) functions[op.function.c_str()] = Op{&op};
  }
  return functions;
}

}  // namespace

nb::object call_numpy(std::string_view function, std::initializer_list<nb::handle> arguments) {
  static const auto kByName = [] {
    std::map<std::string_view, const OpClass*> ops;
    for (const OpClass& op : detail::op_classes()) {
      if (op.module == detail::kNumpy) ops[op.function] = &op;
    }
    return ops;
  }();
  return call_op(*kByName.at(function), arguments, {});
}

void bind_ops(nb::module_& core) {
  nb::class_<Op>(core, "Op", "A function of `keras.ops`, which takes Keras's arguments.")
      .def("__call__", [](const Op& self, const nb::args& given,
                          const nb::kwargs& named) { return call_op(*self.op, given, named); })
      .def_prop_ro("name", [](const Op& self) { return detail::step_name(*self.op); })
      .def_prop_ro("parameters", [](const Op& self) { return self.op->parameters; });
  // The caller keeps the function alive.
  core.def(
      "intercept_ops",
      [](nb::handle function) { interceptor = function.is_none() ? nb::handle() : function; },
      nb::arg("function").none());
  core.def("is_fused_activation", &detail::is_fused_activation);
  core.def("ops", ops_of, nb::arg("module"));
  core.def("set_floatx_source", [](nb::callable source) { floatx_source = source.release(); });
}

}  // namespace cornu::python
