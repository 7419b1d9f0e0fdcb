#include "dnn.h"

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

bool is_pooling(const DnnDescriptor& descriptor) { return descriptor.pass >= DnnPass::max_pool; }

/// The entries for cuDNN's two spatial axes, or its three if there is a depth.
Numbers spatial(const DnnDescriptor& descriptor, const DnnDescriptor::Sizes& sizes) {
  const bool is_flat =
      descriptor.input[0] == 1 && descriptor.taps[0] == 1 && descriptor.padding[0] == 0;
  return {sizes.begin() + (is_flat ? 1 : 0), sizes.end()};
}

/// cuDNN lists the channels second, wherever they are in memory.
Numbers dimensions(int count, int channels, Numbers sizes) {
  sizes.insert(sizes.begin(), {count, channels});
  return sizes;
}

/// A `DnnDescriptor` as cuDNN's own descriptors.
struct CudnnDescriptors {
  explicit CudnnDescriptors(const DnnDescriptor& descriptor) {
    constexpr cudnnDataType_t kTypes[] = {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF,
                                          CUDNN_DATA_BFLOAT16};
    const cudnnDataType_t type = kTypes[static_cast<int>(descriptor.type)];
    const Numbers taps = spatial(descriptor, descriptor.taps);
    const Numbers padding = spatial(descriptor, descriptor.padding);
    const Numbers strides = spatial(descriptor, descriptor.strides);
    const auto axes = static_cast<int>(taps.size());
    const Numbers given = dimensions(descriptor.batch, descriptor.output_channels,
                                     spatial(descriptor, descriptor.output));
    Numbers found(given.size());
    describe(input, type,
             dimensions(descriptor.batch, descriptor.input_channels,
                        spatial(descriptor, descriptor.input)));
    describe(output, type, given);

    if (is_pooling(descriptor)) {
      const cudnnPoolingMode_t mode = descriptor.pass == DnnPass::max_pool
                                          ? CUDNN_POOLING_MAX
                                          : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
      CORNU_CHECK(cudnnCreatePoolingDescriptor, pooling.out());
      CORNU_CHECK(cudnnSetPoolingNdDescriptor, pooling, mode, CUDNN_PROPAGATE_NAN, axes,
                  taps.data(), padding.data(), strides.data());
      CORNU_CHECK(cudnnGetPoolingNdForwardOutputDim, pooling, input, axes + 2, found.data());
    } else {
      CORNU_CHECK(cudnnCreateFilterDescriptor, filter.out());
      CORNU_CHECK(cudnnSetFilterNdDescriptor, filter, type, CUDNN_TENSOR_NHWC, axes + 2,
                  dimensions(descriptor.output_channels,
                             descriptor.input_channels / descriptor.groups, taps)
                      .data());
      CORNU_CHECK(cudnnCreateConvolutionDescriptor, convolution.out());
      CORNU_CHECK(cudnnSetConvolutionNdDescriptor, convolution, axes, padding.data(),
                  strides.data(), spatial(descriptor, descriptor.dilations).data(),
                  CUDNN_CROSS_CORRELATION, type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT);
      CORNU_CHECK(cudnnSetConvolutionGroupCount, convolution, descriptor.groups);
      CORNU_CHECK(cudnnSetConvolutionMathType, convolution, math_for(descriptor));
      CORNU_CHECK(cudnnGetConvolutionNdForwardOutputDim, convolution, input, filter, axes + 2,
                  found.data());
    }
    if (found != given) throw std::runtime_error("cuDNN finds other output sizes than cornu.");
  }

  /// cuDNN's default would take TF32 for float32.
  static cudnnMathType_t math_for(const DnnDescriptor& descriptor) {
    if (descriptor.type == Real::float64) return CUDNN_DEFAULT_MATH;
    return descriptor.type == Real::float32 && !descriptor.tf32 ? CUDNN_FMA_MATH
                                                                : CUDNN_TENSOR_OP_MATH;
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

/// cuDNN's alpha = 1 and beta = 0, which it reads as double for float64 data and else as float.
struct ScalingFactors {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};

  const void* factor(int value) const {
    return type == Real::float64 ? static_cast<const void*>(kDoubles + value) : kFloats + value;
  }
  const void* alpha() const { return factor(1); }
  const void* beta() const { return factor(0); }

  Real type;
};

class CudnnPlan final : public DnnPlan {
 public:
  CudnnPlan(int ordinal, cudnnHandle_t handle, const DnnDescriptor& descriptor)
      : ordinal_(ordinal), handle_(handle), descriptor_(descriptor), cudnn_(descriptor) {}

