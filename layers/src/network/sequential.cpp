#include "cornu/layers/sequential.h"

#include <algorithm>
#include <unordered_set>

#include "call/call.h"
#include "core/clone.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "network/layer_graph.h"

namespace cornu {

Sequential::Sequential(const Options& items, const LayerOptions& common) : Network(common) {
  for (const SequentialItem& item : items) append(item);
  connect_if_possible();
}

void Sequential::add(const SequentialItem& item) {
  const Tree earlier_outputs = outputs_;
  append(item);
  try {
    if (built()) {
      extend();
    } else {
      connect_if_possible();
    }
  } catch (...) {
    if (item.layer_) sequence_.pop_back();
    outputs_ = earlier_outputs;
    throw;
  }
  notify_growth();
}

void Sequential::append(const SequentialItem& item) {
  const Ref<Layer> layer = item.layer_ ? item.layer_ : detail::producer_of(item.input_);
  if (!layer.as<InputLayer>()) {
    if (!item.layer_) throw ValueError("expected a layer or a result of input()");
    if (!trainable()) layer->set_trainable(false);
    sequence_.push_back(item);
  } else if (sequence_.empty() && !declared_input_.defined()) {
    declared_input_ = item.layer_ ? detail::input_of(layer) : item.input_;
  } else {
    throw ValueError("only the first item can be an input()");
  }
}

void Sequential::connect_if_possible() {
  if (declared_input_.defined()) return connect(declared_input_);
  const Ref<Network> first = sequence_.empty() ? nullptr : sequence_[0].layer_.as<Network>();
  if (first && first->built()) build(first->inputs());
}

void Sequential::connect(const Tree& inputs) {
  const Tree outputs = apply(sequence_, inputs);
  graph_ = std::make_unique<detail::LayerGraph>(inputs, outputs);
  inputs_ = inputs;
  end_at(outputs);
}

void Sequential::extend() {
  const Ref<Layer>& last = sequence_.back().layer_;
  end_at(apply(std::span(sequence_).last(1), outputs_));
  graph_ = nullptr;
  // Making the graph is what resolves or refuses a repeated name, so for one it is made at once.
  const auto clashes = [&](const Ref<Layer>& other) {
    return other != last && other->name() == last->name();
  };
  if (std::ranges::any_of(sequence_, clashes, &SequentialItem::layer_)) graph();
}

Tree Sequential::apply(std::span<const SequentialItem> items, Tree x) const {
  const VariableScope scope = VariableScope::at(detail::LayerState::of(*this).variable_scope());
  for (const SequentialItem& item : items) {
    x = detail::call_layer(*item.layer_, x, {}, item.rules_ ? *item.rules_ : detail::CallRules{});
  }
  return x;
}

void Sequential::end_at(const Tree& outputs) {
  outputs_ = outputs;
  detail::LayerState& state = detail::LayerState::of(*this);
  state.called = state.has_output_shapes = false;
  state.output_shapes.clear();
  state.built = true;
}

void Sequential::build(const Tree& inputs) {
  if (sequence_.empty()) throw UsageError("it has no layers: add() some first");
  connect(inputs.map([](const Tensor& x) {
    // Bytes and flags are compact forms of floats, so the model is built and saved for float32.
    const bool is_compact = x.dtype() == DType::uint8 || x.dtype() == DType::boolean;
    const Shape shape = x.rank() == 0 ? x.shape() : x.shape().with(0, Shape::unknown);
    return detail::input_of(
        make<InputLayer>(TensorSpec{shape, is_compact ? DType::float32 : x.dtype()}));
  }));
}

Tree Sequential::conform(const Tree& given) const {
  if (declared_input_.defined()) return Network::conform(given);
  // Without an `input`, later calls may have other sizes than the first. The layers check them.
  const std::vector<Tensor> first = inputs().flatten();
  std::vector<Tensor> flat = given.flatten();
  if (flat.size() != first.size()) return Network::conform(given);
  for (std::size_t i = 0; i < flat.size(); ++i) {
    if (is_floating(flat[i].dtype()) || !is_floating(first[i].dtype())) continue;
    flat[i] = detail::cast_with_mask(flat[i], first[i].dtype());
  }
  return flat;
}

std::vector<Ref<Layer>> Sequential::layers() const {
  std::unordered_set<const Layer*> seen;
  std::vector<Ref<Layer>> each_once;
  for (const SequentialItem& item : sequence_) {
    if (seen.insert(item.layer_.get()).second) each_once.push_back(item.layer_);
  }
  return each_once;
}

Ref<Layer> Sequential::clone_structure(detail::Cloner& cloner) const {
  Options items;
  if (declared_input_.defined()) {
    items.emplace_back(cloner.clone_of(detail::producer_of(declared_input_)));
  }
  for (const SequentialItem& item : sequence_) {
    items.emplace_back(item).layer_ = cloner.clone_of(item.layer_);
  }
  const auto result =
      make<Sequential>(std::move(items), detail::LayerState::of(*this).clone_options());
  if (built() && !declared_input_.defined()) {
    result->connect(inputs().map([&](const Tensor& x) {
      return detail::input_of(cloner.clone_of(detail::producer_of(x)));
    }));
  }
  return result;
}

}  // namespace cornu
