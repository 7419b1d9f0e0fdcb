// The table of `keras.ops`, as Python functions.

#include "ops.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/rnn.h"
#include "cornu/framework/internal/tensor_body.h"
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

/// Whether a traced op gave a few numbers that are known already, and that no gradient could reach.
bool is_constant_size(const Tree& arguments, const Tree& results) {
  constexpr std::int64_t kMaxNumbers = 8;
  const auto is_real = [](const Tensor& x) {
    return is_floating(x.dtype()) || is_complex(x.dtype());
  };
  const auto is_small = [](const Tensor& x) { return x.size() <= kMaxNumbers; };
  const std::vector<Tensor> in = arguments.flatten();
  const std::vector<Tensor> out = results.flatten();
  return std::ranges::all_of(in, &Tensor::has_values) && std::ranges::all_of(in, is_small) &&
         std::ranges::all_of(out, is_small) &&
         (std::ranges::none_of(in, is_real) || std::ranges::none_of(out, is_real));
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
    return detail::OpArguments(op, positional, keywords, default_float).run();
  };
  if (!detail::is_tracing()) return from_tree(without_gil(run));
  const Tree traced = run();
  if (!is_constant_size({positional, Tree::dict(keywords)}, traced)) return from_tree(traced);
  // Code that was written for TensorFlow computes sizes with ops, and passes them on as settings.
  const Tree computed = [&] {
    const detail::Frame outside_any_trace;
    return run();
  }();
  // The compiler takes for constants only the tensors that were made within the trace.
  return from_tree(computed.map([](const Tensor& x) { return detail::alias(x, x.shape()); }));
}

nb::dict ops_of(std::string_view module) {
  const nb::dict functions;
  for (const OpClass& op : detail::op_classes()) {
    if (op.module.ends_with(module)) functions[op.function.c_str()] = Op{&op};
  }
  return functions;
}

const OpClass& numpy_class(std::string_view function) {
  static const auto kByName = [] {
    std::map<std::string_view, const OpClass*> ops;
    for (const OpClass& op : detail::op_classes()) {
      if (op.module == detail::kNumpy) ops[op.function] = &op;
    }
    return ops;
  }();
  return *kByName.at(function);
}

}  // namespace

nb::object numpy_op(std::string_view function) { return nb::cast(Op{&numpy_class(function)}); }

nb::object call_numpy(std::string_view function, std::initializer_list<nb::handle> arguments) {
  return call_op(numpy_class(function), arguments, {});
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
