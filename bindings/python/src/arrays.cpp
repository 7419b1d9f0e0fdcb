// Tensors over other libraries' arrays, and the reverse, by DLPack.

#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <memory>

#include "cornu/framework/internal/tensor_body.h"
#include "parts.h"

namespace cornu::python {
namespace {

using HostArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using enum nb::dlpack::dtype_code;
  const auto code = dtype == DType::boolean    ? Bool
                    : dtype == DType::bfloat16 ? Bfloat
                    : is_floating(dtype)       ? Float
                    : is_complex(dtype)        ? Complex
                    : is_unsigned(dtype)       ? UInt
                                               : Int;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_of_array(const HostArray& array) {
  for (int i = 0; i <= static_cast<int>(DType::complex64); ++i) {
    if (dlpack_dtype(static_cast<DType>(i)) == array.dtype()) return static_cast<DType>(i);
  }
  throw UnsupportedError("cornu has no dtype for this array's elements of ",
                         int{array.dtype().bits}, " bits. Convert it first.");
}

/// `dtype` says how to read the elements where their library cannot name their type.
Tensor from_array(const HostArray& array, bool copy, const std::optional<std::string>& dtype) {
  const TensorSpec spec{Shape(std::span(array.shape_ptr(), array.ndim())),
                        dtype ? dtype_named(*dtype) : dtype_of_array(array)};
  if (size_of(spec.dtype) != array.itemsize()) {
    throw TypeError("elements of ", array.itemsize(), " bytes cannot be read as ", spec.dtype);
  }
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
  if (!copy && is_aligned && array.size() > 0) {
    return Tensor::wrap(array.data(), spec, std::make_shared<const HostArray>(array));
  }
  return Tensor::written_by(spec, [&](std::span<std::byte> bytes) {
    std::copy_n(static_cast<const std::byte*>(array.data()), bytes.size(), bytes.data());
  });
}

template <typename... Traits>
nb::object view_of(const Tensor& tensor, DType dtype) {
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const std::span<const std::byte> bytes = tensor.bytes();
  const nb::capsule owner(new Tensor(tensor),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  // An empty tensor may have no address, which NumPy takes for a request to allocate.
  void* const data = bytes.empty() ? owner.data() : const_cast<std::byte*>(bytes.data());
  return nb::ndarray<Traits...>(data, shape.size(), shape.data(), owner, nullptr,
                                dlpack_dtype(dtype), nb::device::cpu::value)
      .cast(nb::rv_policy::reference);
}

/// NumPy lacks bfloat16, so it gets those elements as their bits.
nb::object numpy_view(const Tensor& tensor, bool writable) {
  const DType dtype = tensor.dtype() == DType::bfloat16 ? DType::uint16 : tensor.dtype();
  if (!writable) return view_of<nb::numpy, nb::ro>(tensor, dtype);
  const detail::TensorBody& body = detail::TensorBody::of(tensor);
  if (body.kind == detail::TensorBody::Kind::owner && body.is_unshared())
    return view_of<nb::numpy>(tensor, dtype);
  return view_of<nb::numpy, nb::ro>(tensor, dtype).attr("copy")();
}

}  // namespace

Tensor from_plain_array(nb::handle object, Arrays arrays) {
  HostArray array;
  if (Py_TYPE(object.ptr())->tp_name != std::string_view("numpy.ndarray") ||
      !nb::try_cast(object, array, false))
    return {};
  const bool is_wide = array.dtype().bits > 32;
  if (is_wide && (arrays.narrow || (array.dtype() != nb::dtype<double>() &&
                                    array.dtype() != nb::dtype<std::int64_t>())))
    return {};
  return from_array(array, !arrays.borrow, {});
}

nb::object as_dlpack(const Tensor& tensor) {
  return view_of<nb::array_api, nb::ro>(tensor, tensor.dtype());
}

void bind_arrays(nb::module_& core) {
  core.def("from_array", from_array, nb::arg("array"), nb::arg("copy"),
           nb::arg("dtype") = nb::none());
  core.def("numpy_view", numpy_view, nb::arg("tensor"), nb::arg("writable"));
}

}  // namespace cornu::python
