#include "windows.h"

#include <algorithm>
#include <vector>

#include "status.h"

namespace cornu::detail::gpu {
namespace {

// Whether an algorithm sums each window by itself. The others, Winograd's and the Fourier
// transform, spread a NaN or the rounding of a huge pixel over a whole tile.
bool is_direct(cudnnConvolutionFwdAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
}

bool is_direct(cudnnConvolutionBwdDataAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_0 ||
         algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
}

bool is_direct(cudnnConvolutionBwdFilterAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0 ||
         algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 ||
         algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
}

using Numbers = std::vector<int>;
using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

/// More would take memory from the model for little speed.
constexpr std::size_t kLargestWorkspace = std::size_t{512} << 20;

bool is_pooling(const Windows& windows) { return windows.pass >= WindowPass::max_pool; }

/// The entries for cuDNN's two spatial axes, or its three if there is a depth.
Numbers spatial(const Windows& windows, const Windows::Sizes& sizes) {
  const bool is_flat = windows.input[0] == 1 && windows.taps[0] == 1 && windows.padding[0] == 0;
  return {sizes.begin() + (is_flat ? 1 : 0), sizes.end()};
}

/// cuDNN lists the channels second, wherever they are in memory.
Numbers dimensions(int count, int channels, Numbers sizes) {
  sizes.insert(sizes.begin(), {count, channels});
  return sizes;
}

/// The descriptors of one pass.
struct Descriptors {
  explicit Descriptors(const Windows& windows) {
    constexpr cudnnDataType_t kTypes[] = {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF,
                                          CUDNN_DATA_BFLOAT16};
    const cudnnDataType_t type = kTypes[static_cast<int>(windows.type)];
    const Numbers taps = spatial(windows, windows.taps);
    const Numbers padding = spatial(windows, windows.padding);
    const Numbers strides = spatial(windows, windows.strides);
    const auto axes = static_cast<int>(taps.size());
    const Numbers given =
        dimensions(windows.batch, windows.output_channels, spatial(windows, windows.output));
    Numbers found(given.size());
    describe(input, type,
             dimensions(windows.batch, windows.input_channels, spatial(windows, windows.input)));
    describe(output, type, given);

    if (is_pooling(windows)) {
      const cudnnPoolingMode_t mode = windows.pass == WindowPass::max_pool
                                          ? CUDNN_POOLING_MAX
                                          : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
      CORNU_CHECK(cudnnCreatePoolingDescriptor, pooling.out());
      CORNU_CHECK(cudnnSetPoolingNdDescriptor, pooling, mode, CUDNN_PROPAGATE_NAN, axes,
                  taps.data(), padding.data(), strides.data());
      CORNU_CHECK(cudnnGetPoolingNdForwardOutputDim, pooling, input, axes + 2, found.data());
    } else {
      CORNU_CHECK(cudnnCreateFilterDescriptor, filter.out());
      CORNU_CHECK(cudnnSetFilterNdDescriptor, filter, type, CUDNN_TENSOR_NHWC, axes + 2,
                  dimensions(windows.output_channels, windows.input_channels / windows.groups, taps)
                      .data());
      CORNU_CHECK(cudnnCreateConvolutionDescriptor, convolution.out());
      CORNU_CHECK(cudnnSetConvolutionNdDescriptor, convolution, axes, padding.data(),
                  strides.data(), spatial(windows, windows.dilations).data(),
                  CUDNN_CROSS_CORRELATION, type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT);
      CORNU_CHECK(cudnnSetConvolutionGroupCount, convolution, windows.groups);
      CORNU_CHECK(cudnnSetConvolutionMathType, convolution, math_for(windows));
      CORNU_CHECK(cudnnGetConvolutionNdForwardOutputDim, convolution, input, filter, axes + 2,
                  found.data());
    }
    if (found != given) throw std::runtime_error("cuDNN finds other output sizes than cornu.");
  }

  /// cuDNN's default would take TF32 for float32.
  static cudnnMathType_t math_for(const Windows& windows) {
    if (windows.type == Real::float64) return CUDNN_DEFAULT_MATH;
    return windows.type == Real::float32 && !windows.tf32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH;
  }

  static void describe(TensorDescriptor& images, cudnnDataType_t type, const Numbers& sizes) {
    Numbers strides(sizes.size(), 1);
    int stride = sizes[1];
    for (std::size_t axis = sizes.size() - 1; axis >= 2; stride *= sizes[axis--]) {
      strides[axis] = stride;
    }
    strides[0] = stride;
    CORNU_CHECK(cudnnCreateTensorDescriptor, images.out());
    CORNU_CHECK(cudnnSetTensorNdDescriptor, images, type, static_cast<int>(sizes.size()),
                sizes.data(), strides.data());
  }

  TensorDescriptor input;
  TensorDescriptor output;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> convolution;
  Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor> pooling;
};

/// The factors of the new and the old result, which are double only for double data.
struct Blend {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};

  const void* factor(int value) const {
    return type == Real::float64 ? static_cast<const void*>(kDoubles + value) : kFloats + value;
  }
  const void* alpha() const { return factor(1); }
  const void* beta() const { return factor(0); }

