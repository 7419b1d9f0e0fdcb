#include <cstring>

#include "compiler/passes.h"
#include "core/memory_pool.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/threads.h"
#include "cornu/kernels/thread_pool.h"

namespace cornu {
namespace detail {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }

  void* allocate(std::size_t bytes) override { return pool_allocate(bytes); }

  void release(void* memory, std::size_t bytes) noexcept override { pool_release(memory, bytes); }

  void copy(void* to, const void* from, std::size_t bytes, Direction) override {
    if (bytes > 0 && to != from) std::memcpy(to, from, bytes);
  }

  Kernel bind(const Signature& signature) override { return OpRegistry::cpu().bind(signature); }

  void optimize(Graph& graph) override {
    mark_steady_values(graph);
    rewrite_products(graph);
    pack_steady_recurrences(graph);
    slice_batches(graph);
    fuse_elementwise(graph);
    start_early(graph);
  }
};

}  // namespace

Backend& Backend::cpu() {
  // Never destroyed, so that ops still work in the destructors of a user's static objects.
  static auto* const backend = new CpuBackend();
  return *backend;
}

}  // namespace detail

int thread_count() { return kernels::thread_count(); }

void set_thread_count(int count) {
  if (count < 0) throw ValueError("the thread count must be 0 or more, but is ", count, ".");
  kernels::set_thread_count(count);
}

}  // namespace cornu
