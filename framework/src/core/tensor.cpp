#include "cornu/framework/tensor.h"

#include <algorithm>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/tensor_body.h"

namespace cornu {

using detail::TensorBody;

Tensor Tensor::copy_of(const void* data, std::size_t count, const TensorSpec& spec) {
  if (static_cast<std::size_t>(spec.shape.size()) != count) {
    throw ShapeError("the shape ", spec.shape, " needs ", spec.shape.size(), " values, but ", count,
                     " were given.");
  }
  return written_by(spec, [&](std::span<std::byte> bytes) {
    std::copy_n(static_cast<const std::byte*>(data), bytes.size(), bytes.data());
  });
}

Tensor Tensor::wrap(const void* data, const TensorSpec& spec, std::shared_ptr<const void> owner) {
  const std::size_t bytes = detail::byte_size(spec);
  if (data == nullptr && bytes > 0) throw ValueError("cannot wrap a null pointer as ", spec, ".");
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(spec.dtype) != 0) {
    throw ValueError("cannot wrap memory that is not aligned for ", spec.dtype,
                     ". Use Tensor::written_by to copy it.");
  }
  Tensor tensor = TensorBody::make(TensorBody::Kind::borrower, spec);
  tensor.body_->data = const_cast<void*>(data);
  tensor.body_->bytes = bytes;
  tensor.body_->user_owner = std::move(owner);
  return tensor;
}

Tensor Tensor::written_by(const TensorSpec& spec, FunctionRef<void(std::span<std::byte>)> write) {
  Tensor tensor = detail::allocate(spec);
  write({static_cast<std::byte*>(tensor.body_->data), tensor.body_->bytes});
  return tensor;
}

bool Tensor::has_values() const {
  return body_ != nullptr && body_->kind < TensorBody::Kind::traced;
}

const TensorSpec& Tensor::spec() const { return TensorBody::of(*this).spec; }

std::span<const std::byte> Tensor::bytes() const& {
  const void* const data = detail::data_of(*this);
  return {static_cast<const std::byte*>(data), body_->bytes};
}

const void* Tensor::data_as(DType wanted) const {
  if (dtype() != wanted) {
    throw TypeError("asked for values of ", wanted, ", but the tensor is ", spec(),
                    ". Use to_vector, which converts.");
  }
  return detail::data_of(*this);
}

Tensor Tensor::values_as(DType wanted) const {
  const void* const data = detail::data_of(*this);
  if (dtype() == wanted) return *this;
  return written_by({shape(), wanted}, [&](std::span<std::byte> bytes) {
    detail::cpu_backend().convert(dtype(), data, wanted, bytes.data(), size());
  });
}

void Tensor::require_one_element() const {
  detail::data_of(*this);
  if (size() != 1) {
    throw ShapeError("item() needs a tensor of one element, but its shape is ", shape(),
                     ". Use to_vector().");
  }
}

TensorLiteral::TensorLiteral(std::initializer_list<TensorLiteral> rows) {
  const Shape row_shape = rows.size() == 0 ? Shape() : rows.begin()->shape_;
  for (const TensorLiteral& row : rows) {
    if (row.shape_ != row_shape) {
      throw ShapeError("the rows of a tensor must have one shape, but there are ", row_shape,
                       " and ", row.shape_, ".");
    }
    values_.insert(values_.end(), row.values_.begin(), row.values_.end());
  }
  shape_ = row_shape.inserting(0, std::ssize(rows));
}

Tensor tensor(const TensorLiteral& values, std::optional<DType> dtype) {
  if (!dtype) {
    dtype = values.values_.empty() ? DType::float32 : DType::boolean;
    for (const Scalar& value : values.values_) dtype = promote(*dtype, value.dtype());
  }
  return Tensor::written_by({values.shape_, *dtype}, [&](std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < values.values_.size(); ++i) {
      detail::write_scalar(values.values_[i], *dtype, &bytes[i * size_of(*dtype)]);
    }
  });
}

}  // namespace cornu