  Real type;
};

class CudnnPlan final : public WindowPlan {
 public:
  CudnnPlan(int ordinal, cudnnHandle_t handle, const Windows& windows)
      : ordinal_(ordinal), handle_(handle), windows_(windows), about_(windows) {}

  /// Whether there is an algorithm.
  bool choose() {
    if (is_pooling(windows_)) return true;
    if (windows_.pass == WindowPass::convolution) {
      return choose_from<cudnnConvolutionFwdAlgoPerf_t>(cudnnGetConvolutionForwardAlgorithm_v7,
                                                        cudnnGetConvolutionForwardWorkspaceSize,
                                                        about_.input, about_.filter, about_.output);
    }
    if (windows_.pass == WindowPass::input_gradient) {
      return choose_from<cudnnConvolutionBwdDataAlgoPerf_t>(
          cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataWorkspaceSize,
          about_.filter, about_.output, about_.input);
    }
    return choose_from<cudnnConvolutionBwdFilterAlgoPerf_t>(
        cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        cudnnGetConvolutionBackwardFilterWorkspaceSize, about_.input, about_.output, about_.filter);
  }

  std::size_t workspace_bytes() const override { return workspace_bytes_; }

  void run(const void* a, const void* b, void* result, void* workspace) const override {
    const OnDevice current(ordinal_);
    const Blend blend{windows_.type};
    switch (windows_.pass) {
      case WindowPass::convolution:
        return CORNU_CHECK(cudnnConvolutionForward, handle_, blend.alpha(), about_.input, a,
                           about_.filter, b, about_.convolution,
                           static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, blend.beta(), about_.output, result);
      case WindowPass::input_gradient:
        return CORNU_CHECK(cudnnConvolutionBackwardData, handle_, blend.alpha(), about_.filter, b,
                           about_.output, a, about_.convolution,
                           static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, blend.beta(), about_.input, result);
      case WindowPass::filter_gradient:
        return CORNU_CHECK(cudnnConvolutionBackwardFilter, handle_, blend.alpha(), about_.input, a,
                           about_.output, b, about_.convolution,
                           static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, blend.beta(), about_.filter, result);
      case WindowPass::max_pool:
      case WindowPass::average_pool:
        return CORNU_CHECK(cudnnPoolingForward, handle_, about_.pooling, blend.alpha(),
                           about_.input, a, blend.beta(), about_.output, result);
    }
  }

 private:
  /// Takes the algorithm that cuDNN's heuristics rank first, among the direct ones that give the
  /// same bits at each run if there are any. Timing them instead could choose differently in each
  /// process.
  template <typename Candidate>
  bool choose_from(auto rank, auto measure, const auto& first, const auto& second,
                   const auto& result) {
    constexpr int kMostCandidates = 32;
    std::vector<Candidate> candidates(kMostCandidates);
    int count = 0;
    const cudnnStatus_t status = rank(handle_, first, second, about_.convolution, result,
                                      kMostCandidates, &count, candidates.data());
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
    check(status, "cuDNN's choice of an algorithm");
    candidates.resize(count);
    std::ranges::stable_partition(candidates, [](const Candidate& candidate) {
      return candidate.determinism == CUDNN_DETERMINISTIC;
    });
    std::ranges::stable_partition(
        candidates, [](const Candidate& candidate) { return is_direct(candidate.algo); });
    for (const Candidate& candidate : candidates) {
      if (candidate.status != CUDNN_STATUS_SUCCESS) continue;
      const cudnnMathType_t wanted = Descriptors::math_for(windows_);
      CORNU_CHECK(cudnnSetConvolutionMathType, about_.convolution,
                  wanted == CUDNN_FMA_MATH ? wanted : candidate.mathType);
      const cudnnStatus_t measured = measure(handle_, first, second, about_.convolution, result,
                                             candidate.algo, &workspace_bytes_);
      if (CUDNN_STATUS_CATEGORY(measured) == CUDNN_STATUS_NOT_SUPPORTED) continue;
      check(measured, "cuDNN's sizing of a workspace");
      algorithm_ = candidate.algo;
      if (workspace_bytes_ <= kLargestWorkspace) return true;
    }
    return false;
  }

  int ordinal_;
  cudnnHandle_t handle_;
  Windows windows_;
  Descriptors about_;
  int algorithm_ = 0;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<WindowPlan> plan_windows(int ordinal, cudnnHandle_t handle,
                                         const Windows& windows) {
  // The heuristics do not cover pooling, whose support for bfloat16 varies with the version, and
  // which refuses a batch that is larger than an axis of a grid.
  constexpr int kLargestPooledBatch = 65535;
  if (is_pooling(windows) &&
      (windows.type == Real::bfloat16 || windows.batch > kLargestPooledBatch)) {
    return nullptr;
  }
  auto plan = std::make_unique<CudnnPlan>(ordinal, handle, windows);
  return plan->choose() ? std::move(plan) : nullptr;
}

void check_windows(const Windows& windows) { const Descriptors descriptors(windows); }

}  // namespace cornu::detail::gpu
