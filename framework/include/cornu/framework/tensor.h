#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/device.h"
#include "cornu/framework/dtype.h"
#include "cornu/framework/error.h"
#include "cornu/framework/shape.h"
#include "cornu/framework/support/function_ref.h"

namespace cornu {
namespace detail {
struct TensorBody;
}

/// An immutable, row-major array that is cheap to copy.
///
/// Inside a graph function or the functional style a tensor stands for values that do not exist
/// yet: it has a shape and a dtype, and reading its elements throws `UsageError`.
class Tensor {
 public:
  /// An undefined tensor, which stands for "none".
  Tensor() = default;
  /// Shares `other`'s elements.
  Tensor(const Tensor& other) noexcept;
  /// Leaves `other` undefined.
  Tensor(Tensor&& other) noexcept : body_(std::exchange(other.body_, nullptr)) {}
  /// Makes this handle refer to `other`'s elements. No elements change.
  Tensor& operator=(Tensor other) & noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~Tensor() {
    if (body_ != nullptr) release();
  }

  /// A copy of `values`, of which `shape` must have as many.
  template <Element T>
  static Tensor copy_of(std::span<const T> values, const Shape& shape) {
    return copy_of(values.data(), values.size(), {shape, dtype_of<T>});
  }
  /// A copy of `values`, of which `shape` must have as many.
  template <Element T>
  static Tensor copy_of(const std::vector<T>& values, const Shape& shape) {
    return copy_of(std::span<const T>(values), shape);
  }

  /// A tensor over the caller's memory, which must not change while the tensor or a result that
  /// shares it (such as a reshape) is in use. `owner`, if any, is kept alive that long.
  static Tensor wrap(const void* data, const TensorSpec& spec,
                     std::shared_ptr<const void> owner = nullptr);

  /// A new tensor whose bytes `write` fills, all of them.
  static Tensor written_by(const TensorSpec& spec, FunctionRef<void(std::span<std::byte>)> write);

  /// Whether this is a tensor at all. Every other accessor throws if not.
  bool defined() const { return body_ != nullptr; }
  /// Whether the elements exist and can be read.
  bool has_values() const;

  /// The shape and dtype.
  const TensorSpec& spec() const;
  /// The sizes. Only a symbolic tensor has unknown ones.
  const Shape& shape() const { return spec().shape; }
  /// The element type.
  DType dtype() const { return spec().dtype; }
  /// The number of axes.
  int rank() const { return shape().rank(); }
  /// The size along `axis`, which counts from the end if negative.
  std::int64_t dim(std::int64_t axis) const { return shape()[axis]; }
  /// The number of elements.
  std::int64_t size() const { return shape().size(); }

  /// Where the elements are. Reading them on the host copies them from there.
  Device device() const;
  /// The same elements on `device`. Gradients pass through. Inside a graph function, which runs on
  /// one device, it changes nothing.
  Tensor to(const Device& device) const;

  /// The elements' bytes, valid while a copy of this tensor lives.
  std::span<const std::byte> bytes() const&;
  /// Refused, since the span would outlive the bytes. Name the tensor first.
  void bytes() const&& = delete;

  /// The elements, uncopied and valid while a copy of this tensor lives. `T` must be their type.
  template <Element T>
  std::span<const T> values() const& {
    return {static_cast<const T*>(data_as(dtype_of<T>)), static_cast<std::size_t>(size())};
  }
  /// Refused, since the span would outlive the elements. Name the tensor first, or use `to_vector`.
  template <Element T>
  void values() const&& = delete;

  /// A copy of the elements, converted to `T`.
  template <Element T = float>
  std::vector<T> to_vector() const {
    const Tensor converted = values_as(dtype_of<T>);
    const std::span<const T> elements = converted.values<T>();
    return {elements.begin(), elements.end()};
  }

  /// The only element, converted to `T`.
  template <Element T = float>
  T item() const {
    require_one_element();
    const Tensor converted = values_as(dtype_of<T>);
    return converted.values<T>()[0];
  }

  /// Entry `index` of the first axis, counted from the end if negative.
  Tensor operator[](std::int64_t index) const;

 private:
  friend struct detail::TensorBody;

  static Tensor copy_of(const void* data, std::size_t count, const TensorSpec& spec);
  const void* data_as(DType dtype) const;
  Tensor values_as(DType dtype) const;
  void require_one_element() const;
  void release() noexcept;

  detail::TensorBody* body_ = nullptr;
};

/// A number, or lists of numbers nested in braces: the argument of `tensor`.
class TensorLiteral {
 public:
  /// One number.
  template <typename T>
    requires std::is_arithmetic_v<T>
  TensorLiteral(T value) : values_(1, Scalar(value)) {}
  /// Rows of one shape.
  TensorLiteral(std::initializer_list<TensorLiteral> rows);

 private:
  friend Tensor tensor(const TensorLiteral&, std::optional<DType>);

  Shape shape_;
  std::vector<Scalar> values_;
};

/// A tensor written out: `tensor({{1.0, 2.0}, {3.0, 4.0}})`. Without a `dtype`, real numbers give
/// float32, integers int32 and bools bool.
Tensor tensor(const TensorLiteral& values, std::optional<DType> dtype = {});

/// The elements as NumPy prints them, or a description if there are none to read.
std::string to_string(const Tensor& tensor);

/// Writes `to_string(tensor)`.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// Writes `to_string(shape)`.
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// Writes `to_string(dtype)`.
std::ostream& operator<<(std::ostream& stream, DType dtype);

/// A tensor that is zero outside some of its rows, such as the gradient of an embedding table.
struct IndexedSlices {
  Tensor values = {};   ///< One row for each index.
  Tensor indices = {};  ///< A vector of row numbers. Rows with the same number add up.
  Shape dense_shape = Shape::unknown_rank();  ///< The shape of the whole tensor.
};

/// The whole tensor. Needs `dense_shape`, and warns from 10^8 elements.
Tensor to_dense(const IndexedSlices& slices);

}  // namespace cornu
