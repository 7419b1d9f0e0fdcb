#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/layers/layer.h"

namespace cornu {

class Network;

namespace detail {
class LayerGraph;
/// The graph of a network, which must be built.
const LayerGraph& graph_of(const Network& network);
}  // namespace detail

/// Options of `input`.
struct InputOptions {
  std::optional<std::int64_t> batch_size = {};  ///< By default unknown.
  DType dtype = DType::float32;                 ///< A network casts what it is given to this.
  std::string name = {};                        ///< By default "input_layer", "input_layer_1".
};

/// A symbolic tensor, from which layers and ops build a `Network`. `shape` lacks the batch axis,
/// and may hold `Shape::unknown`.
Tensor input(const Shape& shape, const InputOptions& options = {});

/// Represents an `input` among the layers of a `Network`.
class InputLayer : public Layer {
 public:
  /// `spec` includes the batch axis.
  explicit InputLayer(TensorSpec spec, const LayerOptions& common = {});

  /// The input's shape and dtype.
  const TensorSpec& spec() const { return spec_; }
  /// Keras's config, which lacks the common options.
  Config get_config() const override;

 private:
  TensorSpec spec_;
};

/// The layer that computes symbolic outputs from symbolic inputs: Keras's functional model.
///
///     Tensor image = input({28, 28, 1});
///     Tensor edges = make<Conv2D>({.filters = 32, .kernel_size = 3})(image);
///     Ref<Network> network = make<Network>(image, relu(edges));
///
/// Each call runs the layers again, so no size is baked in. It takes its inputs in their own
/// structure, as a flat list, or as a dictionary by `input_names()`.
class Network : public Layer {
 public:
  /// Both may be tensors, lists or dictionaries. As in Keras, a dictionary is sorted by key and a
  /// list of one item is unwrapped. Throws `ValueError` if an output needs another input.
  /// Each call also computes the `ancillary` tensors, for the losses that their layers add.
  Network(const Tree& inputs, const Tree& outputs, const LayerOptions& common = {},
          std::vector<Tensor> ancillary = {});
  ~Network() override;

  /// The symbolic inputs; nothing for a `Sequential` that is not built yet.
  const Tree& inputs() const;
  /// The symbolic outputs; nothing for a `Sequential` that is not built yet.
  const Tree& outputs() const;
  /// For each of `inputs().flatten()`, its key in a dictionary or else its name.
  std::vector<std::string> input_names() const;
  /// For each of `outputs().flatten()`, its key in a dictionary or else the name of its layer.
  std::vector<std::string> output_names() const;

  /// The symbolic result of a layer's first call in this network, or of a later one. It gives a
  /// feature extractor: `make<Network>(net->inputs(), net->output_of("pool"))`.
  Tree output_of(std::string_view layer_name, int call_index = 0) const;

  /// Its layers, those of its inputs included, in Keras's order.
  std::vector<Ref<Layer>> layers() const override;
  /// Keras's config of a functional model.
  Config get_config() const override;
  /// Its layers under Keras's paths, such as "layers/dense_1".
  std::vector<TrackedChild> tracked_children() const override;

 protected:
  Tree call(const Tree& inputs) override;
  Tree compute_output_spec(const Tree& inputs) override;

 private:
  friend class Sequential;
  friend const detail::LayerGraph& detail::graph_of(const Network& network);

  explicit Network(const LayerOptions& common);
  Ref<Layer> clone_structure(detail::Cloner& cloner) const override;
  virtual Tree conform(const Tree& inputs) const;
  const detail::LayerGraph& graph() const;

  Tree inputs_;
  Tree outputs_;
  std::vector<Tensor> ancillary_;
  /// Made when first needed, since a `Sequential` may grow by one layer at a time.
  mutable std::unique_ptr<const detail::LayerGraph> graph_;
};

/// Makes a `Network` from arguments in braces: `make<Network>({a, b}, sum, {.name = "adder"})`.
template <std::same_as<Network> T>
Ref<T> make(const Tree& inputs, const Tree& outputs, const LayerOptions& common = {}) {
  return detail::Maker<T>::make(inputs, outputs, common);
}

}  // namespace cornu
