#include "cornu/layers/network.h"

#include "core/clone.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/layers/internal/string_inputs.h"
#include "network/layer_graph.h"

namespace cornu {
namespace {

using detail::LayerGraph;

/// Inputs or outputs as Keras stores them: a list of one unwrapped, and dictionaries sorted.
Tree standardize_structure(const Tree& tree) {
  return detail::sorted_by_key(tree.is_list() && tree.size() == 1 ? tree[0] : tree);
}

std::vector<std::string> names_of(const Tree& tree, const LayerGraph& graph,
                                  const std::vector<LayerGraph::Source>& sources) {
  if (tree.is_dict() && tree.size() == sources.size()) {
    return {tree.keys().begin(), tree.keys().end()};
  }
  std::vector<std::string> names;
  for (const LayerGraph::Source& source : sources) names.push_back(graph.steps()[source.step].name);
  return names;
}

/// `given` in the dtype and rank of `declared`. As in Keras, a last axis of size 1 is added or
/// dropped if need be.
Tensor conform_input(const Tensor& given, const TensorSpec& declared) {
  const bool is_strings = detail::is_string_spec(declared);
  if (is_strings && !detail::holds_strings(given)) {
    throw TypeError("it takes strings, which Encoder(model) turns into a tensor, but found ",
                    given.spec());
  }
  Tensor x = detail::cast_with_mask(given, declared.dtype);
  const Shape& shape = declared.shape;
  if (!shape.has_rank() || !x.shape().has_rank()) return x;
  const Tensor mask = detail::mask_of(x);
  const int extra = x.rank() - shape.rank();
  const int last = is_strings ? -3 : -1;
  if (extra == 1 && x.dim(last) == 1) x = squeeze(x, last);
  if (extra == -1 && shape[last] == 1) x = expand_dims(x, last);
  if (x.rank() != shape.rank() || !x.shape().slice(1).is_compatible_with(shape.slice(1))) {
    throw ShapeError("expected shape ", shape, ", found ", given.shape());
  }
  return extra != 0 && mask.defined() ? detail::with_mask(x, mask) : x;
}

}  // namespace

InputLayer::InputLayer(TensorSpec spec, const LayerOptions& common)
    : Layer({.name = common.name, .dtype = spec.dtype}), spec_(std::move(spec)) {
  detail::LayerState& state = detail::LayerState::of(*this);
  state.output_shapes = {spec_.shape};
  state.built = state.called = state.has_output_shapes = true;
}

Tensor input(const Shape& shape, const InputOptions& options) {
  const Shape batched =
      shape.has_rank() ? shape.inserting(0, options.batch_size.value_or(Shape::unknown)) : shape;
  return detail::input_of(
      make<InputLayer>(TensorSpec{batched, options.dtype}, LayerOptions{.name = options.name}));
}

Network::Network(const LayerOptions& common) : Layer(common, {.autocast = false}) {}

Network::Network(const Tree& inputs, const Tree& outputs, const LayerOptions& common,
                 std::vector<Tensor> ancillary)
    : Network(common) {
  ancillary_ = std::move(ancillary);
  inputs_ = standardize_structure(inputs);
  outputs_ = standardize_structure(outputs);
  graph();  // Throws now if they are not connected.
  detail::LayerState::of(*this).built = true;
  if (!common.trainable) set_trainable(false);
}

Network::~Network() = default;

const LayerGraph& Network::graph() const {
  const std::scoped_lock lock(detail::LayerState::of(*this).first_call);
  if (!graph_) graph_ = std::make_unique<LayerGraph>(inputs_, outputs_, ancillary_);
  return *graph_;
}

const LayerGraph& detail::graph_of(const Network& network) { return network.graph(); }

const Tree& Network::inputs() const { return inputs_; }
const Tree& Network::outputs() const { return outputs_; }

std::vector<std::string> Network::input_names() const {
  if (inputs_.is_none()) return {};
  return names_of(inputs(), graph(), graph().input_sources());
}

std::vector<std::string> Network::output_names() const {
  if (inputs_.is_none()) return {};
  return names_of(outputs(), graph(), graph().output_sources());
}

Tree Network::output_of(std::string_view layer_name, int call_index) const {
  const Ref<Layer> layer = get_layer(layer_name);
  if (inputs_.is_none())
    throw UsageError('"', name(), "\" is not built yet: begin it with an input()");
  for (const LayerGraph::Entry& entry : graph().entries()) {
    if (entry.layer != layer || call_index < 0 || call_index >= std::ssize(entry.steps)) continue;
    const LayerGraph::Step& step = graph().steps()[entry.steps[call_index]];
    int next = 0;
    return step.call->results.map([&](const Tensor& like) {
      Tensor result = detail::TensorBody::make(detail::TensorBody::Kind::symbolic, like.spec());
      detail::TensorBody::of(result).origin = step.origin;
      detail::TensorBody::of(result).value = next++;
      return result;
    });
  }
  throw NotFoundError("the layer \"", layer_name, "\" has no call number ", call_index, " in \"",
                      name(), "\". They count from 0.");
}

std::vector<Ref<Layer>> Network::layers() const {
  return graph().layers(detail::LayerOrder::with_mask_ops);
}

std::vector<TrackedChild> Network::tracked_children() const {
  return detail::children_by_class(layers());
}

Tree Network::conform(const Tree& given) const {
  const std::vector<Tensor> declared = inputs().flatten();
  const std::vector<std::string> names = input_names();
  std::vector<Tensor> flat;
  if (given.is_dict() && given.contains(names[0])) {
    for (const std::string& name : names) flat.push_back(given[name]);
  } else if (!given.is_dict() || (inputs().is_dict() && inputs().size() != names.size())) {
    flat = detail::sorted_by_key(given).flatten();
  }
  if (flat.size() != declared.size()) {
    std::string listed;
    for (const std::string& name : names) listed += (listed.empty() ? "\"" : ", \"") + name + '"';
    throw ValueError("expected ", names.size(), names.size() == 1 ? " input (" : " inputs (",
                     listed, "), found ", describe(given));
  }
  for (std::size_t i = 0; i < flat.size(); ++i) {
    try {
      flat[i] = conform_input(flat[i], declared[i].spec());
    } catch (Error& error) {
      error.add_context(detail::concat("input \"", names[i], '"'));
      throw;
    }
  }
  return flat;
}

Tree Network::call(const Tree& inputs) { return graph().run(conform(inputs).flatten()); }

Tree Network::compute_output_spec(const Tree& given) {
  const Tree flat = conform(detail::placeholders(given));
  const auto same_spec = [](const Tensor& a, const Tensor& b) { return a.spec() == b.spec(); };
  return flat.matches(inputs().flatten(), same_spec) ? outputs() : graph().run(flat.flatten());
}

Ref<Layer> Network::clone_structure(detail::Cloner& cloner) const {
  const auto clone_of = [&](const Ref<Layer>& layer) { return cloner.clone_of(layer); };
  std::vector<Tensor> new_inputs;
  for (const LayerGraph::Source& source : graph().input_sources()) {
    new_inputs.push_back(detail::input_of(clone_of(graph().steps()[source.step].call->layer)));
  }
  const auto [outputs, ancillary] = graph().run(new_inputs, clone_of);
  return make<Network>(inputs().with_tensors(new_inputs), outputs,
                       detail::LayerState::of(*this).clone_options(), ancillary);
}

}  // namespace cornu
