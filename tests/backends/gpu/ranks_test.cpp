// GPU tensors between three ranks. The tests are disabled but for the run under mpirun.

#include "backends/gpu/host_gpu.h"
#include "cornu/cornu.h"
#include "distribute/near.h"
#include "transport.h"

namespace cornu::detail::gpu {
namespace {

using cornu::testing::expect_near;
using distribute::rank;

int direct_calls = 0;
/// A log of the sums: the count of each, negated for an asynchronous one, and 0 for a wait.
std::vector<std::int64_t> sums;

/// Emulates NCCL on MPI. Like NCCL, it knows the processes by their ranks within its group.
class FakeCommunicator final : public Communicator {
 public:
  explicit FakeCommunicator(const Rendezvous& group) : ranks_(group.size) {
    const int own = rank();
    group.all_gather(&own, sizeof own, ranks_.data());
    EXPECT_EQ(ranks_[group.rank], own);
  }

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    sums.push_back(count);
    counted().all_reduce(numbers, count, dtype, reduction);
  }
  /// As late as may be, so that whatever touches the numbers too soon spoils the result.
  void all_reduce_async(void* numbers, std::int64_t count, DType dtype) override {
    sums.push_back(-count);
    deferred_.emplace_back([=] { counted().all_reduce(numbers, count, dtype, Reduction::sum); });
  }
  void wait() override {
    sums.push_back(0);
    for (const auto& sum : std::exchange(deferred_, {})) sum();
  }
  void broadcast(void* memory, std::int64_t bytes, int root) override {
    counted().broadcast(memory, bytes, ranks_.at(root));
  }
  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    counted().all_gather(own, bytes, all);
  }
  void send(const void* memory, std::int64_t bytes, int to) override {
    counted().send(memory, bytes, ranks_.at(to));
  }
  void receive(void* memory, std::int64_t bytes, int from) override {
    counted().receive(memory, bytes, ranks_.at(from));
  }

 private:
  static Communicator& counted() {
    ++direct_calls;
    return transport();
  }

  std::vector<int> ranks_;
  std::vector<std::function<void()>> deferred_;
};

Device nccl_gpu() {
  const auto make_communicator = [](const Rendezvous& group) {
    return std::make_unique<FakeCommunicator>(group);
  };
  static const Device device =
      HostGpu::make("linked", {.make_communicator = make_communicator}).backend->device();
  return device;
}

Device gpu_without_nccl() {
  static const Device device = HostGpu::make("lone").backend->device();
  return device;
}

Tensor row_of(int owner) { return tensor({1.0F, -2.0F}) * (owner + 1); }

TEST(DISABLED_Ranks, CollectivesGoDirectlyOrThroughTheHost) {
  for (const Device& device : {nccl_gpu(), gpu_without_nccl()}) {
    const Tensor own = row_of(rank()).to(device);
    direct_calls = 0;
    const Tensor total = distribute::all_reduce(own);
    EXPECT_EQ(total.device(), device);
    expect_near(total, row_of(5));
    expect_near(distribute::broadcast(own, 2), row_of(2));
    expect_near(distribute::all_gather(own), stack({row_of(0), row_of(1), row_of(2)}));
    EXPECT_EQ(direct_calls, device == nccl_gpu() ? 3 : 0);
  }
}

TEST(DISABLED_Ranks, SendBetweenAnyTwoDevices) {
  if (rank() == 0) return;
  const std::pair<Device, Device> pairs[] = {{nccl_gpu(), nccl_gpu()},
                                             {gpu_without_nccl(), gpu_without_nccl()},
                                             {nccl_gpu(), Device()},
                                             {Device(), nccl_gpu()}};
  for (const auto& [first, second] : pairs) {
    const Device device = rank() == 1 ? first : second;
    const Tensor own = row_of(rank()).to(device);
    const Tensor expected = row_of(3 - rank());
    const DeviceScope scope(device);
    direct_calls = 0;
    if (rank() == 2) distribute::send(own, 1);
    const Tensor other = distribute::receive(own.spec(), 3 - rank());
    if (rank() == 1) distribute::send(own, 2);
    EXPECT_EQ(other.device(), device);
    expect_near(other, expected);
    EXPECT_EQ(direct_calls, first == second && first == nccl_gpu() ? 2 : 0);
  }
}

TEST(DISABLED_Ranks, AreToldIfOnlySomeUseAGpu) {
  const Tensor own = row_of(0).to(rank() == 0 ? Device() : nccl_gpu());
  EXPECT_THAT([&] { distribute::all_reduce(own); },
              ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr("GPU")));
}

TEST(DISABLED_Ranks, TrainOnGpusAsOneProcessDoesOnTheCpu) {
  const Tensor x = random::normal({16, 3}, 0, 1, DType::float32, std::int64_t{1});
  const Tensor y = random::normal({16, 2}, 0, 1, DType::float32, std::int64_t{2});
  const auto trained = [&](const Device& device) {
    set_random_seed(3);
    const DeviceScope scope(device);
    Model model(make<Sequential>(
        {make<Dense>({.units = 4}), make<BatchNormalization>(), make<Dense>({.units = 2})}));
    model.compile({.optimizer = "sgd", .loss = "mse"});
    const History history = model.fit(x, y, {.batch_size = 8, .shuffle = false});
    std::vector<Tensor> results = model.layer()->get_weights();
    results.push_back(tensor(history["loss"][0]));
    return results;
  };
  const std::vector<Tensor> expected = trained(Device());
  const distribute::DataParallel everywhere;
  direct_calls = 0;
  const std::vector<Tensor> results = trained(nccl_gpu());
  EXPECT_GT(direct_calls, 0);
  for (std::size_t i = 0; i < results.size(); ++i) expect_near(results[i], expected[i]);
}

TEST(DISABLED_Ranks, SumGradientsDuringTheBackwardPassInOneOrder) {
  // Batches of 4 and of 2 give the ranks uneven shares, and one of them none.
  const Tensor x = random::normal({6, 3}, 0, 1, DType::float32, std::int64_t{1});
  const Tensor y = random::normal({6, 300}, 0, 1, DType::float32, std::int64_t{2});
  const auto trained = [&](const Device& device, bool is_eager) {
    set_random_seed(3);
    const DeviceScope scope(device);
    Model model(make<Sequential>({make<Dense>({.units = 4}), make<BatchNormalization>(),
                                  make<Dense>({.units = 300}), make<Dense>({.units = 300})}));
    model.compile({.optimizer = "sgd", .loss = "mse", .run_eagerly = is_eager});
    model.fit(x, y, {.batch_size = 4, .shuffle = false});
    return model.layer()->get_weights();
  };
  const std::vector<Tensor> expected = trained(Device(), false);
  for (const bool is_eager : {false, true}) {
    const distribute::DataParallel everywhere;
    sums.clear();
    const std::vector<Tensor> results = trained(nccl_gpu(), is_eager);
    for (std::size_t i = 0; i < results.size(); ++i) expect_near(results[i], expected[i]);

    // The last layer's bucket leaves before the pass is back at the normalization's sums.
    const auto bucket = std::ranges::find(sums, -(300 * 300 + 300));
    ASSERT_LT(bucket - sums.begin() + 1, std::ssize(sums));
    EXPECT_GT(bucket[1], 0);
    std::vector<std::int64_t> first_ranks = sums;
    transport().broadcast(first_ranks.data(), std::ssize(sums) * 8, 0);
    EXPECT_EQ(sums, first_ranks);
  }
}

}  // namespace
}  // namespace cornu::detail::gpu
