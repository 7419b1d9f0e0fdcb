// Wraps a runtime's communicator, so that its calls take the same lock as all other GPU work.

#include "gpu/backend.h"

namespace cornu::detail::gpu {
namespace {

class LockedCommunicator final : public Communicator {
 public:
  LockedCommunicator(Gpu& gpu, std::unique_ptr<Communicator> inner)
      : gpu_(gpu), inner_(std::move(inner)) {}

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    submit(count, [&] { inner_->all_reduce(numbers, count, dtype, reduction); });
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    submit(bytes, [&] { inner_->broadcast(memory, bytes, root); });
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    submit(bytes, [&] { inner_->all_gather(own, bytes, all); });
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    submit(bytes, [&] { inner_->send(memory, bytes, to); });
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    submit(bytes, [&] { inner_->receive(memory, bytes, from); });
  }

  void all_reduce_async(void* numbers, std::int64_t count, DType dtype) override {
    submit(count, [&] { inner_->all_reduce_async(numbers, count, dtype); });
  }

  void wait() override {
    gpu_.submit([&](Runtime&) { inner_->wait(); });
  }

 private:
  /// Skips a call on no data, since an empty tensor may have no address.
  void submit(std::int64_t amount, FunctionRef<void()> call) {
    if (amount > 0) gpu_.submit([&](Runtime&) { call(); });
  }

  Gpu& gpu_;
  std::unique_ptr<Communicator> inner_;
};

}  // namespace

std::unique_ptr<Communicator> Gpu::make_communicator(const Rendezvous& group) {
  std::unique_ptr<Communicator> inner;
  submit([&](Runtime& runtime) { inner = runtime.make_communicator(group); });
  return inner ? std::make_unique<LockedCommunicator>(*this, std::move(inner)) : nullptr;
}

}  // namespace cornu::detail::gpu
