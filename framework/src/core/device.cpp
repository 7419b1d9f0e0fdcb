#include "cornu/framework/device.h"

#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tensor_body.h"

namespace cornu {
namespace detail {

Device Backend::device() {
  Device device;
  if (this != &cpu_backend()) device.backend_ = this;
  return device;
}

Backend& backend_for(Inputs inputs) {
  if (Backend* const scoped = TraceContext::current().backend) return *scoped;
  for (const Tensor& input : inputs) {
    if (Backend* const backend = TensorBody::of(input).backend) return *backend;
  }
  return cpu_backend();
}

Tensor placed_on(Backend& backend, const Tensor& tensor) {
  Backend& source = Backend::of(tensor.device());
  if (&source == &backend) return tensor;
  Tensor copy = allocate(tensor.spec(), backend);
  const std::size_t bytes = byte_size(tensor.spec());
  if (&backend == &cpu_backend()) {
    source.copy(address_of(copy), address_of(tensor), bytes, Backend::Direction::download);
  } else {
    backend.copy(address_of(copy), data_of(tensor), bytes, Backend::Direction::upload);
  }
  return copy;
}

}  // namespace detail

std::string Device::name() const { return detail::Backend::of(*this).name(); }

DeviceScope::DeviceScope(const Device& device)
    : outer_(std::exchange(detail::TraceContext::current().backend, &detail::Backend::of(device))) {
}

DeviceScope::~DeviceScope() { detail::TraceContext::current().backend = outer_; }

Device Tensor::device() const {
  detail::Backend* const backend = detail::TensorBody::of(*this).backend;
  return backend == nullptr ? Device() : backend->device();
}

Tensor Tensor::to(const Device& device) const {
  if (!has_values() || detail::is_tracing() || device == this->device()) return *this;
  Tensor copy = detail::placed_on(detail::Backend::of(device), *this);
  detail::Frame::current().for_each_observer([&](detail::Observer& observer) {
    observer.observe({detail::kIdentity, {this, 1}, {&copy, 1}, {}});
  });
  return copy;
}

}  // namespace cornu
