#include "backends/gpu/host_gpu.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <future>
#include <stdexcept>

#include "backends/gpu/host_libraries.h"
#include "gpu/codegen/device_library.h"
#include "gpu/cuda_plugin.h"
#include "support/files.h"

namespace cornu::detail::gpu {
namespace {

using Work = std::function<void()>;

/// Above every address that a process can have.
constexpr std::ptrdiff_t kDisguise = std::ptrdiff_t{1} << 54;

void* real(const void* address) {
  if (reinterpret_cast<std::intptr_t>(address) < kDisguise) {
    throw std::runtime_error("it was given a host address.");
  }
  return static_cast<std::byte*>(const_cast<void*>(address)) - kDisguise;
}

class HostRecording final : public Recording {
 public:
  HostRecording(HostState& state, std::vector<Work> works)
      : state_(state), works_(std::move(works)) {}

  void replay() const override {
    ++state_.replays;
    for (const Work& work : works_) work();
  }

 private:
  HostState& state_;
  std::vector<Work> works_;
};

class HostCommunicator final : public Communicator {
 public:
  explicit HostCommunicator(std::unique_ptr<Communicator> on_host) : on_host_(std::move(on_host)) {}

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    on_host_->all_reduce(real(numbers), count, dtype, reduction);
  }
  void broadcast(void* memory, std::int64_t bytes, int root) override {
    on_host_->broadcast(real(memory), bytes, root);
  }
  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    on_host_->all_gather(real(own), bytes, real(all));
  }
  void send(const void* memory, std::int64_t bytes, int to) override {
    on_host_->send(real(memory), bytes, to);
  }
  void receive(void* memory, std::int64_t bytes, int from) override {
    on_host_->receive(real(memory), bytes, from);
  }
  void sum_aside(void* numbers, std::int64_t count, DType dtype) override {
    on_host_->sum_aside(real(numbers), count, dtype);
  }
  void rejoin() override { on_host_->rejoin(); }

 private:
  std::unique_ptr<Communicator> on_host_;
};

class HostRuntime final : public Runtime {
 public:
  explicit HostRuntime(HostState& state) : state_(state) {}

  void* allocate(std::size_t bytes) override {
    require_no_recording();
    if (bytes > state_.free_bytes) return nullptr;
    state_.free_bytes -= bytes;
    auto* const memory = static_cast<std::byte*>(std::aligned_alloc(256, bytes));
    if (state_.computes) std::memset(memory, 0xFF, bytes);
    sizes_[memory] = bytes;
    return memory + kDisguise;
  }

  void release(void* memory) override {
    state_.free_bytes += sizes_.extract(real(memory)).mapped();
    std::free(real(memory));
  }

  Fault* fault() override { return &fault_; }

