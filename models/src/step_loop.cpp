#include "step_loop.h"

#include <algorithm>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

bool StepLoop::run(std::span<const Tree> elements, const Tree& class_weight) {
  const CompileOptions& options = model_.compilation->options;
  const std::int64_t count = std::min(options.steps_per_execution, kMostSteps);
  if (count == 1 || std::ssize(elements) != count || options.run_eagerly) return false;
  if (!infeed_) {
    example_ = elements[0];
    infeed_.emplace(specs_of(example_.flatten()), count);
    const auto steps = [this, count](const Tree& weights) {
      const TreeFunction step = [&](std::span<const Tree> fed) {
        const std::vector<Tensor> tensors(fed.begin(), fed.end());
        model_.train_uncompiled(example_.with_tensors(tensors), weights);
        return Tree();
      };
      cornu::repeat(count, step, {}, *infeed_);
    };
    loop_ = function(steps, {.name = "train_steps"});
  }
  const auto is_alike = [&](const Tree& element) {
    return element.matches(example_,
                           [](const Tensor& a, const Tensor& b) { return a.spec() == b.spec(); });
  };
  if (!std::ranges::all_of(elements, is_alike)) return false;
  for (const Tree& element : elements) infeed_->enqueue(element.flatten());
  model_.is_training = true;
  loop_(class_weight);
  return true;
}

}  // namespace cornu::detail
