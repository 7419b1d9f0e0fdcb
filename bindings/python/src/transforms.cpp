// Compiling, differentiating and looping over Python functions. These all take and give flat lists
// of tensors; Python adds the nesting.

#include "cornu/framework/transforms.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "conversions.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/custom_gradient.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/recompute.h"
#include "parts.h"

namespace cornu::python {
namespace {

using Tensors = std::vector<Tensor>;

/// Calls a Python function with the tensors of `arguments` in one list.
Tree call_flat(nb::handle function, const Tree& arguments) {
  const nb::gil_scoped_acquire gil;
  return to_tree(function(arguments.flatten()), {});
}

/// The same as a body, which any thread may keep and destroy.
detail::TreeFunction flat_body(nb::callable function) {
  const std::shared_ptr<PyObject> kept(function.release().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire gil;
    Py_DECREF(object);
  });
  return [kept](std::span<const Tree> arguments) {
    return call_flat(kept.get(), Tree::list(arguments));
  };
}

std::vector<Tree> trees_of(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

/// A `Function` that is lent its body for each call. If it kept the body, which refers to the model
/// that owns the function, Python could never collect either.
class CompiledFunction {
 public:
  explicit CompiledFunction(const std::string& name) : function_(trace, {.name = name}) {}

  nb::object call(nb::handle body, nb::handle arguments, bool narrow, bool borrow) const {
    const Tree given = to_tree(arguments, {narrow, borrow});
    lent_body = body;
    return from_tree(without_gil([&] { return function_(given); }));
  }

  int trace_count() const { return function_.trace_count(); }

 private:
  static Tree trace(std::span<const Tree> arguments) {
    const nb::gil_scoped_acquire gil;
    return to_tree(lent_body(from_tree(arguments[0])), {});
  }

  static thread_local nb::handle lent_body;
  Function function_;
};

thread_local nb::handle CompiledFunction::lent_body;

/// The gradients for variables, or for tensors. One that does not exist is None.
nb::list gradients_of(GradientTape& tape, const Tensor& target, const nb::list& sources,
                      const std::optional<Tensor>& given_weights) {
  const Tensor weights = given_weights.value_or(Tensor());
  nb::list results;
  if (!sources.empty() && nb::isinstance<Variable>(sources[0])) {
    for (const Gradient& gradient :
         tape.gradient(target, nb::cast<std::vector<Variable>>(sources), weights)) {
      results.append(from_tree(gradient.dense()));
    }
  } else {
    for (const Tensor& gradient : tape.gradient(target, nb::cast<Tensors>(sources), weights))
      results.append(from_tree(gradient));
  }
  return results;
}

using Spec = std::pair<std::vector<std::optional<std::int64_t>>, std::string>;

/// The shapes and dtypes of what `body` gives for inputs of which only those are known.
std::vector<Spec> infer_specs(const std::vector<Spec>& inputs, const nb::callable& body) {
  std::vector<TensorSpec> specs;
  for (const auto& [sizes, dtype] : inputs) {
    Ints dims;
    for (const auto& size : sizes) dims.push_back(size.value_or(Shape::unknown));
    specs.push_back({Shape(dims), dtype_named(dtype)});
  }
  const auto flat = [&](detail::Inputs in) {
    return call_flat(body, Tensors(in.begin(), in.end())).flatten();
  };
  std::vector<Spec> results;
  for (const TensorSpec& spec : detail::infer_specs(specs, flat)) {
    auto& sizes = results.emplace_back(Spec({}, to_string(spec.dtype))).first;
    for (const std::int64_t size : spec.shape) {
      sizes.push_back(size == Shape::unknown ? std::nullopt : std::optional(size));
    }
  }
  return results;
}

void bind_control_flow(nb::module_& core) {
  core.def("cond", [](const Tensor& predicate, nb::callable if_true, nb::callable if_false) {
    return detail::cond(predicate, flat_body(std::move(if_true)), flat_body(std::move(if_false)))
        .flatten();
  });
  core.def("while_loop",
           [](const nb::callable& condition, const nb::callable& body, const Tensors& values) {
             const auto test = [&](const Tree& state) { return call_flat(condition, state); };
             const auto step = [&](const Tree& state) { return call_flat(body, state); };
             return while_loop(test, step, std::vector<Tree>(1, Tree(values)))[0].flatten();
           });
  core.def(
      "scan",
      [](const nb::callable& body, const Tensors& initial, const Tensors& xs,
         std::optional<std::int64_t> length, bool reverse) {
        const auto step = [&](const Tree& carry, const Tree& x) {
          const Tree results = call_flat(body, {carry, x});
          return ScanResult{results[0], results[1]};
        };
        const ScanResult result =
            scan(step, initial, xs.empty() ? Tree() : Tree(xs), {length, reverse});
        return std::pair(result.carry.flatten(), result.outputs.flatten());
      },
      nb::arg("body"), nb::arg("initial"), nb::arg("xs"), nb::arg("length").none(),
      nb::arg("reverse"));
  core.def("vectorized_map", [](const nb::callable& body, const Tensors& elements) {
    return vectorized_map([&](const Tree& each) { return call_flat(body, each); }, elements)
        .flatten();
  });
}

void bind_derivatives(nb::module_& core) {
  nb::class_<GradientTape>(core, "Tape")
      .def("__init__", [](GradientTape* self,
                          bool persistent) { new (self) GradientTape({.persistent = persistent}); })
      .def("watch", nb::overload_cast<const Tensor&>(&GradientTape::watch))
      .def("watch", nb::overload_cast<const Variable&>(&GradientTape::watch))
      .def("pause", &GradientTape::pause)
      .def("resume", &GradientTape::resume)
      .def("gradient", gradients_of, nb::arg("target"), nb::arg("sources"),
           nb::arg("weights").none());
  // `body` returns the results, and the function that differentiates them.
  core.def("custom_gradient", [](const nb::callable& body, const Tensors& arguments) {
    const auto with_gradient = [&](const Tensors& inputs) {
      const auto [results, gradient] = nb::cast<std::pair<Tensors, nb::callable>>(body(inputs));
      return WithGradient(results, flat_body(gradient));
    };
    return custom_gradient(with_gradient)(arguments).flatten();
  });
  core.def("recompute", [](nb::callable body, const Tensors& arguments) {
    return Recomputed(flat_body(std::move(body))).call(trees_of(arguments)).flatten();
  });
  core.def("jvp", [](const nb::callable& body, const Tensors& primals, const Tensors& tangents) {
    const JvpResult result =
        jvp([&](const Tree& at) { return call_flat(body, at); }, primals, tangents);
    return std::pair(result.value.flatten(), result.tangent.flatten());
  });
  // A copy that a tape can tell from the original.
  core.def("identity", [](const Tensor& x) { return detail::apply(detail::kIdentity, {x}); });
}

}  // namespace

void bind_transforms(nb::module_& core) {
  nb::class_<CompiledFunction>(core, "Function")
      .def(nb::init<const std::string&>())
      .def("call", &CompiledFunction::call)
      .def_prop_ro("trace_count", &CompiledFunction::trace_count);
  core.def("is_tracing", &detail::is_tracing);
  core.def("outside_any_trace", [](const nb::callable& body) {
    const detail::Frame eager;
    return body();
  });
  core.def("infer_specs", infer_specs);
  bind_control_flow(core);
  bind_derivatives(core);
}

}  // namespace cornu::python
