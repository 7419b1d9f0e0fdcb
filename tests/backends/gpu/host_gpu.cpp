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

/// Added to a host address to make a device address. It is above every valid one.
constexpr std::ptrdiff_t kDeviceOffset = std::ptrdiff_t{1} << 54;

void* host_address(const void* address) {
  if (reinterpret_cast<std::intptr_t>(address) < kDeviceOffset) {
    throw std::runtime_error("it was given a host address.");
  }
  return static_cast<std::byte*>(const_cast<void*>(address)) - kDeviceOffset;
}

class HostGraph final : public CapturedGraph {
 public:
  HostGraph(HostState& state, std::vector<Work> works) : state_(state), works_(std::move(works)) {}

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
    on_host_->all_reduce(host_address(numbers), count, dtype, reduction);
  }
  void broadcast(void* memory, std::int64_t bytes, int root) override {
    on_host_->broadcast(host_address(memory), bytes, root);
  }
  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    on_host_->all_gather(host_address(own), bytes, host_address(all));
  }
  void send(const void* memory, std::int64_t bytes, int to) override {
    on_host_->send(host_address(memory), bytes, to);
  }
  void receive(void* memory, std::int64_t bytes, int from) override {
    on_host_->receive(host_address(memory), bytes, from);
  }
  void all_reduce_async(void* numbers, std::int64_t count, DType dtype) override {
    on_host_->all_reduce_async(host_address(numbers), count, dtype);
  }
  void wait() override { on_host_->wait(); }

 private:
  std::unique_ptr<Communicator> on_host_;
};

class HostRuntime final : public Runtime {
 public:
  explicit HostRuntime(HostState& state) : state_(state) {}

  void* allocate(std::size_t bytes) override {
    require_no_capture();
    if (bytes > state_.free_bytes) return nullptr;
    state_.free_bytes -= bytes;
    auto* const memory = static_cast<std::byte*>(std::aligned_alloc(256, bytes));
    if (state_.computes) std::memset(memory, 0xFF, bytes);
    sizes_[memory] = bytes;
    return memory + kDeviceOffset;
  }

  void release(void* memory) override {
    state_.free_bytes += sizes_.extract(host_address(memory)).mapped();
    std::free(host_address(memory));
  }

  DeviceError* device_error() override { return &device_error_; }

  void upload(void* to, const void* from, std::size_t bytes) override {
    require_no_capture();
    if (state_.computes) std::memcpy(host_address(to), from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    require_no_capture();
    state_.computes ? std::memcpy(to, host_address(from), bytes) : std::memset(to, 0, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    queue([=] { std::memcpy(host_address(to), host_address(from), bytes); });
  }

  void synchronize() override { require_no_capture(); }

  std::vector<KernelHandle> load(const std::string& source,
                                 std::span<const std::string> names) override {
    require_no_capture();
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
    std::vector<void*> on_host;
    for (void* const address : addresses) {
      on_host.push_back(address == &device_error_ || address == nullptr ? address
                                                                        : host_address(address));
    }
    using Entry = void(void* const* addresses, long long items, long long threads);
    queue([=, entry = reinterpret_cast<Entry*>(const_cast<void*>(kernel))] {
      entry(on_host.data(), items, 1LL * blocks * kBlockThreads);
    });
  }

  void gemm(const Gemm& args, const void* a, const void* b, void* c) override {
    state_.gemm_types.emplace(args.type, args.tf32);
    queue([=] { gemm_on_host(args, host_address(a), host_address(b), host_address(c)); });
  }

  std::unique_ptr<DnnPlan> plan(const DnnDescriptor& descriptor) override {
    if (CORNU_HAS_CUDA) cuda_plugin().check(descriptor);
    if (descriptor.pass < DnnPass::max_pool)
      state_.gemm_types.emplace(descriptor.type, descriptor.tf32);
    return std::make_unique<HostPlan>(*this, descriptor);
  }

  std::unique_ptr<CapturedGraph> capture(const Work& work) override {
    if (!state_.can_capture) throw std::runtime_error("this runtime cannot");
    std::vector<Work> works;
    captured_ = &works;
    work();
    captured_ = nullptr;
    return std::make_unique<HostGraph>(state_, std::move(works));
  }

  std::unique_ptr<Communicator> make_communicator(const Rendezvous& group) override {
    return state_.make_communicator
               ? std::make_unique<HostCommunicator>(state_.make_communicator(group))
               : nullptr;
  }

 private:
  class HostPlan final : public DnnPlan {
   public:
    HostPlan(HostRuntime& runtime, const DnnDescriptor& descriptor)
        : runtime_(runtime), descriptor_(descriptor) {}

    std::size_t workspace_bytes() const override { return 1000; }

    void run(const void* a, const void* b, void* result, void* workspace) const override {
      for (const void* address : std::initializer_list<const void*>{a, b, result, workspace}) {
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % kDnnAlignment, 0);
      }
      runtime_.queue([=, this] {
        std::memset(host_address(workspace), 0xFF, workspace_bytes());
        dnn_on_host(descriptor_, host_address(a), host_address(b), host_address(result));
      });
    }

   private:
    HostRuntime& runtime_;
    DnnDescriptor descriptor_;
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

  void require_no_capture() const {
    if (captured_ != nullptr) throw std::logic_error("this call cannot be captured.");
  }

  void queue(Work work) {
    if (!state_.computes) work = [] {};
    if (captured_ != nullptr) return captured_->push_back(std::move(work));
    ++state_.launches;
    work();
  }

  HostState& state_;
  DeviceError device_error_ = {};
  std::map<void*, std::size_t> sizes_;
  std::vector<Work>* captured_ = nullptr;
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

HostGpu& DeviceTest::host() {
  static HostGpu& gpu = HostGpu::make("host_gpu");
  return gpu;
}

Device DeviceTest::device() {
  const char* const name = std::getenv("CORNU_TEST_DEVICE");
  return name != nullptr ? Device(name) : host().backend->device();
}

}  // namespace cornu::detail::gpu
