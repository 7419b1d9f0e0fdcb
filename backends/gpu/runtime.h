#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cornu/framework/internal/communicator.h"

// All that cornu asks of a GPU. The plug-in implements it on CUDA's libraries and the tests on the
// host. A program may hold cornu as a static library, so nothing here refers to a symbol of cornu,
// and failures are thrown as `std::runtime_error`.

namespace cornu::detail::gpu {

/// The version of this interface. Raise it with each change but a rename, so that a stale plug-in
/// is refused.
inline constexpr int kInterfaceVersion = 4;

/// The threads in each block of a launch.
inline constexpr int kBlockThreads = 256;

/// The floating-point types, in the order of `DType`. The 16-bit ones are added up in float32.
enum class Real : std::uint8_t { float32, float64, float16, bfloat16 };

/// The arguments of a strided batch of column-major products, c = a times b, as BLAS has them.
struct Gemm {
  Real type = Real::float32;
  bool tf32 = false;
  bool transpose_a = false;
  bool transpose_b = false;
  int m = 0;
  int n = 0;
  int k = 0;
  int lda = 0;
  int ldb = 0;
  int ldc = 0;
  int batch = 1;
  std::int64_t stride_a = 0;
  std::int64_t stride_b = 0;
  std::int64_t stride_c = 0;
};

/// Which of cuDNN's functions to run. Each entry says what its arrays `a` and `b` are.
enum class DnnPass : std::uint8_t {
  convolution,      ///< The input and the filter.
  input_gradient,   ///< The output's gradient and the filter.
  filter_gradient,  ///< The input and the output's gradient.
  max_pool,         ///< The input. NaN wins.
  average_pool,     ///< The input. Padding does not count.
};

/// Describes a convolution or pooling in cuDNN's terms. Images are (batch, spatial..., channels), a
/// filter is (output channels, taps..., input channels of one group), and padding is symmetric.
struct DnnDescriptor {
  using Sizes = std::array<int, 3>;  ///< Depth, height and width.

  DnnPass pass = DnnPass::convolution;
  Real type = Real::float32;
  bool tf32 = false;
  int batch = 1;
  int input_channels = 1;
  int output_channels = 1;
  int groups = 1;
  Sizes input = {};
  Sizes output = {};
  Sizes taps = {};
  Sizes strides = {};
  Sizes dilations = {};
  Sizes padding = {};

  auto operator<=>(const DnnDescriptor&) const = default;
};

/// The alignment in bytes that the arrays of a `DnnPlan` must have.
inline constexpr std::size_t kDnnAlignment = 16;

/// A convolution or pooling whose algorithm has been chosen.
class DnnPlan {
 public:
  virtual ~DnnPlan() = default;
  virtual std::size_t workspace_bytes() const = 0;
  virtual void run(const void* a, const void* b, void* result, void* workspace) const = 0;
};

/// A CUDA graph: work that one call launches again, on the addresses that it was captured with.
class CapturedGraph {
 public:
  virtual ~CapturedGraph() = default;
  virtual void replay() const = 0;
};

/// Where kernels, which cannot throw, report the first index or label that is out of range.
/// device/indexing.cuh has the same struct.
struct DeviceError {
  enum Kind : std::uint8_t { none, index, label };

  std::int64_t kind;
  std::int64_t value;
  std::int64_t lowest;
  std::int64_t limit;
};

/// One GPU with one stream, whose work runs in order and asynchronously. Any thread may call it,
/// but only one at a time.
class Runtime {
 public:
  using KernelHandle = const void*;

  virtual ~Runtime() = default;

  /// Memory aligned to 256 bytes, or null if there is not enough.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Waits for the stream, then frees.
  virtual void release(void* memory) = 0;
  /// The error record, in zeroed host memory that kernels can write.
  virtual DeviceError* device_error() = 0;

  /// Copies from the host. `from` may be reused as soon as it returns.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Copies to the host, and waits for the stream.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Copies within the device.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for the stream.
  virtual void synchronize() = 0;

  /// Compiles `source` and returns its kernels with these `names`, which are never unloaded.
  virtual std::vector<KernelHandle> load(const std::string& source,
                                         std::span<const std::string> names) = 0;
  /// Launches a kernel, whose parameters are an array of `addresses` and the number of its `items`.
  virtual void launch(KernelHandle kernel, unsigned blocks, std::span<void*> addresses,
                      std::int64_t items) = 0;

  /// Launches a batch of matrix products.
  virtual void gemm(const Gemm& args, const void* a, const void* b, void* c) = 0;
  /// Chooses an algorithm for a convolution or pooling. Null if the library has none.
  virtual std::unique_ptr<DnnPlan> plan(const DnnDescriptor& descriptor) = 0;

  /// Captures what `work` launches, without running it. `work` must not allocate, upload or wait.
  virtual std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) = 0;

  /// As `Backend::make_communicator`. The result uses this stream, so its calls count as calls of
  /// this runtime.
  virtual std::unique_ptr<Communicator> make_communicator(const Rendezvous& group) = 0;
};

/// What the plug-in exports, as `cornu_cuda_plugin`. Only `open` needs a GPU.
struct Plugin {
  int version;
  std::unique_ptr<Runtime> (*open)(int ordinal);
  /// The machine code of `source` for an architecture, such as 90 for sm_90.
  std::string (*compile)(const std::string& source, int architecture);
  /// Throws unless cuDNN accepts `descriptor` and infers the same output sizes.
  void (*check)(const DnnDescriptor& descriptor);
};

}  // namespace cornu::detail::gpu
