#pragma once

#include <string>
#include <vector>

#include "cornu/layers/internal/layer_order.h"
#include "network/layer_step.h"

namespace cornu::detail {

/// The symbolic tensor that `layer`, an `InputLayer`, stands for.
Tensor input_of(const Ref<Layer>& layer);

/// The layer whose call, or input, `tensor` is the result of; empty for any other tensor.
Ref<Layer> layer_behind(const Tensor& tensor);

/// Whether the class of `layer` is among the space-separated `classes`.
bool is_one_of(const Layer& layer, std::string_view classes);

/// `layers` under Keras's paths for the layers of a model: "layers/dense", "layers/dense_1".
std::vector<TrackedChild> children_by_class(const std::vector<Ref<Layer>>& layers);

/// The steps from symbolic inputs to symbolic outputs, in the order in which Keras runs them.
class LayerGraph {
 public:
  /// One result of a step.
  struct Source {
    int step = -1;  ///< -1 stands for a constant.
    int result = 0;
  };

  /// An input, an op or a call of a layer.
  struct Step {
    std::shared_ptr<const Origin> origin = {};
    const LayerStep* call = nullptr;     ///< Within `origin`; null for an op.
    std::string name = {};               ///< The layer's, or one made up for the op.
    std::vector<Source> operands = {};   ///< For each of `origin->inputs`.
    int last_reader = 0;                 ///< After that step nothing needs its results.
    std::optional<bool> flag_left = {};  ///< The training flag that persists after this step.
  };

  /// The steps that are one entry among the "layers" of Keras's config: a layer's calls, or an op.
  struct Entry {
    Ref<Layer> layer = {};
    std::vector<int> steps = {};  ///< In the order in which they were made.
  };

  LayerGraph(const Tree& inputs, const Tree& outputs);

  const Tree& inputs() const { return inputs_; }
  const Tree& outputs() const { return outputs_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Source>& input_sources() const { return input_sources_; }
  const std::vector<Source>& output_sources() const { return output_sources_; }
  /// The layers of the entries, less those that stand for ops.
  const std::vector<Ref<Layer>>& layers(LayerOrder order) const {
    return order == LayerOrder::plain ? plain_layers_ : layers_;
  }

  /// Runs the steps on real, traced or symbolic tensors, one for each of `inputs().flatten()`.
  Tree run(const std::vector<Tensor>& values) const;
  /// The same with `substitute(layer)` for each layer.
  Tree run(const std::vector<Tensor>& values,
           FunctionRef<Ref<Layer>(const Ref<Layer>&)> substitute) const;

 private:
  class Walk;

  /// Probabilities from an op, and the logits that a loss would rather have.
  struct Squashed {
    Source probabilities;
    Source logits;
    bool is_softmax;
  };

  void name_steps();

  Tree inputs_;
  Tree outputs_;
  std::vector<Step> steps_;
  std::vector<Entry> entries_;
  std::vector<Source> input_sources_;
  std::vector<Source> output_sources_;
  std::vector<Squashed> squashed_;
  std::vector<Ref<Layer>> layers_;
  std::vector<Ref<Layer>> plain_layers_;
};

}  // namespace cornu::detail
