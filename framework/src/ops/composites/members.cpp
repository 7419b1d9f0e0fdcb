// The members of the core's classes that are written in ops.

#include <utility>

#include "core/variables_in_use.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/tracer.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/numbers.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu {

Tensor Operand::as(DType dtype) const {
  return is_number_ ? detail::scalar_tensor(number_, dtype) : cast(tensor_, dtype);
}

Tensor Numbers::as(DType dtype) const {
  if (is_none()) throw ValueError("expected a number or an array for this option, found none");
  // Not `cast`, whose result would have no values in a trace.
  return Tensor::written_by({shape_, dtype}, [&](std::span<std::byte> bytes) {
    detail::cpu_backend().convert(DType::float64, values_.data(), dtype, bytes.data(),
                                  shape_.size());
  });
}

Tensor Variable::value() const {
  Tensor value = detail::read(*this);
  if (!body_->autocast) return value;
  return cast(value, detail::TraceContext::current().autocast.value_or(value.dtype()));
}

void Variable::assign(const Operand& value) const {
  detail::VariableBody& body = detail::VariableBody::of(*this);
  body.check_container();
  detail::VariablesInUse::check(*this, true);
  detail::OwnerlessVariables::note(*this);
  const DType dtype = body.spec.dtype;
  if (value.is_number() ? promote(value, body.value()) != dtype : value.dtype() != dtype) {
    throw TypeError("variable \"", body.name, "\" is ", dtype, ", but was assigned ", value.dtype(),
                    ". Use cast() first.");
  }
  Tensor tensor = value.as(dtype);
  if (value.is_number()) tensor = broadcast_to(tensor, body.spec.shape);
  if (tensor.shape() != body.spec.shape) {
    throw ShapeError("variable \"", body.name, "\" has shape ", body.spec.shape,
                     ", but was assigned a tensor of shape ", tensor.shape(), ".");
  }
  if (detail::Tracer* const tracer = detail::Frame::current().tracer()) {
    tracer->write(*this, tensor);
  } else {
    detail::Transaction::record(*this);
    body.store(std::move(tensor));
  }
}

void Variable::assign_add(const Operand& delta) const { assign(add(detail::read(*this), delta)); }

void Variable::assign_sub(const Operand& delta) const {
  assign(subtract(detail::read(*this), delta));
}

}  // namespace cornu
