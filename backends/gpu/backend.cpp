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

constinit thread_local std::uint64_t contacts = 0;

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

/// Eight sizes to each doubling, so that a block soon serves again and wastes at most an eighth.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return std::max((bytes + step - 1) / step * step, step);
}

}  // namespace

Gpu::Gpu(std::string name, std::unique_ptr<Runtime> runtime)
    : name_(std::move(name)), runtime_(std::move(runtime)), fault_(runtime_->fault()) {}

std::uint64_t Gpu::host_contacts() { return contacts; }

void Gpu::submit(FunctionRef<void(Runtime&)> work) {
  const std::scoped_lock lock(mutex_);
  try {
    work(*runtime_);
  } catch (const std::runtime_error& error) {
    throw Error(name_, ": ", error.what());
  }
}

// A block can serve again at once, because its next user stands later in the one queue. Taking the
// lowest address makes a loop use the same ones at each turn, which its recordings depend on.
void* Gpu::allocate(std::size_t bytes) {
  ++contacts;
  const std::size_t size = block_size(bytes);
  void* memory = nullptr;
  submit([&](Runtime& runtime) {
    if (std::set<void*>& idle = idle_memory_[size]; !idle.empty()) {
      memory = idle.extract(idle.begin()).value();
      return;
    }
    memory = runtime.allocate(size);
    if (memory == nullptr) {
      release_idle_memory();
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
  idle_memory_[block_size(bytes)].insert(memory);
}

void Gpu::release_idle_memory() {
  for (auto& [size, idle] : idle_memory_) {
    while (!idle.empty()) {
      runtime_->release(idle.extract(idle.begin()).value());
      held_bytes_ -= size;
    }
  }
}

void Gpu::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  if (direction != Direction::within) ++contacts;
  if (bytes == 0 || to == from) return;
  submit([&](Runtime& runtime) {
    if (direction == Direction::within) return runtime.copy(to, from, bytes);
    if (direction == Direction::upload) return runtime.upload(to, from, bytes);
    runtime.download(to, from, bytes);
    report_fault();
  });
}

void Gpu::synchronize() {
  submit([](Runtime& runtime) { runtime.synchronize(); });
  report_fault();
}

void Gpu::report_fault() {
  submit([&](Runtime& runtime) {
    if (static_cast<const volatile Fault*>(fault_)->kind == Fault::none) return;
    runtime.synchronize();  // So that the record is whole, and no queued kernel writes it again.
    const auto [kind, value, lowest, limit] = std::exchange(*fault_, {});
    if (kind == Fault::label) {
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
  KernelBuilder steps(*this, signature);
  return found != kernel_table().end() && found->second(steps) ? std::move(steps).kernel()
                                                               : Kernel();
}

void Gpu::optimize(Graph& graph) {
  mark_invariant_values(graph);
  fuse_elementwise(graph);
}

std::shared_ptr<const Code> Gpu::code(std::string text) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = codes_.try_emplace(std::move(text));
  if (is_new) {
    entry->second = std::make_shared<Code>();
    waiting_codes_.push_back(entry);
  }
  return entry->second;
}

// All kernels of a plan are bound before one runs, so they share one start of the compiler.
void Gpu::compile_waiting_codes() {
  std::erase_if(waiting_codes_, [&](Codes::iterator entry) {
    const bool is_unwanted = entry->second.use_count() == 1;
    if (is_unwanted) codes_.erase(entry);
    return is_unwanted;
  });
  std::string source = concat(device_library(), "\nnamespace cornu {\n");
  std::vector<std::string> names;
  for (const Codes::iterator entry : waiting_codes_) {
    names.push_back(concat("kernel_", codes_.size() - waiting_codes_.size() + names.size()));
    source += concat("CORNU_KERNEL(", names.back(), entry->first);
  }
  const std::vector<Runtime::KernelHandle> handles = runtime_->load(source + "}\n", names);
  for (std::size_t i = 0; i < handles.size(); ++i) waiting_codes_[i]->second->handle = handles[i];
  waiting_codes_.clear();
}

void Gpu::launch(const Code& code, unsigned blocks, std::span<void*> addresses,
                 std::int64_t items) {
  submit([&](Runtime& runtime) {
    if (code.handle == nullptr) compile_waiting_codes();
    runtime.launch(code.handle, blocks, addresses, items);
  });
}

const WindowPlan* Gpu::plan(const Windows& windows) {
  const WindowPlan* found = nullptr;
  submit([&](Runtime& runtime) {
    auto entry = plans_.find(windows);
    if (entry == plans_.end()) entry = plans_.emplace(windows, runtime.plan(windows)).first;
    found = entry->second.get();
  });
  return found;
}

}  // namespace cornu::detail::gpu
