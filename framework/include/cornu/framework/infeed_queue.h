#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Carries batches from a producer thread into a running loop. Copies share one queue.
///
///     InfeedQueue infeed({{{32, 8}}, {{32}, DType::int32}});
///     std::jthread producer([&] { for (...) infeed.enqueue({x, y}); });
///     repeat(100, [&](const Tensor& x, const Tensor& y) { train(x, y); }, {}, infeed);
class InfeedQueue {
 public:
  /// A queue of batches, each one tensor for each of `specs`, that holds up to `capacity` of them.
  explicit InfeedQueue(std::vector<TensorSpec> specs, std::size_t capacity = 2);

  /// What a batch must be.
  const std::vector<TensorSpec>& specs() const;

  /// Adds a batch, waiting for room. Returns false, and adds nothing, if the queue is closed.
  bool enqueue(std::vector<Tensor> batch) const;

  /// The next batch, for which it waits; in a graph function, when that runs. Throws `UsageError`
  /// if the queue is closed and empty.
  std::vector<Tensor> dequeue() const;

  /// Says that no more batches will come, and wakes whoever waits.
  void close() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cornu
