#include "runtime/specialization.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/tensor_body.h"
#include "graph/leaves.h"

namespace cornu::detail {

Specialization::Specialization(const TreeFunction& body, std::span<const Tree> arguments)
    : context_(TraceContext::current()), unfused_(KernelHook::wants_unfused()) {
  const std::vector<Tensor> leaves = leaves_of(arguments);
  for (const Tensor& leaf : leaves) {
    devices_.push_back(leaf.device());
    argument_elements_ += leaf.size();
  }
  const auto run_body = [&](Inputs placeholders) {
    arguments_ = with_leaves(arguments, placeholders, true);
    result_ = body(arguments_);
    return leaves_of({&result_, 1});
  };
  trace_ = trace(specs_of(leaves), run_body, leaves);
  backend_ = &backend_for(trace_, leaves);
}

bool Specialization::is_on_same_devices(std::span<const Tree> arguments) const {
  bool same = true;
  auto device = devices_.begin();
  for (const Tree& argument : arguments) {
    for_each_leaf(argument, [&](const Tensor& leaf) { same &= leaf.device() == *device++; });
  }
  return same;
}

bool Specialization::is_in_same_setting(std::span<const Tree> arguments) const {
  return context_ == TraceContext::current() && shard_ == Shard::current() &&
         unfused_ == KernelHook::wants_unfused() && is_on_same_devices(arguments) &&
         trace_.still_holds();
}

bool Specialization::matches(std::span<const Tree> arguments) const {
  return std::ranges::equal(arguments, arguments_, same_leaves) && is_in_same_setting(arguments);
}

bool Specialization::matches_but_for_sizes(std::span<const Tree> arguments) const {
  return std::ranges::equal(arguments, arguments_, same_leaves_but_for_sizes) &&
         is_in_same_setting(arguments);
}

std::string Specialization::difference(std::span<const Tree> arguments) const {
  if (arguments.size() != arguments_.size()) return "the number of arguments";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (same_leaves(arguments[i], arguments_[i])) continue;
    return concat("argument ", i, ", which was ", describe(arguments_[i]), " and is now ",
                  describe(arguments[i]));
  }
  return "the device, the training flag, the dtype policy or which layers are frozen";
}

const Executable& Specialization::executable() {
  std::call_once(compile_once_, [&] { executable_.emplace(trace_, *backend_, !unfused_); });
  return *executable_;
}

base::PoolChoice& Specialization::pool_choice(CallBuffers& buffers) const {
  if (std::exchange(buffers.chosen_for, this) != this) buffers.pool_choice = {};
  return buffers.pool_choice;
}

Tree Specialization::replay(std::span<const Tree> arguments, CallBuffers& buffers) {
  buffers.arguments.clear();
  buffers.results.clear();
  buffers.result_tensors.clear();
  const Device device = backend_->device();
  for (const Tree& argument : arguments) {
    for_each_leaf(argument, [&](const Tensor& leaf) {
      const bool is_there = leaf.device() == device;
      if (!is_there) buffers.copied_arguments.push_back(placed_on(*backend_, leaf));
      buffers.arguments.push_back(address_of(is_there ? leaf : buffers.copied_arguments.back()));
    });
  }
  for (const ValueId output : std::span(trace_.graph.outputs).first(trace_.result_count())) {
    buffers.result_tensors.push_back(allocate(trace_.graph.spec(output), *backend_));
    buffers.results.push_back(TensorBody::of(buffers.result_tensors.back()).data);
  }
  const Executable& compiled = executable();
  pool_choice(buffers).run(
      [&] { compiled.run(buffers.arguments, buffers.results, buffers.workspace); });
  Inputs leaves = buffers.result_tensors;
  Tree result = with_leaves(result_, leaves, true);
  buffers.result_tensors.clear();
  buffers.copied_arguments.clear();
  return result;
}

bool Specialization::replay_batches(const Tree& first, std::int64_t count,
                                    std::span<std::byte* const> results, CallBuffers& buffers) {
  const std::vector<Tensor> leaves = first.flatten();
  if (backend_ != &cpu_backend() || leaves.size() != trace_.argument_count()) return false;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<std::size_t> steps;  // In bytes, for the inputs and then the outputs.
  for (const Tensor& leaf : leaves) {
    inputs.push_back(leaf.bytes().data());
    steps.push_back(leaf.bytes().size());
  }
  std::vector<Tensor> dropped;  // The results' masks and logits.
  auto place = results.begin();
  result_.for_each([&](const Tensor& result) {
    const std::vector<Tensor> own = leaves_of(std::array{Tree(result)});
    outputs.push_back(*place++);
    steps.push_back(byte_size(result.spec()));
    for (const Tensor& extra : std::span(own).subspan(1)) {
      outputs.push_back(address_of(dropped.emplace_back(allocate(extra.spec(), *backend_))));
      steps.push_back(0);
    }
  });

  const Executable& compiled = executable();
  base::PoolChoice& choice = pool_choice(buffers);
  const base::FlushDenormals once_for_all;
  for (std::int64_t batch = 0; batch < count; ++batch) {
    choice.run([&] { compiled.run(inputs, outputs, buffers.workspace); });
    auto step = steps.begin();
    for (const void*& input : inputs) input = static_cast<const std::byte*>(input) + *step++;
    for (void*& output : outputs) output = static_cast<std::byte*>(output) + *step++;
  }
  return true;
}

Tree Specialization::apply(std::span<const Tree> arguments) {
  const std::vector<Tensor> inputs = trace_.inputs_for(leaves_of(arguments));
  if (!is_tracing()) {
    std::call_once(wrap_once_, [&] { callee_ = std::make_shared<const Callee>(trace_.graph); });
  }
  const std::vector<Tensor> results =
      trace_.results_from(is_tracing() ? interpret(trace_.graph, inputs) : call(callee_, inputs));
  Inputs leaves = results;
  return with_leaves(result_, leaves, false);
}

}  // namespace cornu::detail
