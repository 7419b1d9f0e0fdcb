#include "cornu/layers/internal/layer_order.h"

#include <map>
#include <set>

#include "adaptation/lora.h"
#include "core/layer_state.h"
#include "cornu/layers/sequential.h"
#include "network/layer_graph.h"
#include "programs/recorded_layer.h"

namespace cornu::detail {
namespace {

bool is_functional(const Trackable& object) {
  return dynamic_cast<const Network*>(&object) != nullptr &&
         dynamic_cast<const Sequential*>(&object) == nullptr;
}

/// The object whose variables and children Keras's files hold for `object`.
const Trackable& as_in_files(const Trackable* object) {
  const auto* recorded = dynamic_cast<const RecordedLayer*>(object);
  return recorded ? recorded->file_layout() : *object;
}

void collect_weights(const Layer& layer, LayerOrder order, std::set<const Layer*>& seen,
                     std::vector<Variable>& weights) {
  if (!seen.insert(&layer).second) return;
  for (const TrackedVariable& own : layer.Layer::tracked_variables()) {
    if (own.in_keras_files) weights.push_back(own.variable);
  }
  for (const Ref<Layer>& held : layers_of(layer, order)) {
    collect_weights(*held, order, seen, weights);
  }
}

/// Mirrors an object graph, except that each functional model lists its layers in a given order.
class OrderedView : public Trackable {
 public:
  /// One view for each object, so that a shared layer stays one object.
  using Views = std::map<const Trackable*, std::unique_ptr<OrderedView>>;

  OrderedView(const Trackable& object, LayerOrder order, bool merges_lora)
      : OrderedView(object, merges_lora) {
    adopt_children(order, descendants_);
  }

  std::vector<TrackedVariable> tracked_variables() const override {
    const auto* layer = dynamic_cast<const Layer*>(&object_);
    return layer ? variables_without_lora(*layer, merges_lora_) : object_.tracked_variables();
  }
  std::vector<TrackedChild> tracked_children() const override { return children_; }

 private:
  OrderedView(const Trackable& object, bool merges_lora)
      : object_(as_in_files(&object)), merges_lora_(merges_lora) {}

  void adopt_children(LayerOrder order, Views& views) {
    children_ = is_functional(object_)
                    ? children_by_class(layers_of(static_cast<const Layer&>(object_), order))
                    : object_.tracked_children();
    for (TrackedChild& child : children_) {
      std::unique_ptr<OrderedView>& view = views[child.object];
      if (!view) {
        view.reset(new OrderedView(*child.object, merges_lora_));
        view->adopt_children(order, views);
      }
      child.object = view.get();
    }
  }

  const Trackable& object_;
  bool merges_lora_;
  std::vector<TrackedChild> children_;
  Views descendants_;  ///< Only the root has any.
};

}  // namespace

std::vector<Ref<Layer>> layers_of(const Layer& layer, LayerOrder order) {
  if (!is_functional(layer)) return layer.layers();
  return graph_of(static_cast<const Network&>(layer)).layers(order);
}

std::vector<Variable> weights_of(const Layer& layer, LayerOrder order) {
  std::set<const Layer*> seen;
  std::vector<Variable> weights;
  collect_weights(layer, order, seen, weights);
  return weights;
}

std::unique_ptr<const Trackable> object_graph_of(const Layer& layer, LayerOrder order,
                                                 bool merges_lora) {
  return std::make_unique<OrderedView>(layer, order, merges_lora);
}

}  // namespace cornu::detail
