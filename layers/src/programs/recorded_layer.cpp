#include "programs/recorded_layer.h"

#include <algorithm>

#include "call/call_context.h"
#include "call/masks.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/layers/internal/keras_ops.h"
#include "programs/signatures.h"
#include "serialization/layer_registry.h"

namespace cornu::detail {
namespace {

LayerTraits recorded_traits(const Config& record) {
  LayerTraits traits = {.autocast = false};  // The programs do their own casting.
  from_config(record["input_names"], traits.input_names);
  from_config(record["argument_names"], traits.argument_names);
  return traits;
}

/// One group of a weights file, with the groups below it.
class WeightGroup : public Trackable {
 public:
  /// `groups` gives the positions among `variables` for each path. This one's path is empty.
  WeightGroup(const Config& groups, const std::vector<Variable>& variables) {
    for (const auto& [path, positions] : groups.entries()) {
      WeightGroup* group = this;
      if (!path.empty()) {
        group = inner_.emplace_back(std::make_unique<WeightGroup>()).get();
        children_.push_back({path, group});
      }
      for (const Config& position : positions.items()) {
        if (position.integer() < 0 || position.integer() >= std::ssize(variables)) {
          throw ValueError("the group \"", path, "\" lists no variable, but ", position);
        }
        group->variables_.push_back(
            {concat(group->variables_.size()), variables[position.integer()]});
      }
    }
  }
  WeightGroup() = default;

  std::vector<TrackedVariable> tracked_variables() const override { return variables_; }
  std::vector<TrackedChild> tracked_children() const override { return children_; }

 private:
  std::vector<TrackedVariable> variables_;
  std::vector<TrackedChild> children_;
  std::vector<std::unique_ptr<WeightGroup>> inner_;
};

/// The layer that C++ code has registered for `definition`; empty if there is none.
Ref<Layer> registered_instead(const Config& definition) try {
  const LayerClass entry = layer_class_for(definition);
  if (!entry.module.empty() && entry.name != "Lambda") return nullptr;
  const Ref<Layer> layer = deserialize_layer(definition);
  // A lambda that was only decompiled would not be saved as it came.
  return entry.name == "Lambda" && layer->get_config().contains("expression") ? nullptr : layer;
} catch (const UnsupportedError&) {
  return nullptr;
}

}  // namespace

RecordedLayer::RecordedLayer(Recording recording, const LayerOptions& common)
    : Layer(common, recorded_traits(recording.record())), recording_(std::move(recording)) {
  const Config& record = recording_.record();
  python_class();  // Throws now if the record has none.
  for (const Config& description : record["variables"].items()) {
    variables_.push_back(add_recorded_variable(description));
  }
  file_layout_ = std::make_unique<WeightGroup>(record["groups"], variables_);
  LayerState& state = LayerState::of(*this);
  state.built = state.called = true;
}

Variable RecordedLayer::add_recorded_variable(const Config& description) {
  const std::string& name = description["name"].string();
  const std::string& role = description["role"].string();
  if (role == "state") return add_state(name, recording_.constant(description["constant"]));
  if (role == "seed") {
    std::optional<std::int64_t> seed;
    from_config(description["seed"], seed);
    return add_seed_generator(seed).state();
  }
  const auto replayed = [&](const char* key) {
    return [recording = recording_, program = description[key]](const Tensor& weight) {
      return recording.replay(program, std::array{Tree(weight)}).tensor();
    };
  };
  WeightOptions options = {.dtype = dtype_named(description["dtype"].string()),
                           .trainable = role == "trainable",
                           .autocast = false};
  if (description.contains("regularizer")) options.regularizer = replayed("regularizer");
  if (description.contains("constraint")) options.constraint = replayed("constraint");
  Shape shape;
  from_config(description["shape"], shape);
  return add_weight(name, shape, options);
}

Ref<Layer> RecordedLayer::read(const Config& config) {
  const Config& options = config["config"];
  const Recording recording(options["record"].string());
  const Config& record = recording.record();
  if (Ref<Layer> registered = registered_instead(record["definition"])) return registered;
  const Ref<RecordedLayer> layer =
      make<RecordedLayer>(recording, LayerOptions{.name = options["name"].string(),
                                                  .dtype = DTypePolicy(record["policy"].string())});
  LayerState::of(*layer).trainable.set(options["trainable"].boolean());
  for (const Config& position : record["frozen"].items()) {
    if (position.integer() < 0 || position.integer() >= std::ssize(layer->variables_)) {
      throw ValueError("there is no variable ", position, " to freeze");
    }
    layer->variables_[position.integer()].set_trainable(false);
  }
  return layer;
}

const std::string& RecordedLayer::python_class() const {
  return recording_.record()["definition"]["class_name"].string();
}

Config RecordedLayer::frozen_weights() const {
  Config frozen = Config::list();
  const std::vector<OwnedVariable>& owned = LayerState::of(*this).variables;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (owned[i].role == OwnedVariable::Role::trainable && !variables_[i].trainable()) {
      frozen.items().emplace_back(i);
    }
  }
  return frozen;
}

