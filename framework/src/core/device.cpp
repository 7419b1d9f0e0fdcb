#include "cornu/framework/device.h"

#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/catalog.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tensor_body.h"
#include "gpu/cuda.h"

namespace cornu {
namespace detail {
namespace {

Catalog<Backend*>& backends() {
  static auto* const catalog = new Catalog<Backend*>("device");
  return *catalog;
}

}  // namespace

void Backend::add(Backend& backend) { backends().add(backend.name(), &backend); }

Device Backend::device() {
  Device device;
  if (this != &cpu()) device.backend_ = this;
  return device;
}

Backend& backend_for(Inputs inputs) {
  if (Backend* const scoped = Ambient::current().backend) return *scoped;
  for (const Tensor& input : inputs) {
    if (Backend* const backend = TensorBody::of(input).backend) return *backend;
  }
  return Backend::cpu();
}

Tensor placed_on(Backend& backend, const Tensor& tensor) {
  Backend& source = Backend::of(tensor.device());
  if (&source == &backend) return tensor;
  Tensor copy = allocate(tensor.spec(), backend);
  const std::size_t bytes = byte_size(tensor.spec());
  if (&backend == &Backend::cpu()) {
    source.copy(address_of(copy), address_of(tensor), bytes, Backend::Direction::download);
  } else {
    backend.copy(address_of(copy), data_of(tensor), bytes, Backend::Direction::upload);
  }
  return copy;
}

}  // namespace detail

Device::Device(std::string_view name) {
  if (name == "cpu") return;
  if (name.starts_with("cuda")) {
    backend_ = &detail::gpu::cuda_backend(name);
  } else if (const auto added = detail::backends().find(name)) {
    backend_ = *added;
  } else {
    std::vector<std::string> known = detail::backends().names();
    known.insert(known.end(), {"cpu", "cuda"});
    detail::throw_unknown("device", name, known);
  }
}

std::string Device::name() const { return detail::Backend::of(*this).name(); }

DeviceScope::DeviceScope(const Device& device)
    : outer_(std::exchange(detail::Ambient::current().backend, &detail::Backend::of(device))) {}

DeviceScope::~DeviceScope() { detail::Ambient::current().backend = outer_; }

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