  /// Chooses an algorithm, and returns whether there is one.
  bool choose() {
    if (is_pooling(descriptor_)) return true;
    if (descriptor_.pass == DnnPass::convolution) {
      return choose_from<cudnnConvolutionFwdAlgoPerf_t>(cudnnGetConvolutionForwardAlgorithm_v7,
                                                        cudnnGetConvolutionForwardWorkspaceSize,
                                                        cudnn_.input, cudnn_.filter, cudnn_.output);
    }
    if (descriptor_.pass == DnnPass::input_gradient) {
      return choose_from<cudnnConvolutionBwdDataAlgoPerf_t>(
          cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataWorkspaceSize,
          cudnn_.filter, cudnn_.output, cudnn_.input);
    }
    return choose_from<cudnnConvolutionBwdFilterAlgoPerf_t>(
        cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnn_.input, cudnn_.output, cudnn_.filter);
  }

  std::size_t workspace_bytes() const override { return workspace_bytes_; }

  void run(const void* a, const void* b, void* result, void* workspace) const override {
    const DeviceGuard guard(ordinal_);
    const ScalingFactors scaling{descriptor_.type};
    switch (descriptor_.pass) {
      case DnnPass::convolution:
        return CORNU_CHECK(cudnnConvolutionForward, handle_, scaling.alpha(), cudnn_.input, a,
                           cudnn_.filter, b, cudnn_.convolution,
                           static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, scaling.beta(), cudnn_.output, result);
      case DnnPass::input_gradient:
        return CORNU_CHECK(cudnnConvolutionBackwardData, handle_, scaling.alpha(), cudnn_.filter, b,
                           cudnn_.output, a, cudnn_.convolution,
                           static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, scaling.beta(), cudnn_.input, result);
      case DnnPass::filter_gradient:
        return CORNU_CHECK(cudnnConvolutionBackwardFilter, handle_, scaling.alpha(), cudnn_.input,
                           a, cudnn_.output, b, cudnn_.convolution,
                           static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), workspace,
                           workspace_bytes_, scaling.beta(), cudnn_.filter, result);
      case DnnPass::max_pool:
      case DnnPass::average_pool:
        return CORNU_CHECK(cudnnPoolingForward, handle_, cudnn_.pooling, scaling.alpha(),
                           cudnn_.input, a, scaling.beta(), cudnn_.output, result);
    }
  }

 private:
  /// Takes the algorithm that cuDNN's heuristics rank first, among the direct ones that give the
  /// same bits at each run if there are any. Timing them instead could choose differently in each
  /// process.
  template <typename Candidate>
  bool choose_from(auto rank, auto measure, const auto& first, const auto& second,
                   const auto& result) {
    constexpr int kMaxCandidates = 32;
    std::vector<Candidate> candidates(kMaxCandidates);
    int count = 0;
    const cudnnStatus_t status = rank(handle_, first, second, cudnn_.convolution, result,
                                      kMaxCandidates, &count, candidates.data());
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
      const cudnnMathType_t wanted = CudnnDescriptors::math_for(descriptor_);
      CORNU_CHECK(cudnnSetConvolutionMathType, cudnn_.convolution,
                  wanted == CUDNN_FMA_MATH ? wanted : candidate.mathType);
      const cudnnStatus_t measured = measure(handle_, first, second, cudnn_.convolution, result,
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
  DnnDescriptor descriptor_;
  CudnnDescriptors cudnn_;
  int algorithm_ = 0;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<DnnPlan> make_dnn_plan(int ordinal, cudnnHandle_t handle,
                                       const DnnDescriptor& descriptor) {
  // The heuristics do not cover pooling, whose support for bfloat16 varies with the version, and
  // which refuses a batch that is larger than an axis of a grid.
  constexpr int kLargestPooledBatch = 65535;
  if (is_pooling(descriptor) &&
      (descriptor.type == Real::bfloat16 || descriptor.batch > kLargestPooledBatch)) {
    return nullptr;
  }
  auto plan = std::make_unique<CudnnPlan>(ordinal, handle, descriptor);
  return plan->choose() ? std::move(plan) : nullptr;
}

void check_dnn_descriptor(const DnnDescriptor& descriptor) {
  const CudnnDescriptors descriptors(descriptor);
}

}  // namespace cornu::detail::gpu