Config RecordedLayer::get_config() const {
  Config record = recording_.record();
  record.set("frozen", frozen_weights());
  Config* python_config = record.find("definition")->find("config");
  if (python_config != nullptr && python_config->contains("trainable")) {
    python_config->set("trainable", trainable());
  }
  return Config::dict({{"name", name()}, {"trainable", trainable()}, {"record", record.to_json()}});
}

std::vector<TrackedVariable> RecordedLayer::tracked_variables() const {
  std::vector<TrackedVariable> tracked;
  for (const OwnedVariable& owned : LayerState::of(*this).variables) {
    tracked.push_back({owned.name, owned.variable, owned.role != OwnedVariable::Role::state});
  }
  return tracked;
}

Recording::Match RecordedLayer::match(const Tree& inputs) const {
  const CallOptions& options = *CallContext::of(*this, "call()").options;
  Keywords keywords = options.arguments;
  if (takes_mask_argument(LayerState::of(*this))) keywords.emplace_back("mask", options.mask);
  std::erase_if(keywords, [](const auto& keyword) { return keyword.second.is_none(); });

  // Null stands for the mixture of frozen and unfrozen layers that was exported.
  const Config& mixture = recording_.record().get("mixture");
  const bool is_as_exported =
      mixture.get("trainable") == Config(trainable()) && mixture.get("frozen") == frozen_weights();
  const Config flag = is_as_exported ? Config() : Config(trainable());
  return recording_.match({inputs, Tree::dict(keywords)}, [&](const Config& call) {
    return call["training"] == Config(training()) && call["trainable"] == flag;
  });
}

Tree RecordedLayer::call(const Tree& inputs) {
  const Recording::Match found = match(inputs);
  const Tree results = recording_.replay(found.call["program"], found.parameters, variables_);
  if (!results[0].same_structure(placeholders_of_pattern(found.call["results"]))) {
    throw ValueError("its program gives ", describe(results[0]), ", which its record contradicts");
  }
  for (const Tensor& loss : results[2].flatten()) add_loss(loss);
  std::size_t next = 0;
  return results[0].map([&](const Tensor& output) {
    const Tensor mask = results[1][next++].tensor();
    if (!mask.defined() && !mask_of(output).defined()) return output;
    return with_mask(output, mask.defined() ? cast(mask, DType::boolean) : mask);
  });
}

Tree RecordedLayer::compute_output_spec(const Tree& inputs) {
  const Recording::Match found = match(inputs);
  const std::vector<Tensor> recorded = placeholders_of_pattern(found.call["arguments"]).flatten();
  const bool is_as_recorded = std::ranges::equal(
      found.parameters, recorded,
      [](const Tree& given, const Tensor& like) { return given.tensor().shape() == like.shape(); });
  // A trace finds the sizes that follow from these inputs, if its made-up sizes suit the layer.
  if (!is_as_recorded) {
    try {
      return Layer::compute_output_spec(inputs);
    } catch (const ShapeError&) {
      return placeholders_of_pattern(found.call["results"]);
    }
  }
  return placeholders_of_pattern(found.call["results"]);
}

}  // namespace cornu::detail
