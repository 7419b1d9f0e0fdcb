#include "gpu/backend.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "compiler/passes.h"
#include "gpu/bind/binders.h"
#include "gpu/codegen/device_library.h"

namespace cornu::detail::gpu {
namespace {

constinit thread_local std::uint64_t uncapturable_call_count = 0;

const KernelTable& kernel_table() {
  // Never destroyed, so that ops still work in the destructors of a user's static objects.
  static const KernelTable* const table = [] {
    auto* const binders = new KernelTable();
    add_generated_kernels(*binders);
    add_library_kernels(*binders);
    return binders;
  }();
  return *table;
}

/// Rounds up by at most an eighth, to a size that is likely to be asked for again.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return std::max((bytes + step - 1) / step * step, step);
}

}  // namespace

Gpu::Gpu(std::string name, std::unique_ptr<Runtime> runtime)
    : name_(std::move(name)),
      runtime_(std::move(runtime)),
      device_error_(runtime_->device_error()) {}

std::uint64_t Gpu::uncapturable_calls() { return uncapturable_call_count; }

void Gpu::submit(FunctionRef<void(Runtime&)> work) {
  const std::scoped_lock lock(mutex_);
  try {
    work(*runtime_);
  } catch (const std::runtime_error& error) {
    throw Error(name_, ": ", error.what());
  }
}

// A freed block can be reused at once, because its next user comes later in the one stream. Taking
// the lowest address makes a loop use the same ones in each iteration, which captured graphs need.
void* Gpu::allocate(std::size_t bytes) {
  ++uncapturable_call_count;
  const std::size_t size = block_size(bytes);
  void* memory = nullptr;
  submit([&](Runtime& runtime) {
    if (std::set<void*>& blocks = cached_blocks_[size]; !blocks.empty()) {
      memory = blocks.extract(blocks.begin()).value();
      return;
    }
    memory = runtime.allocate(size);
    if (memory == nullptr) {
      release_cached_blocks();
      memory = runtime.allocate(size);
    }
    if (memory == nullptr) {
      throw Error(name_, " is out of memory: ", bytes, " more bytes are needed, and ", held_bytes_,
                  " are in use. Use a smaller batch, or a mixed dtype policy.");
    }
    held_bytes_ += size;
  });
  return memory;
}

void Gpu::release(void* memory, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  cached_blocks_[block_size(bytes)].insert(memory);
}

void Gpu::release_cached_blocks() {
  for (auto& [size, blocks] : cached_blocks_) {
    while (!blocks.empty()) {
      runtime_->release(blocks.extract(blocks.begin()).value());
      held_bytes_ -= size;
    }
  }
}

void Gpu::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  if (direction != Direction::within) ++uncapturable_call_count;
  if (bytes == 0 || to == from) return;
  submit([&](Runtime& runtime) {
    if (direction == Direction::within) return runtime.copy(to, from, bytes);
    if (direction == Direction::upload) return runtime.upload(to, from, bytes);
    runtime.download(to, from, bytes);
    check_device_error();
  });
}

void Gpu::synchronize() {
  submit([](Runtime& runtime) { runtime.synchronize(); });
  check_device_error();
}

void Gpu::check_device_error() {
  submit([&](Runtime& runtime) {
    if (static_cast<const volatile DeviceError*>(device_error_)->kind == DeviceError::none) return;
    runtime.synchronize();  // So that the record is whole, and no queued kernel writes it again.
    const auto [kind, value, lowest, limit] = std::exchange(*device_error_, {});
    if (kind == DeviceError::label) {
      throw ValueError(name_, ": expected labels from 0 to ", limit - 1, " for ", limit,
                       " classes, but got ", value,
                       ". Number the classes from 0, with one output for each.");
    }
    throw ValueError(name_, ": a gather or scatter expected indices in [", lowest, ", ", limit,
                     "), but one is ", value, ".");
  });
}

Kernel Gpu::bind(const Signature& signature) {
  const auto found = kernel_table().find(&signature.op);
  KernelBuilder builder(*this, signature);
  return found != kernel_table().end() && found->second(builder) ? std::move(builder).build()
                                                                 : Kernel();
}

void Gpu::optimize(Graph& graph) {
  mark_invariant_values(graph);
  fuse_elementwise(graph);
}

std::shared_ptr<const JitKernel> Gpu::jit_kernel(std::string text) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = jit_kernels_.try_emplace(std::move(text));
  if (is_new) {
    entry->second = std::make_shared<JitKernel>();
    pending_kernels_.push_back(entry);
  }
  return entry->second;
}

// All kernels of a plan are bound before one runs, so a single call of NVRTC compiles them.
void Gpu::compile_pending_kernels() {
  std::erase_if(pending_kernels_, [&](JitKernels::iterator entry) {
    const bool is_unwanted = entry->second.use_count() == 1;
    if (is_unwanted) jit_kernels_.erase(entry);
    return is_unwanted;
  });
  std::string source = concat(device_library(), "\nnamespace cornu {\n");
  std::vector<std::string> names;
  for (const JitKernels::iterator entry : pending_kernels_) {
    names.push_back(
        concat("kernel_", jit_kernels_.size() - pending_kernels_.size() + names.size()));
    source += concat("CORNU_KERNEL(", names.back(), entry->first);
  }
  const std::vector<Runtime::KernelHandle> handles = runtime_->load(source + "}\n", names);
  for (std::size_t i = 0; i < handles.size(); ++i) pending_kernels_[i]->second->handle = handles[i];
  pending_kernels_.clear();
}

void Gpu::launch(const JitKernel& kernel, unsigned blocks, std::span<void*> addresses,
                 std::int64_t items) {
  submit([&](Runtime& runtime) {
    if (kernel.handle == nullptr) compile_pending_kernels();
    runtime.launch(kernel.handle, blocks, addresses, items);
  });
}

const DnnPlan* Gpu::plan(const DnnDescriptor& descriptor) {
  const DnnPlan* found = nullptr;
  submit([&](Runtime& runtime) {
    auto entry = plans_.find(descriptor);
    if (entry == plans_.end()) entry = plans_.emplace(descriptor, runtime.plan(descriptor)).first;
    found = entry->second.get();
  });
  return found;
}

}  // namespace cornu::detail::gpu
