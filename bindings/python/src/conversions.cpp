#include "conversions.h"

#include <nanobind/stl/string.h>

#include <string>
#include <utility>

#include "arrays.h"

namespace cornu::python {
namespace {

using Entries = std::vector<std::pair<std::string, Tree>>;

// A list that holds itself would otherwise overflow the stack.
constexpr int kMaxDepth = 64;

Tree nested_tree(nb::handle object, Arrays arrays, int depth) {
  if (depth > kMaxDepth) throw ValueError("the argument is nested more than ", kMaxDepth, " deep");
  const auto inner = [&](nb::handle item) { return nested_tree(item, arrays, depth + 1); };
  if (nb::isinstance<Tensor>(object)) return nb::cast<const Tensor&>(object);
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::float_>(object)) return PyFloat_AS_DOUBLE(object.ptr());
  if (nb::isinstance<nb::int_>(object)) {
    const std::int64_t value = PyLong_AsLongLong(object.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return value;
  }
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::isinstance<nb::tuple>(object) || nb::isinstance<nb::list>(object)) {
    std::vector<Tree> items;
    for (const nb::handle item : object) items.push_back(inner(item));
    return items;
  }
  if (nb::isinstance<nb::dict>(object)) {
    Entries entries;
    for (const auto [key, item] : nb::borrow<nb::dict>(object)) {
      entries.emplace_back(nb::str(key).c_str(), inner(item));
    }
    return Tree::dict(entries);
  }
  if (nb::isinstance<nb::slice>(object)) {
    Entries bounds;
    for (const char* name : {"start", "stop", "step"})
      bounds.emplace_back(name, inner(object.attr(name)));
    return Tree::dict(bounds);
  }
  if (object.is(nb::ellipsis())) return "...";
  if (nb::isinstance<Variable>(object)) return nb::cast<const Variable&>(object).value();
  if (Tensor plain = from_plain_array(object, arrays); plain.defined()) return plain;
  return inner(array_helper("adapt")(object, arrays.narrow, arrays.borrow));
}

}  // namespace

Tree to_tree(nb::handle object, Arrays arrays) { return nested_tree(object, arrays, 0); }

nb::object from_tree(const Tree& tree) {
  switch (tree.kind()) {
    case Tree::Kind::none:
      return nb::none();
    case Tree::Kind::tensor:
      return nb::cast(tree.tensor(), nb::rv_policy::copy);
    case Tree::Kind::slices:
      return nb::cast(to_dense(tree.slices()));
    case Tree::Kind::string:
      return nb::cast(tree.string());
    case Tree::Kind::scalar: {
      const Scalar number = tree.scalar();
      if (number.dtype() == DType::boolean) return nb::bool_(number.whole() != 0);
      return is_integer(number.dtype()) ? nb::cast(number.whole()) : nb::cast(number.real());
    }
    case Tree::Kind::list: {
      nb::list items;
      for (const Tree& item : tree.items()) items.append(from_tree(item));
      return items;
    }
    case Tree::Kind::dict:
      break;
  }
  const nb::dict entries;
  for (std::size_t i = 0; i < tree.size(); ++i)
    entries[nb::cast(tree.keys()[i])] = from_tree(tree[i]);
  return entries;
}

nb::object array_helper(const char* name) {
  static nb::handle helpers;  // Guarded by the GIL, which a static initializer could deadlock with.
  if (!helpers.is_valid()) helpers = nb::module_::import_("cornu._arrays").release();
  return helpers.attr(name);
}

}  // namespace cornu::python
