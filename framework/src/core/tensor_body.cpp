#include "cornu/framework/internal/tensor_body.h"

#include <cstring>

#include "core/dtypes.h"
#include "core/memory_pool.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tracer.h"

namespace cornu {
namespace detail {
namespace {

[[noreturn]] void refuse_reading(const TensorBody& body) {
  if (body.kind == TensorBody::Kind::symbolic) {
    throw UsageError("this tensor, ", body.spec, ", is symbolic and has no values. Make a Network ",
                     "from it, and call that on data.");
  }
  if (Tracer::find(body.trace) == nullptr) refuse_escaped(body);
  throw UsageError("this tensor, ", body.spec,
                   ", is being traced, so it has no values yet. Branch ",
                   "on it with cond, loop on it with while_loop, read it in a host_function, or ",
                   "debug with run_functions_eagerly(true).");
}

void* host_copy_of(TensorBody& body) {
  void* copy = body.host_copy.load();
  if (copy != nullptr) return copy;
  const auto release = [&](void* block) { pool_release(block, body.bytes); };
  std::unique_ptr<void, decltype(release)> mine(pool_allocate(body.bytes), release);
  body.backend->copy(mine.get(), body.data, body.bytes, Backend::Direction::download);
  return body.host_copy.compare_exchange_strong(copy, mine.get()) ? mine.release() : copy;
}

}  // namespace

void TensorBody::refuse_undefined() {
  throw UsageError("this Tensor is undefined: it was never given a value, or stands for \"none\".");
}

Tensor TensorBody::make(Kind kind, const TensorSpec& spec) {
  Tensor tensor;
  tensor.body_ = new (pool_allocate(sizeof(TensorBody))) TensorBody;
  tensor.body_->kind = kind;
  tensor.body_->spec = spec;
  if (const Tracer* tracer = Frame::current().tracer()) tensor.body_->trace = tracer->id();
  return tensor;
}

std::size_t byte_size(const TensorSpec& spec) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(spec.shape.size(), size_of(spec.dtype), &bytes)) {
    throw ShapeError("a tensor of ", spec, " is too large.");
  }
  return bytes;
}

Tensor allocate(const TensorSpec& spec) {
  Tensor tensor = TensorBody::make(TensorBody::Kind::owner, spec);
  TensorBody& body = TensorBody::of(tensor);
  body.bytes = byte_size(spec);
  body.data = pool_allocate(body.bytes);
  return tensor;
}

Tensor allocate(const TensorSpec& spec, Backend& backend) {
  if (&backend == &cpu_backend()) return allocate(spec);
  Tensor tensor = TensorBody::make(TensorBody::Kind::owner, spec);
  TensorBody& body = TensorBody::of(tensor);
  body.backend = &backend;
  body.bytes = byte_size(spec);
  body.data = backend.allocate(body.bytes);
  return tensor;
}

void* address_of(const Tensor& tensor) {
  const TensorBody& body = TensorBody::of(tensor);
  if (body.kind >= TensorBody::Kind::traced) refuse_reading(body);
  return body.data;
}

void* data_of(const Tensor& tensor) {
  void* const address = address_of(tensor);
  TensorBody& body = TensorBody::of(tensor);
  return body.backend == nullptr ? address : host_copy_of(body);
}

Tensor alias(const Tensor& tensor, const Shape& shape) {
  void* const address = address_of(tensor);
  const TensorBody& source = TensorBody::of(tensor);
  Tensor result = TensorBody::make(TensorBody::Kind::borrower, {shape, source.spec.dtype});
  TensorBody& body = TensorBody::of(result);
  body.data = address;
  body.bytes = source.bytes;
  body.backend = source.backend;
  body.base = source.base.defined() ? source.base : tensor;
  return result;
}

void write_scalar(Scalar number, DType dtype, void* element) {
  if (dtype == DType::float32) {
    *static_cast<float*>(element) = static_cast<float>(number.real());
  } else if (is_complex(dtype)) {
    static_cast<float*>(element)[0] = static_cast<float>(number.real());
    static_cast<float*>(element)[1] = 0;
  } else if (is_floating(number.dtype())) {
    const double real = number.real();
    cpu_backend().convert(DType::float64, &real, dtype, element, 1);
  } else {
    const std::int64_t whole = number.whole();
    if (is_integer(dtype) && (whole < lowest_integer(dtype) || whole > highest_integer(dtype))) {
      throw ValueError("the number ", whole, " does not fit in ", dtype, ". Use a wider dtype.");
    }
    cpu_backend().convert(DType::int64, &whole, dtype, element, 1);
  }
}

Tensor scalar_tensor(Scalar number, DType dtype) {
  Tensor tensor = allocate({{}, dtype});
  write_scalar(number, dtype, TensorBody::of(tensor).data);
  return tensor;
}

Tensor mask_of(const Tensor& tensor) {
  return tensor.defined() ? TensorBody::of(tensor).mask : Tensor();
}

Tensor with_mask(const Tensor& tensor, const Tensor& mask) {
  const TensorBody& source = TensorBody::of(tensor);
  if (TensorBody::id(source.mask) == TensorBody::id(mask)) return tensor;
  Tensor result = detail::apply(kIdentity, {tensor});
  TensorBody& body = TensorBody::of(result);
  body.mask = mask;
  body.logits = source.logits;
  body.activation = source.activation;
  return result;
}

void remember_logits(const Tensor& probabilities, const Tensor& logits, ActivationKind activation) {
  // Skip logits that have logits of their own: they gain no accuracy, and the chain would grow
  // without bound.
  if (TensorBody::of(logits).logits.defined()) return;
  TensorBody& body = TensorBody::of(probabilities);
  body.logits = logits;
  body.activation = activation;
}

Tensor logits_of(const Tensor& probabilities, ActivationKind activation) {
  const TensorBody& body = TensorBody::of(probabilities);
  return body.activation == activation ? body.logits : Tensor();
}

}  // namespace detail

Tensor::Tensor(const Tensor& other) noexcept : body_(other.body_) {
  if (body_ != nullptr) body_->references.fetch_add(1, std::memory_order_relaxed);
}

void Tensor::release() noexcept {
  using detail::TensorBody;
  // The last owner needs no atomic write, since nobody is left to race with it.
  if (body_->references.load(std::memory_order_acquire) != 1 &&
      body_->references.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (body_->kind == TensorBody::Kind::owner && body_->data != nullptr) {
    if (body_->backend == nullptr) {
      detail::pool_release(body_->data, body_->bytes);
    } else {
      body_->backend->release(body_->data, body_->bytes);
    }
  }
  if (void* const copy = body_->host_copy.load(std::memory_order_relaxed)) {
    detail::pool_release(copy, body_->bytes);
  }
  body_->~TensorBody();
  detail::pool_release(body_, sizeof(TensorBody));
}

}  // namespace cornu
