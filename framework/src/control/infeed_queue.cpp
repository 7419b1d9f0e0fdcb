#include "cornu/framework/infeed_queue.h"

#include <condition_variable>
#include <deque>
#include <mutex>

#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/tree.h"

namespace cornu {

struct InfeedQueue::State {
  std::vector<Tensor> take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_closed || !batches.empty(); });
    if (batches.empty())
      throw UsageError("the InfeedQueue is closed, and has no batch left for the loop.");
    std::vector<Tensor> batch = std::move(batches.front());
    batches.pop_front();
    changed.notify_all();
    return batch;
  }

  std::vector<TensorSpec> specs;
  std::size_t capacity = 0;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::vector<Tensor>> batches;
  bool is_closed = false;
};

InfeedQueue::InfeedQueue(std::vector<TensorSpec> specs, std::size_t capacity)
    : state_(std::make_shared<State>()) {
  if (capacity == 0) throw ValueError("InfeedQueue: the capacity must be at least 1.");
  for (const TensorSpec& spec : specs) {
    if (!spec.shape.is_known())
      throw ShapeError("InfeedQueue: sizes must be known, but got ", spec, ".");
  }
  state_->specs = std::move(specs);
  state_->capacity = capacity;
}

const std::vector<TensorSpec>& InfeedQueue::specs() const { return state_->specs; }

bool InfeedQueue::enqueue(std::vector<Tensor> batch) const {
  if (detail::specs_of(batch) != specs()) {
    std::string expected;
    for (const TensorSpec& spec : specs())
      expected += detail::concat(expected.empty() ? "" : ", ", spec);
    throw TypeError("InfeedQueue: a batch must be [", expected, "], but this one is ",
                    describe(batch), ".");
  }
  for (const Tensor& tensor : batch) tensor.bytes();  // Throws if it has no values.
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(
      lock, [&] { return state_->is_closed || state_->batches.size() < state_->capacity; });
  if (state_->is_closed) return false;
  state_->batches.push_back(std::move(batch));
  state_->changed.notify_all();
  return true;
}

std::vector<Tensor> InfeedQueue::dequeue() const {
  if (!detail::is_tracing()) return state_->take();
  return host_function([state = state_](const std::vector<Tensor>&) { return state->take(); }, {},
                       specs());
}

void InfeedQueue::close() const {
  const std::scoped_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_all();
}

}  // namespace cornu
