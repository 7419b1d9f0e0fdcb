#include <cstring>

#include "compiler/passes.h"
#include "core/memory_pool.h"
#include "cornu/kernels/cast.h"
#include "cpu/bind/binders.h"
#include "cpu/passes/passes.h"

namespace cornu::detail {
namespace cpu {
namespace {

class CpuBackend final : public HostBackend {
 public:
  CpuBackend() {
    add_array_kernels(table_);
    add_attention_kernels(table_);
    add_batch_tile_kernel(table_);
    add_elementwise_kernels(table_);
    add_for_each_kernels(table_);
    add_gemm_kernels(table_);
    add_indexing_kernels(table_);
    add_linalg_kernels(table_);
    add_normalization_kernels(table_);
    add_numerics_kernels(table_);
    add_packing_kernel(table_);
    add_pooling_kernels(table_);
    add_random_kernels(table_);
    add_recurrence_kernels(table_);
    add_reduction_kernels(table_);
    add_row_update_kernel(table_);
    add_softmax_kernels(table_);
    add_update_kernels(table_);
  }

  std::string name() const override { return "cpu"; }

  void* allocate(std::size_t bytes) override { return pool_allocate(bytes); }
  void release(void* memory, std::size_t bytes) noexcept override { pool_release(memory, bytes); }
  void copy(void* to, const void* from, std::size_t bytes, Direction) override {
    if (bytes > 0 && to != from) std::memcpy(to, from, bytes);
  }

  void convert(DType from, const void* source, DType to, void* destination,
               std::int64_t count) override {
    if (is_complex(from) || is_complex(to)) {
      throw TypeError("cannot convert values of ", from, " to ", to,
                      ". Use real(), imag() or complex().");
    }
    kernels::cast(kernel_type(from), source, kernel_type(to), destination, count);
  }

  Kernel bind(const Signature& signature) override {
    const auto found = table_.find(&signature.op);
    return found == table_.end() ? Kernel() : found->second(signature);
  }

  void optimize(Graph& graph) override {
    mark_invariant_values(graph);
    select_kernels(graph);
    tile_batches(graph);
    fuse_elementwise(graph);
    start_early(graph);
  }

 private:
  KernelTable table_;
};

}  // namespace
}  // namespace cpu

HostBackend& cpu_backend() {
  // Never destroyed, so that ops still work in the destructors of a user's static objects.
  static auto* const backend = new cpu::CpuBackend();
  return *backend;
}

}  // namespace cornu::detail
