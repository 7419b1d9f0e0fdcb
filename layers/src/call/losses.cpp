#include "call/losses.h"

#include <algorithm>
#include <unordered_set>

#include "call/call_context.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/layers/internal/added_metrics.h"

namespace cornu {
namespace detail {
namespace {

/// A scalar from `add_loss` or an activity regularizer, or the values from `add_metric`.
struct AddedLoss {
  std::uint64_t layer_serial;  ///< Of the layer that added it.
  std::uint64_t root_serial;   ///< Of the layer of the outermost call.
  std::weak_ptr<Layer> root;   ///< That layer. Once it is gone, the loss can be dropped.
  Tensor value;
  std::optional<std::string> metric = {};  ///< The name, if it is no loss.
};

// Thread-local since `Layer::losses` gives those of this thread's last call, while other threads
// call the same layer. It is read after the call has returned, so no scope can hold it.
thread_local std::vector<AddedLoss> added_losses;

/// A predicate for the losses that a layer or a sublayer added, or that were added during its call.
auto loss_belongs_to(LayerState& state) {
  std::unordered_set<std::uint64_t> held;
  state.for_each_layer([&](LayerState& layer) { held.insert(layer.serial); });
  return [held = std::move(held), serial = state.serial](const AddedLoss& loss) {
    return loss.root_serial == serial || held.contains(loss.layer_serial);
  };
}

/// Sums over many elements need more than 16 bits.
Tensor at_least_float32(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

AddedLoss& record(const CallContext& call, const Tensor& value) {
  const CallContext* outermost = &call;
  while (outermost->outer != nullptr) outermost = outermost->outer;
  const LayerState& root = outermost->state;
  return added_losses.emplace_back(AddedLoss{call.state.serial, root.serial, root.self, value});
}

void record_loss(const CallContext& call, const Tensor& loss) {
  const Tensor wide = at_least_float32(loss);
  record(call, wide.rank() == 0 ? wide : sum(wide));
}

}  // namespace

void add_metric(const CallContext& call, std::string name, const Tensor& value) {
  record(call, value).metric = std::move(name);
}

std::vector<std::pair<std::string, Tensor>> added_metrics(const Layer& layer) {
  std::vector<std::pair<std::string, Tensor>> metrics;
  for (const AddedLoss& added : added_losses) {
    if (added.metric && added.root_serial == LayerState::of(layer).serial) {
      metrics.emplace_back(*added.metric, added.value);
    }
  }
  return metrics;
}

void add_activity_losses(const CallContext& call, const Tree& outputs) {
  const Regularizer& regularizer = call.state.activity_regularizer;
  if (!regularizer) return;
  outputs.for_each([&](const Tensor& output) {
    const std::int64_t batch = output.rank() == 0 ? 1 : std::max<std::int64_t>(output.dim(0), 1);
    record_loss(call, regularizer(at_least_float32(output)) / batch);
  });
}

void clear_added_losses(LayerState& state) {
  if (added_losses.empty()) return;
  std::erase_if(added_losses, loss_belongs_to(state));
  std::erase_if(added_losses, [](const AddedLoss& loss) { return loss.root.expired(); });
}

void discard_added_losses(FunctionRef<void()> action) {
  const Override restored(added_losses, {});
  action();
}

}  // namespace detail

void Layer::add_loss(const Tensor& loss) {
  detail::record_loss(detail::CallContext::of(*this, "add_loss()"), loss);
}

std::vector<Tensor> Layer::losses() const {
  std::vector<Tensor> all;
  if (!detail::added_losses.empty()) {
    const auto is_ours = detail::loss_belongs_to(*state_);
    for (const detail::AddedLoss& loss : detail::added_losses) {
      if (!loss.metric && is_ours(loss)) all.push_back(loss.value);
    }
  }
  state_->for_each_layer([&](detail::LayerState& state) {
    for (const detail::OwnedVariable& owned : state.variables) {
      if (!owned.regularizer || !owned.variable.trainable() || !trainable()) continue;
      all.push_back(owned.regularizer(detail::at_least_float32(owned.variable)));
    }
  });
  return all;
}

}  // namespace cornu
