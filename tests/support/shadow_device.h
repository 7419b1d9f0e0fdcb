#pragma once

#include <sys/mman.h>

#include <cstring>
#include <set>
#include <string>

#include "cornu/framework/internal/backend.h"

namespace cornu::testing {

/// A second device, "shadow", that runs the CPU's kernels. Its addresses lie in pages that nobody
/// may touch and stand for real ones a fixed distance away, so host code that uses one crashes.
class ShadowDevice final : public detail::Backend {
 public:
  static ShadowDevice& get() {
    static auto* const instance = new ShadowDevice();
    return *instance;
  }

  std::string name() const override { return "shadow"; }

  void* allocate(std::size_t bytes) override {
    if (bytes > kSize - used_) throw Error("the shadow device is out of memory");
    ++live_blocks;
    return start_ + std::exchange(used_, used_ + (bytes / 64 + 1) * 64);
  }

  void release(void*, std::size_t) noexcept override { --live_blocks; }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    uploads += direction == Direction::upload ? 1 : 0;
    downloads += direction == Direction::download ? 1 : 0;
    if (bytes == 0) return;
    std::memmove(direction == Direction::download ? to : real(to),
                 direction == Direction::upload ? from : real(from), bytes);
  }

  detail::Kernel bind(const detail::Signature& signature) override {
    if (missing_ops.contains(std::string(signature.op.name))) return {};
    detail::Kernel kernel = detail::cpu_backend().bind(signature);
    if (!kernel) return {};
    kernel.run = [this, run = kernel.run, inputs = signature.inputs.size(),
                  outputs = signature.outputs.size()](const detail::Buffers& buffers) {
      std::vector<void*> addresses;
      addresses.reserve(inputs + outputs);
      for (std::size_t i = 0; i < inputs; ++i) addresses.push_back(real(buffers.inputs[i]));
      for (std::size_t i = 0; i < outputs; ++i) addresses.push_back(real(buffers.outputs[i]));
      run({addresses.data(), addresses.data() + inputs, real(buffers.scratch)});
    };
    return kernel;
  }

  void optimize(detail::Graph&) override {}

  std::set<std::string> missing_ops;
  int uploads = 0;
  int downloads = 0;
  int live_blocks = 0;

 private:
  static constexpr std::size_t kSize = std::size_t{1} << 28;

  ShadowDevice()
      : start_(static_cast<std::byte*>(mmap(nullptr, 2 * kSize, PROT_NONE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    mprotect(start_ + kSize, kSize, PROT_READ | PROT_WRITE);
    add(*this);
  }

  void* real(const void* address) const {
    if (address == nullptr) return nullptr;
    const auto offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start_);
    if (offset >= kSize) throw Error("the shadow device was given a host address");
    return start_ + kSize + offset;
  }

  std::byte* start_;
  std::size_t used_ = 0;
};

}  // namespace cornu::testing
