// `Tensor` and `Variable`, with NumPy's operators.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/math.h"
#include "cornu/layers/internal/keras_ops.h"
#include "ops.h"
#include "parts.h"

namespace cornu::python {
namespace {

nb::tuple shape_tuple(const Shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

nb::object item_of(const Tensor& x) {
  if (is_complex(x.dtype())) return array_helper("to_numpy")(x).attr("item")();
  if (is_floating(x.dtype())) return nb::cast(x.item<double>());
  return is_integer(x.dtype()) ? nb::cast(x.item<std::int64_t>()) : nb::cast(x.item<bool>());
}

/// Python's `a + b` and `b + a`. An operand of another kind, such as a symbolic tensor of Keras's,
/// gets its turn.
void def_binary(nb::class_<Tensor>& tensor, const std::string& name, const char* function,
                bool is_comparison = false) {
  const auto apply = [function](nb::handle a, nb::handle b, nb::handle other) {
    const bool is_operand =
        nb::isinstance<Tensor>(other) || nb::cast<bool>(array_helper("is_operand")(other));
    return is_operand ? call_numpy(function, {a, b}) : nb::borrow(nb::not_implemented());
  };
  tensor.def(("__" + name + "__").c_str(),
             [apply](nb::handle self, nb::handle other) { return apply(self, other, other); },
             nb::arg("other").none());
  if (is_comparison) return;
  tensor.def(("__r" + name + "__").c_str(),
             [apply](nb::handle self, nb::handle other) { return apply(other, self, other); },
             nb::arg("other").none());
}

void def_operators(nb::class_<Tensor>& tensor) {
  using Names = std::initializer_list<std::pair<const char*, const char*>>;
  for (const auto& [name, function] : Names{{"add", "add"},
                                            {"sub", "subtract"},
                                            {"mul", "multiply"},
                                            {"truediv", "divide"},
                                            {"floordiv", "floor_divide"},
                                            {"mod", "mod"},
                                            {"pow", "power"},
                                            {"matmul", "matmul"},
                                            {"and", "bitwise_and"},
                                            {"or", "bitwise_or"},
                                            {"xor", "bitwise_xor"},
                                            {"lshift", "left_shift"},
                                            {"rshift", "right_shift"}}) {
    def_binary(tensor, name, function);
  }
  for (const auto& [name, function] : Names{{"eq", "equal"},
                                            {"ne", "not_equal"},
                                            {"lt", "less"},
                                            {"le", "less_equal"},
                                            {"gt", "greater"},
                                            {"ge", "greater_equal"}}) {
    def_binary(tensor, name, function, true);
  }
  for (const auto& [name, function] :
       Names{{"__neg__", "negative"}, {"__abs__", "absolute"}, {"__invert__", "bitwise_invert"}}) {
    tensor.def(name, [f = function](nb::handle self) { return call_numpy(f, {self}); });
  }
  tensor.def("__pos__", [](const Tensor& self) { return self; })
      .def(
          "__round__",
          [](nb::handle self, nb::handle digits) { return call_numpy("round", {self, digits}); },
          nb::arg("ndigits") = nb::none())
      .def("__hash__",
           [](nb::handle self) { return reinterpret_cast<std::uintptr_t>(self.ptr()) / 16; })
      .def(
          "__getitem__",
          [](nb::handle self, nb::handle key) {
            // A list is one array of indices, and only a tuple has one for each axis.
            const nb::object parts =
                nb::isinstance<nb::list>(key) ? nb::make_tuple(key) : nb::borrow(key);
            return call_numpy("get_item", {self, parts});
          },
          nb::arg("key").none())
      .def("__iter__",
           [](const Tensor& self) {
             if (self.rank() == 0)
               throw TypeError("a tensor of rank 0 has nothing to iterate over");
             return nb::iter(nb::cast(unstack(self)));
           })
      .def("__len__", [](const Tensor& self) {
        if (self.rank() == 0) throw TypeError("a tensor of rank 0 has no len()");
        return self.dim(0);
      });
}

/// NumPy's methods that are its functions with the array first.
void def_methods(nb::class_<Tensor>& tensor) {
  for (const char* name : {"all", "any", "argmax", "argmin", "clip", "cumsum", "max", "mean", "min",
                           "prod", "ravel", "round", "squeeze", "std", "sum", "var"}) {
    tensor.def(name, [name](nb::handle self, const nb::args& given, const nb::kwargs& named) {
      return numpy_op(name)(self, *given, **named);
    });
  }
  // These take their numbers in a sequence, or one by one.
  for (const char* name : {"reshape", "transpose"}) {
    tensor.def(name, [name](nb::handle self, const nb::args& given) {
      if (given.empty()) return call_numpy(name, {self});
      return call_numpy(name, {self, given.size() == 1 ? nb::handle(given[0]) : nb::handle(given)});
    });
  }
  tensor.attr("flatten") = tensor.attr("ravel");
}

void def_conversions(nb::class_<Tensor>& tensor) {
  tensor.def("item", item_of, "The only element, as a Python number.")
      .def(
          "numpy", [](nb::handle self) { return array_helper("to_numpy")(self, nb::none(), true); },
          "A copy, as a NumPy array.")
      .def(
          "tolist", [](nb::handle self) { return array_helper("to_numpy")(self).attr("tolist")(); },
          "The elements, as nested lists.")
      .def("__bool__", [](const Tensor& self) { return self.item<bool>(); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item_of(self)); })
      .def("__float__", [](const Tensor& self) { return self.item<double>(); })
      .def("__index__",
           [](const Tensor& self) {
             if (!is_integer(self.dtype()) || self.rank() != 0) {
               throw TypeError("only an integer of rank 0 can be an index, but this is ",
                               self.spec());
             }
             return self.item<std::int64_t>();
           })
      .def("__format__",
           [](nb::handle self, const nb::str& spec) {
             return (nb::len(spec) == 0 ? nb::str(self) : item_of(nb::cast<const Tensor&>(self)))
                 .attr("__format__")(spec);
           })
      .def("__str__", [](const Tensor& self) { return to_string(self); })
      .def("__repr__",
           [](const Tensor& self) {
             return self.has_values()
                        ? detail::concat("<cornu.Tensor ", self.spec(), ": ", to_string(self), '>')
                        : detail::concat("<cornu.Tensor ", self.spec(), ", being traced>");
           })
      .def(
          "__array__",
          [](nb::handle self, nb::handle dtype, nb::handle copy) {
            return array_helper("to_numpy")(self, dtype, copy);
          },
          nb::arg("dtype") = nb::none(), nb::arg("copy") = nb::none())
      .def("__dlpack__",
           [](const Tensor& self, const nb::kwargs& options) {
             return as_dlpack(self).attr("__dlpack__")(**options);
           })
      .def("__dlpack_device__",
           [](const Tensor& self) { return as_dlpack(self).attr("__dlpack_device__")(); })
      .def("__reduce__", [](nb::handle self) {
        return nb::make_tuple(array_helper("tensor"),
                              nb::make_tuple(self.attr("numpy")(), self.attr("dtype")));
      });
  // So that NumPy leaves `array + tensor` to the tensor.
  tensor.attr("__array_priority__") = 100;
}

/// Keras makes each variable only once, so it may do so in any trace.
void construct_variable(Variable* self, const Tensor& value, const std::string& name,
                        bool trainable) {
  const detail::VariableCreation allowed(true);
  new (self) Variable(value, {.name = name, .trainable = trainable});
}

}  // namespace

void bind_tensors(nb::module_& core) {
  // Keras attaches a tensor's mask to it.
  nb::class_<Tensor> tensor(core, "Tensor", "An immutable array.", nb::dynamic_attr(),
                            nb::is_weak_referenceable());
  tensor.def(nb::init<const Tensor&>(), "Shares the elements of another.")
      .def_prop_ro(
          "shape", [](const Tensor& self) { return shape_tuple(self.shape()); }, "The sizes.")
      .def_prop_ro(
          "dtype", [](const Tensor& self) { return to_string(self.dtype()); },
          "The name of the element type.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro("has_values", &Tensor::has_values, "False while a function is traced.")
      .def_prop_ro(
          "T", [](const Tensor& self) { return transpose(self); }, "With the axes reversed.")
      .def(
          "astype",
          [](nb::handle self, nb::handle dtype) { return array_helper("tensor")(self, dtype); },
          nb::arg("dtype"), "Converted to `dtype`.");
  def_operators(tensor);
  def_methods(tensor);
  def_conversions(tensor);

  nb::class_<Variable>(core, "Variable", "A tensor that changes.")
      .def("__init__", construct_variable, nb::arg("value"), nb::arg("name") = "variable",
           nb::arg("trainable") = true)
      .def_prop_rw("trainable", &Variable::trainable, &Variable::set_trainable,
                   "Whether tapes watch it.")
      .def_prop_ro("value", &Variable::value, "Reads the value.")
      .def(
          "assign", [](const Variable& self, const Tensor& value) { self.assign(value); },
          nb::arg("value"), "Replaces the value.");

  core.def("stack_nested", [](nb::handle items) { return detail::tensor_of(to_tree(items, {})); });
}

}  // namespace cornu::python
