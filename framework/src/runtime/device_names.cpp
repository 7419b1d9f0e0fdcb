#include <string>
#include <vector>

#include "cornu/framework/device.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/registry.h"

namespace cornu {

namespace {

using detail::Backend;

detail::Registry<Backend*>& backends() {
  static auto* const registry = new detail::Registry<Backend*>("device");
  return *registry;
}

}  // namespace

void detail::Backend::add(Backend& backend) { backends().add(backend.name(), &backend); }

Device::Device(std::string_view name) {
  if (name == "cpu") return;
  if (name.starts_with("cuda")) {
    backend_ = &detail::cuda_backend(name);
  } else if (const auto added = backends().find(name)) {
    backend_ = *added;
  } else {
    std::vector<std::string> known = backends().names();
    known.insert(known.end(), {"cpu", "cuda"});
    detail::throw_unknown("device", name, known);
  }
}

}  // namespace cornu
