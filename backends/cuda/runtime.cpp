#include "gpu/runtime.h"

#include <cstring>
#include <deque>

#include "compiler.h"
#include "dnn.h"
#include "nccl_communicator.h"
#include "status.h"
#include "uploader.h"

namespace cornu::detail::gpu {
namespace {

/// What cuBLAS's manual recommends for Hopper, its largest figure. With a workspace of ours, cuBLAS
/// allocates none while a graph is captured.
constexpr std::size_t kBlasWorkspace = std::size_t{32} << 20;

class CudaGraph final : public CapturedGraph {
 public:
  CudaGraph(int ordinal, cudaStream_t stream, cudaGraph_t graph)
      : ordinal_(ordinal), stream_(stream) {
    CORNU_CHECK(cudaGraphInstantiate, executable_.out(), graph, 0);
  }

  void replay() const override {
    const DeviceGuard guard(ordinal_);
    CORNU_CHECK(cudaGraphLaunch, executable_, stream_);
  }

 private:
  int ordinal_;
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

class CudaRuntime final : public Runtime {
 public:
  /// The GPU must be the thread's current one.
  explicit CudaRuntime(int ordinal) : ordinal_(ordinal) {
    int major = 0;
    int minor = 0;
    CORNU_CHECK(cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, ordinal);
    CORNU_CHECK(cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, ordinal);
    architecture_ = 10 * major + minor;
    CORNU_CHECK(cudaStreamCreateWithFlags, stream_.out(), cudaStreamNonBlocking);
    // With unified addressing, which every 64-bit Linux has, kernels use the host's address.
    CORNU_CHECK(cudaHostAlloc, device_error_.out(), sizeof(DeviceError), cudaHostAllocMapped);
    std::memset(device_error_, 0, sizeof(DeviceError));

    CORNU_CHECK(cudaMalloc, blas_workspace_.out(), kBlasWorkspace);
    CORNU_CHECK(cublasCreate, blas_.out());
    CORNU_CHECK(cublasSetStream, blas_, stream_);  // First, since it resets the workspace.
    CORNU_CHECK(cublasSetWorkspace, blas_, blas_workspace_, kBlasWorkspace);
    CORNU_CHECK(cublasSetMathMode, blas_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  }

  void* allocate(std::size_t bytes) override {
    const DeviceGuard guard(ordinal_);
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "cudaMalloc");
    return memory;
  }

  void release(void* memory) override {
    const DeviceGuard guard(ordinal_);
    synchronize();
    CORNU_CHECK(cudaFree, memory);
  }

  DeviceError* device_error() override { return static_cast<DeviceError*>(device_error_.get()); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const DeviceGuard guard(ordinal_);
    uploader_.upload(stream_, to, from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const DeviceGuard guard(ordinal_);
    CORNU_CHECK(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost, stream_);
    synchronize();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const DeviceGuard guard(ordinal_);
    CORNU_CHECK(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToDevice, stream_);
  }

  void synchronize() override {
    const DeviceGuard guard(ordinal_);
    CORNU_CHECK(cudaStreamSynchronize, stream_);
  }

  std::vector<KernelHandle> load(const std::string& source,
                                 std::span<const std::string> names) override {
    const DeviceGuard guard(ordinal_);
    const std::string cubin = compile(source, architecture_);
    auto& library = libraries_.emplace_back();
    CORNU_CHECK(cudaLibraryLoadData, library.out(), cubin.data(), nullptr, nullptr, 0, nullptr,
                nullptr, 0);
    std::vector<KernelHandle> kernels;
    for (const std::string& name : names) {
      cudaKernel_t kernel = nullptr;
      CORNU_CHECK(cudaLibraryGetKernel, &kernel, library, name.c_str());
      kernels.push_back(kernel);
    }
    return kernels;
  }

  void launch(KernelHandle kernel, unsigned blocks, std::span<void*> addresses,
              std::int64_t items) override {
    const DeviceGuard guard(ordinal_);
    void* parameters[] = {static_cast<void*>(addresses.data()), &items};
    CORNU_CHECK(cudaLaunchKernel, kernel, dim3(blocks), dim3(kBlockThreads), parameters, 0,
                stream_);
  }

  void gemm(const Gemm& args, const void* a, const void* b, void* c) override {
    constexpr cudaDataType kTypes[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};
    const DeviceGuard guard(ordinal_);
    const cudaDataType type = kTypes[static_cast<int>(args.type)];
    const auto run = [&](auto alpha, auto beta, cublasComputeType_t compute) {
      CORNU_CHECK(cublasGemmStridedBatchedEx, blas_, args.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                  args.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, args.m, args.n, args.k, &alpha, a,
                  type, args.lda, args.stride_a, b, type, args.ldb, args.stride_b, &beta, c, type,
                  args.ldc, args.stride_c, args.batch, compute, CUBLAS_GEMM_DEFAULT);
    };
    if (args.type == Real::float64) return run(1.0, 0.0, CUBLAS_COMPUTE_64F);
    run(1.0F, 0.0F, args.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }

  std::unique_ptr<DnnPlan> plan(const DnnDescriptor& descriptor) override {
    const DeviceGuard guard(ordinal_);
    if (dnn_ == nullptr) CORNU_CHECK(cudnnCreate, dnn_.out());
    CORNU_CHECK(cudnnSetStream, dnn_, stream_);
    return make_dnn_plan(ordinal_, dnn_, descriptor);
  }

  std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override {
    const DeviceGuard guard(ordinal_);
    Owned<cudaGraph_t, cudaGraphDestroy> graph;
    // The host program's other threads stay free to use CUDA meanwhile.
    CORNU_CHECK(cudaStreamBeginCapture, stream_, cudaStreamCaptureModeThreadLocal);
    try {
      work();
    } catch (...) {
      // This gives the stream back even if it fails, as it does once the capture is invalid.
      if (cudaStreamEndCapture(stream_, graph.out()) != cudaSuccess) cudaGetLastError();
      throw;
    }
    CORNU_CHECK(cudaStreamEndCapture, stream_, graph.out());
    return std::make_unique<CudaGraph>(ordinal_, stream_, graph);
  }

  std::unique_ptr<Communicator> make_communicator(const Rendezvous& group) override {
    return make_nccl_communicator(ordinal_, stream_, group);
  }

 private:
  int ordinal_;
  int architecture_ = 0;
  Stream stream_;
  Uploader uploader_;
  PinnedMemory device_error_;
  DeviceMemory blas_workspace_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  Owned<cudnnHandle_t, cudnnDestroy> dnn_;  // Made at first use, since that loads its engines.
  std::deque<Owned<cudaLibrary_t, cudaLibraryUnload>> libraries_;
};

std::unique_ptr<Runtime> open(int ordinal) {
  int count = 0;
  CORNU_CHECK(cudaGetDeviceCount, &count);
  if (ordinal >= count) {
    throw std::runtime_error("there is no such GPU: CUDA sees " + std::to_string(count) +
                             ", numbered from 0.");
  }
  const DeviceGuard guard(ordinal);
  return std::make_unique<CudaRuntime>(ordinal);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Plugin cornu_cuda_plugin = {
    kInterfaceVersion, open, compile, check_dnn_descriptor};

}  // namespace cornu::detail::gpu
