// Lets a runtime's links take their turn with the other users of its queue.

#include "gpu/backend.h"

namespace cornu::detail::gpu {
namespace {

class QueuedCommunicator final : public Communicator {
 public:
  QueuedCommunicator(Gpu& gpu, std::unique_ptr<Communicator> links)
      : gpu_(gpu), links_(std::move(links)) {}

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    submit(count, [&] { links_->all_reduce(numbers, count, dtype, reduction); });
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    submit(bytes, [&] { links_->broadcast(memory, bytes, root); });
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    submit(bytes, [&] { links_->all_gather(own, bytes, all); });
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    submit(bytes, [&] { links_->send(memory, bytes, to); });
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    submit(bytes, [&] { links_->receive(memory, bytes, from); });
  }

  void sum_aside(void* numbers, std::int64_t count, DType dtype) override {
    submit(count, [&] { links_->sum_aside(numbers, count, dtype); });
  }

  void rejoin() override {
    gpu_.submit([&](Runtime&) { links_->rejoin(); });
  }

 private:
  /// An empty tensor may have no address.
  void submit(std::int64_t amount, FunctionRef<void()> call) {
    if (amount > 0) gpu_.submit([&](Runtime&) { call(); });
  }

  Gpu& gpu_;
  std::unique_ptr<Communicator> links_;
};

}  // namespace

std::unique_ptr<Communicator> Gpu::link(const Group& group) {
  std::unique_ptr<Communicator> links;
  submit([&](Runtime& runtime) { links = runtime.link(group); });
  return links ? std::make_unique<QueuedCommunicator>(*this, std::move(links)) : nullptr;
}

}  // namespace cornu::detail::gpu
