#pragma once

#include <memory>
#include <vector>

#include "cornu/layers/internal/layer_order.h"
#include "cornu/optimizers/optimizer.h"
#include "cornu/saving/internal/saved_weights.h"

// A model's weights and optimizer, in the order and the form in which Keras's files hold them.

namespace cornu::detail::saving {

/// An optimizer's state in the form that Keras's files hold, which need not be that of its own
/// variables. Changing it changes the optimizer only on `commit`.
class KerasOptimizerState : public Trackable {
 public:
  explicit KerasOptimizerState(Optimizer& optimizer);

  std::vector<TrackedVariable> tracked_variables() const override { return variables_; }
  std::vector<TrackedChild> tracked_children() const override { return children_; }

  /// Assigns the state to the optimizer.
  void commit() const;

 private:
  Optimizer& optimizer_;
  std::vector<TrackedVariable> variables_;
  std::vector<TrackedChild> children_;
  std::vector<std::unique_ptr<KerasOptimizerState>> inner_states_;
};

/// The weights of `network` as Keras 3 lists them, or as the releases before it do.
ModelVariables variables_of(const Layer& network, LayerOrder order, bool for_keras2);

/// The weights of `network` as `saved` lists them.
ModelVariables variables_like(const SavedWeights& saved, const Layer& network,
                              LayerMatching matching);

/// The same as `match_weights`, but empty if they do not fit.
std::optional<std::vector<Assignment>> try_matching(const SavedWeights& saved,
                                                    const ModelVariables& model);

/// Puts the architecture and the variables in the order that Keras 2 will find for the layers.
ModelVariables order_for_keras2(const Layer& network, Config& architecture);

/// The optimizer's config. Null if its class is not registered, in which case its state can still
/// be saved.
Config describe_optimizer(const Ref<Optimizer>& optimizer);

}  // namespace cornu::detail::saving
