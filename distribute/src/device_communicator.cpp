#include "device_communicator.h"

#include <cstring>
#include <map>
#include <vector>

#include "cornu/framework/internal/warn_once.h"

namespace cornu::detail {
namespace {

using Bytes = std::vector<std::byte>;

class HostStagedCommunicator final : public Communicator {
 public:
  explicit HostStagedCommunicator(Backend& backend) : backend_(backend) {}

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    Bytes copy = downloaded(numbers, count * static_cast<std::int64_t>(size_of(dtype)));
    transport().all_reduce(copy.data(), count, dtype, reduction);
    upload(copy, numbers);
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    Bytes copy = transport().rank() == root ? downloaded(memory, bytes) : Bytes(bytes);
    transport().broadcast(copy.data(), bytes, root);
    upload(copy, memory);
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    Bytes copies(bytes * transport().size());
    transport().all_gather(downloaded(own, bytes).data(), bytes, copies.data());
    upload(copies, all);
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    transport().send(downloaded(memory, bytes).data(), bytes, to);
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    Bytes copy(bytes);
    transport().receive(copy.data(), bytes, from);
    upload(copy, memory);
  }

 private:
  Bytes downloaded(const void* memory, std::int64_t bytes) const {
    Bytes copy(bytes);
    backend_.copy(copy.data(), memory, copy.size(), Backend::Direction::download);
    return copy;
  }

  void upload(const Bytes& copy, void* memory) const {
    backend_.copy(memory, copy.data(), copy.size(), Backend::Direction::upload);
  }

  Backend& backend_;
};

Rendezvous world_rendezvous() {
  return {transport().rank(), transport().size(),
          [](const void* own, std::int64_t bytes, void* all) {
            transport().all_gather(own, bytes, all);
          }};
}

/// A rendezvous of this rank and `other`. The lower rank is number 0 and sends first.
Rendezvous pair_rendezvous(int other) {
  const int place = transport().rank() < other ? 0 : 1;
  return {place, 2, [=](const void* own, std::int64_t bytes, void* all) {
            auto* const both = static_cast<std::byte*>(all);
            std::memcpy(both + place * bytes, own, bytes);
            if (place == 0) transport().send(own, bytes, other);
            transport().receive(both + (1 - place) * bytes, bytes, other);
            if (place == 1) transport().send(own, bytes, other);
          }};
}

constexpr int kAllRanks = -1;

/// The device-to-device communicator with `other` or `kAllRanks`; null if there can be none.
Communicator* direct_communicator(Backend& backend, int other) {
  // Never destroyed, since closing a communicator waits for ranks that may be gone.
  static auto& opened = *new std::map<std::pair<Backend*, int>, std::unique_ptr<Communicator>>();
  auto found = opened.find({&backend, other});
  if (found == opened.end()) {
    auto communicator =
        backend.make_communicator(other == kAllRanks ? world_rendezvous() : pair_rendezvous(other));
    if (!communicator) {
      warn_once(concat("tensors on ", backend.name(), " travel between ranks through the host's ",
                       "memory. A direct link needs NCCL, and a GPU of its own for each rank."));
    }
    found = opened.emplace(std::pair(&backend, other), std::move(communicator)).first;
  }
  return found->second.get();
}

}  // namespace

Communicator& host_staged_communicator(Backend& backend) {
  if (&backend == &cpu_backend()) return transport();
  static auto& all = *new std::map<Backend*, HostStagedCommunicator>();
  return all.try_emplace(&backend, backend).first->second;
}

Communicator& world_communicator(Backend& backend) {
  Communicator* const direct =
      &backend == &cpu_backend() ? nullptr : direct_communicator(backend, kAllRanks);
  return direct != nullptr ? *direct : host_staged_communicator(backend);
}

Route route_to(int other, Backend& backend) {
  Communicator* const direct = direct_communicator(backend, other);
  if (direct == nullptr) return {host_staged_communicator(backend), other};
  return {*direct, 1 - pair_rendezvous(other).rank};
}

}  // namespace cornu::detail
