// Whole training steps, and what the backend does around its kernels.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <chrono>
#include <cstdio>

#include "backends/gpu/host_gpu.h"
#include "backends/gpu/workloads.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/gpu.h"
#include "gpu/cuda_plugin.h"
#include "support/op_checks.h"

namespace cornu::detail::gpu {
namespace {

using benchmarks::Workload;
using benchmarks::workloads;
using checks::agree;
using checks::List;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Training : public DeviceTest {};

/// The weights after some steps on batches of 2, and then the predictions.
List trained(const Workload& workload, const Device& device, std::int64_t steps,
             FunctionRef<Ref<Optimizer>()> optimizer) {
  const Batch data = workload.samples(2 * steps);
  const DeviceScope scope(device);
  Model model = workload.build(optimizer());
  model.fit(data.x, data.y, {.batch_size = 2, .shuffle = false});
  List results = model.layer()->get_weights();
  EXPECT_EQ(results[0].device(), device);
  results.push_back(model.predict_on_batch(data.x));
  return results;
}

// Adam would blow up the rounding in gradients that should be zero, such as that of a key's bias.
TEST_F(Training, GivesTheWeightsOfTheCpuOnEveryWorkload) {
  for (const Workload& workload : workloads()) {
    const auto run = [&](const Device& where) {
      return trained(workload, where, 1,
                     [] { return make<SGD>({.learning_rate = 0.01, .momentum = 0.9}); });
    };
    // Its 15 normalizations over two samples magnify float32's rounding too much to compare.
    const bool is_ill_conditioned = std::string_view(workload.name) == "mobilenet";
    set_dtype_policy(is_ill_conditioned ? "float64" : "float32");
    EXPECT_TRUE(agree(run(device()), run(Device()), is_ill_conditioned ? 1e-8 : 1e-4))
        << workload.name;
    set_dtype_policy("float32");
  }
  host().state.new_kernels.clear();  // Those for the real batch sizes are compiled below.
}

TEST_F(Training, GivesTheWeightsOfTheCpuOverReplayedSteps) {
  const Workload& mlp = workloads()[1];
  const auto run = [&](const Device& where) {
    return trained(mlp, where, 6, [] { return make<Adam>({.epsilon = 1e-4}); });
  };
  EXPECT_TRUE(agree(run(device()), run(Device()), 1e-5));
}

TEST_F(Training, MultipliesInSixteenBitsUnderAMixedPolicy) {
  for (const auto& [policy, type] :
       {std::pair("mixed_float16", Real::float16), {"mixed_bfloat16", Real::bfloat16}}) {
    const auto run = [&](const Device& where) {
      return trained(workloads()[2], where, 2, [] { return make<SGD>(); });
    };
    host().state.gemm_types.clear();
    set_dtype_policy(policy);
    EXPECT_TRUE(agree(run(device()), run(Device()), checks::rounding_of(static_cast<DType>(type))))
        << policy;
    set_dtype_policy("float32");
    if (device() == host().backend->device()) {
      EXPECT_THAT(host().state.gemm_types, ElementsAre(std::pair(type, false)));
    }
  }
  EXPECT_TRUE(host().new_kernels_compile());
}

TEST_F(Training, ReportsBadLabelsAndIndicesAndGoesOn) {
  const Batch data = workloads()[0].samples(2);
  const DeviceScope scope(device());
  Model model = workloads()[0].build();
  EXPECT_FAILS(model.fit(data.x, tensor({1, 7}), {.batch_size = 2}), "for 2 classes, but got 7");
  EXPECT_FAILS(gather(tensor({1.0F, 2.0F}), tensor({0, -3})).to_vector(),
               "in [0, 2), but one is -3");
  EXPECT_GT(model.fit(data.x, data.y, {.batch_size = 2})["loss"][0], 0);
}

TEST_F(Training, ChoosesBranchesOnTheHostAtEachCall) {
  const Function choose = function([](const Tensor& x) {
    return cond(sum(x) > 0, [&] { return x * 2; }, [&] { return x - 1; });
  });
  const DeviceScope scope(device());
  for (const float x : {1.0F, 1.0F, 1.0F, -1.0F, 3.0F}) {
    EXPECT_THAT(choose(tensor({x})).tensor().to_vector(), ElementsAre(x > 0 ? x * 2 : x - 1));
  }
}

TEST_F(Training, ConvolvesTheOddlySizedSlicesOfALoop) {
  const Tensor frames = random::normal({3, 1, 5, 5, 3});
  const Tensor kernel = random::normal({3, 3, 3, 1});
  const auto run = [&](const Device& where) {
    const DeviceScope scope(where);
    const Function filter = function([&](const Tensor& all) {
      const auto body = [&](const Tensor& carry, const Tensor& frame) {
        return ScanResult{carry, conv(frame, kernel)};
      };
      const auto [carry, results] = scan(body, zeros({}), all);
      return results;
    });
    return List{filter(frames).tensor()};
  };
  EXPECT_TRUE(agree(run(device()), run(Device()), 1e-5));
}

// Prints the times that scripts/gpu-check compares with PyTorch's.
TEST_F(Training, DISABLED_TimesEveryWorkload) {
  constexpr std::int64_t kSteps = 100;
  for (const Workload& workload : workloads()) {
    const Batch data = workload.samples(kSteps * workload.batch_size);
    const DeviceScope scope(device());
    Model model = workload.build();
    model.fit(data.x, data.y, {.batch_size = workload.batch_size});
    const auto start = std::chrono::steady_clock::now();
    model.fit(data.x, data.y, {.batch_size = workload.batch_size});
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::printf("step %s %g\n", workload.name, time.count() / kSteps);
  }
}

TEST(Workloads, ReplayAsOneGraphWhoseKernelsCompile) {
  HostGpu& gpu = HostGpu::make("idle_gpu", {.computes = false});
  for (const Workload& workload : workloads()) {
    const Batch data = workload.samples(workload.batch_size);
    const DeviceScope scope(gpu.backend->device());
    Model model = workload.build();
    const auto fit = [&](std::int64_t steps) {
      const HostState before = gpu.state;
      model.fit(
          Dataset::from_function(steps, [&](std::int64_t) -> Tree { return {data.x, data.y}; }));
      return std::pair(gpu.state.launches - before.launches, gpu.state.replays - before.replays);
    };
    fit(8);
    const auto [launches, replays] = fit(4);
    // A step that fell back to the CPU would not be captured.
    EXPECT_EQ(fit(9), std::pair(launches, replays + 5)) << workload.name;
    model.predict_on_batch(data.x);
  }
  EXPECT_TRUE(gpu.new_kernels_compile());
}

TEST(Backend, RunsAStepThatCannotBeCaptured) {
  std::string warning;
  set_warning_handler([&](std::string_view text) { warning = text; });
  const DeviceScope scope(HostGpu::make("plain_gpu", {.can_capture = false}).backend->device());
  const Function twice = function([](const Tensor& x) { return x + x; });
  for (const float x : {1.0F, 2.0F, 3.0F}) {
    EXPECT_THAT(twice(tensor({x})).tensor().to_vector(), ElementsAre(2 * x));
  }
  set_warning_handler({});
  EXPECT_THAT(warning, HasSubstr("could not capture a step"));
}

TEST(Backend, CompilesAnElementwiseKernelOnceForAllShapes) {
  HostGpu& gpu = HostGpu::make("idle_gpu", {.computes = false});
  const List inputs = {ones({3}), ones({4, 5}), ones({3})};
  const DeviceScope scope(gpu.backend->device());
  for (const Tensor& x : inputs) exp(x);
  EXPECT_EQ(gpu.state.compilations, 1);
}

TEST(Backend, UsesTf32OnlyOnRequest) {
  HostGpu& gpu = HostGpu::make("idle_gpu", {.computes = false});
  const DeviceScope scope(gpu.backend->device());
  for (const bool allowed : {true, false}) {
    allow_tf32(allowed);
    gpu.state.gemm_types.clear();
    matmul(ones({2, 2}), ones({2, 2}));
    conv(ones({1, 4, 2}), ones({2, 2, 2}));
    EXPECT_THAT(gpu.state.gemm_types, ElementsAre(std::pair(Real::float32, allowed)));
  }
}

TEST(Backend, FreesCachedBlocksBeforeItRunsOut) {
  const Device small = HostGpu::make("small_gpu", {.free_bytes = 1 << 20}).backend->device();
  zeros({200'000}).to(small);
  const Tensor kept = zeros({150'000}).to(small);
  EXPECT_FAILS(zeros({150'000}).to(small), "small_gpu is out of memory: 600000 more bytes");
}

TEST(Cuda, ExplainsWhyItCannotBeOpened) {
  for (const char* name : {"cuda:", "cuda:-1", "cuda:1x", "cuda0"}) {
    EXPECT_FAILS(Device(name), "such as \"cuda\" or \"cuda:1\"");
  }
  EXPECT_FAILS(Device("coda"), "Did you mean \"cuda\"?");
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has a driver";
  EXPECT_FAILS(Device("cuda"), "device \"cuda\": there is no NVIDIA driver");
  if (!CORNU_HAS_CUDA) return;
  EXPECT_THAT([] { cuda_plugin().open(0); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("cudaGetDeviceCount failed")));
}

}  // namespace
}  // namespace cornu::detail::gpu
