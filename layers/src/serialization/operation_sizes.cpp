// Shape inference for ops that take sizes from tensors, as in Keras 2's
// `tf.reshape(x, (tf.shape(x)[0], -1))`. A symbolic tensor has no values, so the ops that compute
// those sizes are traced again, together with the one that uses them.

#include <algorithm>
#include <map>

#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/layers/internal/keras_ops.h"
#include "network/layer_graph.h"
#include "serialization/operation.h"

namespace cornu::detail {

/// The ops that compute some symbolic tensors, back to the first tensors that hold no sizes.
class Operation::SizeTrace {
 public:
  explicit SizeTrace(const std::vector<Tensor>& wanted) : wanted_(sources_of(wanted)) {}

  /// Of the tensors at which it starts.
  const std::vector<TensorSpec>& input_specs() const { return input_specs_; }

  /// The wanted tensors, given those at which it starts.
  std::vector<Tensor> run(Inputs inputs) const {
    std::vector<std::vector<Tensor>> results = {{inputs.begin(), inputs.end()}};
    const auto values = [&](const Sources& sources) {
      std::vector<Tensor> found;
      for (const auto& [step, result] : sources) found.push_back(results[step].at(result));
      return found;
    };
    for (const auto& [op, operands] : steps_)
      results.push_back(op->run(values(operands)).flatten());
    return values(wanted_);
  }

 private:
  /// Results of steps, which count from 1. Those of step 0 are the inputs.
  using Sources = std::vector<LayerGraph::Source>;

  static constexpr std::size_t kMostSteps = 256;

  Sources sources_of(const std::vector<Tensor>& tensors) {
    Sources sources;
    for (const Tensor& tensor : tensors) {
      if (holds_sizes(tensor)) {
        sources.push_back({step_of(tensor), TensorBody::of(tensor).value});
      } else {
        sources.push_back({0, static_cast<int>(input_specs_.size())});
        input_specs_.push_back(tensor.spec());
      }
    }
    return sources;
  }

  int step_of(const Tensor& sizes) {
    const Origin& origin = *TensorBody::of(sizes).origin;
    const auto [place, is_new] = step_numbers_.try_emplace(&origin);
    if (!is_new) return place->second;
    if (step_numbers_.size() > kMostSteps) {
      throw UnsupportedError("its sizes are computed by more than ", kMostSteps, " ops");
    }
    Sources operands = sources_of(origin.inputs);
    steps_.emplace_back(producer_of(sizes).as<Operation>(), std::move(operands));
    return place->second = static_cast<int>(steps_.size());
  }

  std::vector<TensorSpec> input_specs_;
  std::vector<std::pair<Ref<Operation>, Sources>> steps_;
  std::map<const Origin*, int> step_numbers_;
  Sources wanted_;
};

namespace {

/// A stand-in for the result of a reshape whose input has the unknown size `axis`. What stands for
/// that size need not fit the others, so the new shape alone counts, and its -1 is unknown too.
Tensor reshaped_stand_in(OpArguments in, int axis) {
  const Tensor x = in.tensor();
  auto sizes = in.setting<Ints>("newshape");
  std::ranges::replace(sizes, -1, x.dim(axis));
  return broadcast_to(Operand(0).as(x.dtype()), Shape(sizes));
}

}  // namespace

bool Operation::holds_sizes(const Tensor& tensor) {
  const Ref<Operation> producer = producer_of(tensor).as<Operation>();
  return producer && producer->gives_sizes_ == true;
}

Tree Operation::spec_from_sizes(const std::vector<Tensor>& inputs) const {
  const auto sizes = inputs[0].shape().dims();
  const auto unknown = static_cast<int>(std::ranges::find(sizes, Shape::unknown) - sizes.begin());
  const bool reshapes_unknown = class_->name == "Reshape" && unknown < std::ssize(sizes);

  const SizeTrace trace(inputs);
  Tree structure;
  const std::vector<TensorSpec> specs = infer_specs(trace.input_specs(), [&](Inputs traced) {
    const std::vector<Tensor> values = trace.run(traced);
    const Tree results =
        reshapes_unknown ? Tree(reshaped_stand_in(arguments_for(values), unknown)) : run(values);
    structure = placeholders(results);
    return results.flatten();
  });
  std::size_t next = 0;
  return structure.map([&](const Tensor&) { return placeholder(specs[next++]); });
}

}  // namespace cornu::detail
