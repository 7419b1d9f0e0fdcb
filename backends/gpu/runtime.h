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

/// Rises with each change to this header.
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

/// What is computed over windows, from the arrays `a` and `b`.
enum class WindowPass : std::uint8_t {
  convolution,      ///< From the input and the filter.
  input_gradient,   ///< From the output's gradient and the filter.
  filter_gradient,  ///< From the input and the output's gradient.
  max_pool,         ///< From the input. NaN wins.
  average_pool,     ///< From the input. Padding does not count.
};

/// A convolution or pooling as cuDNN has it: images are (batch, spatial..., channels), a filter is
/// (output channels, taps..., input channels of one group), and both ends have the same padding.
struct Windows {
  using Sizes = std::array<int, 3>;  ///< Depth, height and width.

  WindowPass pass = WindowPass::convolution;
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

  auto operator<=>(const Windows&) const = default;
};

/// The arrays of a pass start at a multiple of so many bytes.
inline constexpr std::size_t kWindowAlignment = 16;

/// One pass over windows, with its algorithm chosen.
class WindowPlan {
 public:
  virtual ~WindowPlan() = default;
  virtual std::size_t workspace_bytes() const = 0;
  virtual void run(const void* a, const void* b, void* result, void* workspace) const = 0;
};

/// Work that can be queued again in one call, on the addresses that it was recorded with.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() const = 0;
};

/// Where a kernel leaves word of the first bad value that it meets. See device/indexing.cuh.
struct Fault {
  enum Kind : std::uint8_t { none, index, label };

  std::int64_t kind;
  std::int64_t value;
  std::int64_t lowest;
  std::int64_t limit;
};

/// One GPU, with one queue of work that runs in order while the caller goes on. Any thread may call
/// it, but only one at a time.
class Runtime {
 public:
  using KernelHandle = const void*;

  virtual ~Runtime() = default;

  /// Memory aligned to 256 bytes, or null if there is not enough.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Waits for the queue, then frees.
  virtual void release(void* memory) = 0;
  /// Zeroed host memory that kernels can write too.
  virtual Fault* fault() = 0;

  /// Has read all of `from` when it returns.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for the queue.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for the queue.
  virtual void synchronize() = 0;

  /// Compiles `source`, and gives its kernels with these `names`, which stay for good.
  virtual std::vector<KernelHandle> load(const std::string& source,
                                         std::span<const std::string> names) = 0;
  /// Queues a kernel, whose parameters are an array of `addresses` and the number of its `items`.
  virtual void launch(KernelHandle kernel, unsigned blocks, std::span<void*> addresses,
                      std::int64_t items) = 0;

  virtual void multiply(const Gemm& gemm, const void* a, const void* b, void* c) = 0;
  /// Null if the library has no algorithm for the case.
  virtual std::unique_ptr<WindowPlan> plan(const Windows& windows) = 0;

  /// Records, and does not run, what `work` queues. That must not allocate, upload or wait.
  virtual std::unique_ptr<Recording> record(const std::function<void()>& work) = 0;

  /// As `Backend::link`. Calls of the result are calls of this runtime, and join its queue.
  virtual std::unique_ptr<Communicator> link(const Group& group) = 0;
};

/// What the plug-in exports, as `cornu_cuda_plugin`. Only `open` needs a GPU.
struct Plugin {
  int version;
  std::unique_ptr<Runtime> (*open)(int ordinal);
  /// The machine code of `source` for an architecture, such as 90 for sm_90.
  std::string (*compile)(const std::string& source, int architecture);
  /// Throws unless cuDNN accepts the descriptors of `windows` and finds the same output sizes.
  void (*check)(const Windows& windows);
};

}  // namespace cornu::detail::gpu
