#include "runtime/slab.h"

#include <cstdint>

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

Slab::Slab(Backend& backend, std::size_t bytes) : backend_(backend) {
  if (bytes > 0) memory_ = allocate({{static_cast<std::int64_t>(bytes)}, DType::uint8}, backend);
}

std::size_t Slab::bytes_for(const TensorSpec& spec) {
  constexpr std::size_t kLine = 64;
  return (byte_size(spec) + kLine - 1) / kLine * kLine;
}

Tensor Slab::take(const TensorSpec& spec) {
  if (!memory_.defined() || used_ + bytes_for(spec) > TensorBody::of(memory_).bytes)
    return allocate(spec, backend_);
  Tensor part = alias(memory_, spec.shape);
  TensorBody& body = TensorBody::of(part);
  body.spec = spec;
  body.bytes = byte_size(spec);
  body.data = static_cast<std::byte*>(body.data) + used_;
  used_ += bytes_for(spec);
  return part;
}

}  // namespace cornu::detail
