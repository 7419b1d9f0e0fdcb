#pragma once

#include <string>
#include <vector>

#include "call/symbolic_call.h"
#include "cornu/layers/internal/layer_order.h"

namespace cornu::detail {

/// A new symbolic tensor for `layer`, which is an `InputLayer`.
Tensor input_of(const Ref<Layer>& layer);

/// The layer that produced the symbolic `tensor`; empty for the result of an op, or a real tensor.
Ref<Layer> producer_of(const Tensor& tensor);

/// Whether the class of `layer` is among the space-separated `classes`.
bool is_one_of(const Layer& layer, std::string_view classes);

/// `layers` under Keras's paths for the layers of a model: "layers/dense", "layers/dense_1".
std::vector<TrackedChild> children_by_class(const std::vector<Ref<Layer>>& layers);

/// The steps from symbolic inputs to symbolic outputs, in the order in which Keras runs them.
class LayerGraph {
 public:
  /// One result of a step.
  struct Source {
    int step = -1;  ///< -1 for a constant.
    int result = 0;
  };

  /// An input, an op or a call of a layer.
  struct Step {
    std::shared_ptr<const Origin> origin = {};
    const SymbolicCall* call = nullptr;  ///< Within `origin`; null for an op.
    std::string name = {};               ///< The layer's, or one made up for the op.
    std::vector<Source> operands = {};   ///< For each of `origin->inputs`.
    int last_reader = 0;                 ///< After that step nothing needs its results.
    /// The training flag that later steps inherit; see `CallRules::training_persists`.
    std::optional<bool> persistent_training = {};
  };

  /// The steps that are one entry among the "layers" of Keras's config: a layer's calls, or an op.
  struct Entry {
    Ref<Layer> layer = {};
    std::vector<int> steps = {};  ///< In the order in which they were recorded.
  };

  /// Throws unless `outputs` are computed from `inputs` alone, by layers with unique names.
  /// The steps that only the `ancillary` tensors need come last, as in Keras 2.
  LayerGraph(const Tree& inputs, const Tree& outputs, std::vector<Tensor> ancillary = {});

  const Tree& inputs() const { return inputs_; }
  const Tree& outputs() const { return outputs_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Source>& input_sources() const { return input_sources_; }
  const std::vector<Source>& output_sources() const { return output_sources_; }
  /// The layers of the entries, without those that wrap an op.
  const std::vector<Ref<Layer>>& layers(LayerOrder order) const {
    return order == LayerOrder::plain ? plain_layers_ : layers_;
  }

  /// Runs the steps on real, traced or symbolic tensors, one for each of `inputs().flatten()`.
  Tree run(const std::vector<Tensor>& values) const;
  /// The same with `substitute(layer)` for each layer. Gives the ancillary tensors too.
  std::pair<Tree, std::vector<Tensor>> run(
      const std::vector<Tensor>& values,
      FunctionRef<Ref<Layer>(const Ref<Layer>&)> substitute) const;

 private:
  class Sorter;

  /// Communicator the result of a softmax or sigmoid op to its logits, from which a cross-entropy
  /// is computed more accurately.
  struct LogitsLink {
    Source probabilities;
    Source logits;
    bool is_softmax;
  };

  void sort_steps();
  void name_steps();

  Tree inputs_;
  Tree outputs_;
  std::vector<Tensor> ancillary_;
  std::vector<Step> steps_;
  std::vector<Entry> entries_;
  std::vector<Source> input_sources_;
  std::vector<Source> output_sources_;
  std::vector<Source> ancillary_sources_;
  std::vector<LogitsLink> logits_links_;
  std::vector<Ref<Layer>> layers_;
  std::vector<Ref<Layer>> plain_layers_;
};

}  // namespace cornu::detail