  void upload(void* to, const void* from, std::size_t bytes) override {
    require_no_recording();
    if (state_.computes) std::memcpy(real(to), from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    require_no_recording();
    state_.computes ? std::memcpy(to, real(from), bytes) : std::memset(to, 0, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    queue([=] { std::memcpy(real(to), real(from), bytes); });
  }

  void synchronize() override { require_no_recording(); }

  std::vector<KernelHandle> load(const std::string& source,
                                 std::span<const std::string> names) override {
    require_no_recording();
    ++state_.compilations;
    state_.new_kernels += source.substr(std::strlen(device_library()));
    void* const library = state_.computes ? compile(source) : nullptr;
    std::vector<KernelHandle> kernels;
    for (const std::string& name : names)
      kernels.push_back(library ? dlsym(library, name.c_str()) : this);
    return kernels;
  }

  void launch(KernelHandle kernel, unsigned blocks, std::span<void*> addresses,
              std::int64_t items) override {
    std::vector<void*> reals;
    for (void* const address : addresses) {
      reals.push_back(address == &fault_ || address == nullptr ? address : real(address));
    }
    using Entry = void(void* const* addresses, long long items, long long threads);
    queue([=, entry = reinterpret_cast<Entry*>(const_cast<void*>(kernel))] {
      entry(reals.data(), items, 1LL * blocks * kBlockThreads);
    });
  }

  void multiply(const Gemm& gemm, const void* a, const void* b, void* c) override {
    state_.products.emplace(gemm.type, gemm.tf32);
    queue([=] { multiply_on_host(gemm, real(a), real(b), real(c)); });
  }

  std::unique_ptr<WindowPlan> plan(const Windows& windows) override {
    if (CORNU_HAS_CUDA) cuda_plugin().check(windows);
    if (windows.pass < WindowPass::max_pool) state_.products.emplace(windows.type, windows.tf32);
    return std::make_unique<HostPlan>(*this, windows);
  }

  std::unique_ptr<Recording> record(const Work& work) override {
    if (!state_.can_record) throw std::runtime_error("this runtime cannot");
    std::vector<Work> works;
    recorded_ = &works;
    work();
    recorded_ = nullptr;
    return std::make_unique<HostRecording>(state_, std::move(works));
  }

  std::unique_ptr<Communicator> link(const Group& group) override {
    return state_.link ? std::make_unique<HostCommunicator>(state_.link(group)) : nullptr;
  }

 private:
  class HostPlan final : public WindowPlan {
   public:
    HostPlan(HostRuntime& runtime, const Windows& windows) : runtime_(runtime), windows_(windows) {}

    std::size_t workspace_bytes() const override { return 1000; }

    void run(const void* a, const void* b, void* result, void* workspace) const override {
      for (const void* address : std::initializer_list<const void*>{a, b, result, workspace}) {
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % kWindowAlignment, 0);
      }
      runtime_.queue([=, this] {
        std::memset(real(workspace), 0xFF, workspace_bytes());
        slide_on_host(windows_, real(a), real(b), real(result));
      });
    }

   private:
    HostRuntime& runtime_;
    Windows windows_;
  };

  static void* compile(const std::string& source) {
    // The loader knows a library by its path, so none may come twice.
    static int count = 0;
    const cornu::testing::TemporaryFolder folder;
    const std::string path = folder / concat("kernels", count++);
    std::ofstream(path + ".cpp") << source;
    const std::string command =
        concat(CORNU_HOST_COMPILER " -std=c++17 -w -ffp-contract=off -fPIC ",
               "-fvisibility-inlines-hidden -shared '", path, ".cpp' -o '", path, ".so'");
    // NOLINTNEXTLINE(bugprone-command-processor): the test makes the whole command.
    if (std::system(command.c_str()) != 0) throw std::runtime_error("the kernels do not compile.");
    void* const library = dlopen((path + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return library;
  }

  void require_no_recording() const {
    if (recorded_ != nullptr) throw std::logic_error("a recording cannot hold this call.");
  }

  void queue(Work work) {
    if (!state_.computes) work = [] {};
    if (recorded_ != nullptr) return recorded_->push_back(std::move(work));
    ++state_.launches;
    work();
  }

  HostState& state_;
  Fault fault_ = {};
  std::map<void*, std::size_t> sizes_;
  std::vector<Work>* recorded_ = nullptr;
};

}  // namespace

HostGpu& HostGpu::make(const std::string& name, HostState state) {
  static auto* const all = new std::vector<HostGpu*>();
  HostGpu& gpu = *all->emplace_back(new HostGpu{std::move(state), nullptr});
  gpu.backend = new Gpu(name, std::make_unique<HostRuntime>(gpu.state));
  return gpu;
}

::testing::AssertionResult HostGpu::new_kernels_compile() {
  const std::string kernels = std::exchange(state.new_kernels, {});
  if (!CORNU_HAS_CUDA || kernels.empty()) return ::testing::AssertionSuccess();
  const std::string source = device_library() + kernels;
  try {
    std::future<std::string> older =
        std::async(std::launch::async, cuda_plugin().compile, source, 80);
    for (const std::string& cubin : {cuda_plugin().compile(source, 90), older.get()}) {
      if (!cubin.starts_with("\177ELF"))
        return ::testing::AssertionFailure() << "no cubin came back";
    }
  } catch (const std::runtime_error& error) {
    return ::testing::AssertionFailure() << std::string(error.what()).substr(0, 4000);
  }
  return ::testing::AssertionSuccess();
}

HostGpu& OnDevice::host() {
  static HostGpu& gpu = HostGpu::make("host_gpu");
  return gpu;
}

Device OnDevice::device() {
  const char* const name = std::getenv("CORNU_TEST_DEVICE");
  return name != nullptr ? Device(name) : host().backend->device();
}

}  // namespace cornu::detail::gpu
