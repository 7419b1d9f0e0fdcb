#include "cornu/layers/sequential.h"

#include <algorithm>
#include <unordered_set>

#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/layers/registry.h"
#include "network/layer_graph.h"
#include "network/serialization.h"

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
  const Ref<Layer> layer = item.layer_ ? item.layer_ : detail::layer_behind(item.input_);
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
  // Sorting the graph settles a clash of names, so that cannot wait.
  const auto clashes = [&](const Ref<Layer>& other) {
    return other != last && other->name() == last->name();
  };
  if (std::ranges::any_of(sequence_, clashes, &SequentialItem::layer_)) graph();
}

Tree Sequential::apply(std::span<const SequentialItem> items, Tree x) const {
  const VariableScope scope = VariableScope::at(detail::LayerState::of(*this).variable_scope());
  for (const SequentialItem& item : items) {
    x = detail::LayerState::of(*item.layer_)
            .call(x, {}, item.rules_ ? *item.rules_ : detail::CallRules{});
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
    // A file must not promise that pixels will always come as bytes.
    const bool is_compact = x.dtype() == DType::uint8 || x.dtype() == DType::boolean;
    const Shape shape = x.rank() == 0 ? x.shape() : x.shape().with(0, Shape::unknown);
    return detail::input_of(
        make<InputLayer>(TensorSpec{shape, is_compact ? DType::float32 : x.dtype()}));
  }));
}

Tree Sequential::conform(const Tree& given) const {
  if (declared_input_.defined()) return Network::conform(given);
  // Nobody declared the sizes of the first call, so only the layers judge those of later ones.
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

Config Sequential::get_config() const {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): Keras lists these layers without their graph.
  Config config = Layer::get_config();
  Config listed = Config::list();
  if (inputs().is_tensor()) {
    listed.items().push_back(serialize_layer(*detail::layer_behind(inputs())));
    config.set("build_input_shape", to_config(inputs().tensor().shape()));
  }
  detail::Problems problems;
  for (const SequentialItem& item : sequence_) {
    problems.attempt([&] {
      Config& entry = listed.items().emplace_back(serialize_layer(*item.layer_));
      if (item.rules_) detail::write_call_rules(entry, {*item.rules_});
    });
  }
  problems.report();
  return config.set("layers", std::move(listed));
}

Ref<Layer> Sequential::make_again() const {
  Options items;
  if (declared_input_.defined()) {
    items.emplace_back(detail::twin_if_cloning(detail::layer_behind(declared_input_)));
  }
  for (const SequentialItem& item : sequence_) {
    items.emplace_back(item).layer_ = detail::twin_if_cloning(item.layer_);
  }
  const auto twin =
      make<Sequential>(std::move(items), detail::LayerState::of(*this).twin_options());
  if (built() && !declared_input_.defined()) {
    twin->connect(inputs().map([](const Tensor& x) {
      return detail::input_of(detail::twin_if_cloning(detail::layer_behind(x)));
    }));
  }
  return twin;
}

struct detail::SequentialReader {
  static SequentialItem item(const Config& entry) {
    SequentialItem item = deserialize_layer(entry);
    item.rules_ = std::make_shared<CallRules>(read_call_rules(entry));
    return item;
  }
};

Ref<Layer> detail::read_sequential(ConfigReader& config, const LayerOptions& common) {
  const Config listed = config.take("layers");
  const auto shape = config.take<Config>("build_input_shape");
  Sequential::Options items;
  Problems problems;
  problems.attempt([&] { config.finish(); });
  for (const Config& entry : listed.items()) {
    problems.attempt([&] { items.push_back(SequentialReader::item(entry)); });
  }
  problems.report();
  const Ref<Sequential> sequential = make<Sequential>(std::move(items), thawed(common));
  if (!sequential->built() && shape.is_list()) build_from_shapes(*sequential, shape);
  return sequential;
}

}  // namespace cornu
