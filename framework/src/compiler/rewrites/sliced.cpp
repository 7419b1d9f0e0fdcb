#include "compiler/rewrites/sliced.h"

#include <algorithm>
#include <vector>

#include "compiler/rewrites/stages.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/kernels/caller_only.h"
#include "cornu/kernels/thread_pool.h"
#include "ops/array.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/products.h"

namespace cornu::detail {
namespace {

// Rows that repay fetching a product's weights for each slice, and adding up their gradient.
constexpr std::int64_t kLeastRows = 192;
constexpr std::int64_t kLeastSummedRows = 384;

std::int64_t rows_of(const Graph& graph, ValueId value) {
  return graph.spec(value).shape.without(-1).size();
}

/// The rule of a node whose arrays are cut if they have the rank and first size of `like`.
SliceRule cut_like(const Graph& graph, const Node& node, ValueId like) {
  const Shape& batch = graph.spec(like).shape;
  const auto is_cut = [&](ValueId value) {
    const Shape& shape = graph.spec(value).shape;
    return shape.rank() == batch.rank() && shape[0] == batch[0];
  };
  SliceRule rule;
  for (const ValueId input : node.inputs) rule.cuts_input.push_back(is_cut(input));
  for (const ValueId output : node.outputs) rule.cuts_output.push_back(is_cut(output));
  return rule;
}

/// The rule of a node whose arrays all start with the batch, or broadcast along it.
SliceRule cut_batch(const Graph& graph, const Node& node) {
  const std::int64_t batch = graph.spec(node.inputs[0]).shape[0];
  SliceRule rule{.cuts_output = Flags(node.outputs.size(), true)};
  for (const ValueId input : node.inputs)
    rule.cuts_input.push_back(graph.spec(input).shape[0] == batch);
  return rule;
}

std::optional<SliceRule> product_rule(const Graph& graph, const Node& node) {
  const auto& product = node.attrs.as<ProductAttrs>();
  const ValueId a = node.inputs[0];
  if (product.op == &kMatmul) {
    const auto [turn_a, turn_b] = product.attrs.as<MatmulOptions>();
    if (product.b.rank() != 2) return {};
    if (turn_a) {
      const Shape& shape = graph.spec(a).shape;
      if (turn_b || product.packed || product.finish != Finish() || shape.rank() != 2) return {};
      return SliceRule{{true, true}, {false}, false, shape[0] / kLeastSummedRows};
    }
  }
  SliceRule rule = cut_like(graph, node, a);
  rule.cuts_input[1] = false;
  // A depthwise convolution's weights are too few to matter.
  if (product.op == &kMatmul || product.b[-2] > 1) {
    rule.most_slices = std::max(rows_of(graph, a), rows_of(graph, node.outputs[0])) / kLeastRows;
  }
  return rule;
}

bool rearranges_within_samples(const Graph& graph, const Node& node) {
  if (node.op == &kTranspose) return node.attrs.as<Ints>()[0] == 0;
  if (node.op == &kConcatenate) return node.attrs.as<int>() > 0;
  if (node.op == &kSplit) return node.attrs.as<SplitAttrs>().axis > 0;
  if (node.op != &kSlice && node.op != &kPad) return false;
  const auto& grid = node.attrs.as<GridAttrs>();
  return grid.starts[0] == 0 && grid.steps[0] == 1 &&
         grid.shape[0] == graph.spec(node.inputs[0]).shape[0];
}

std::optional<SliceRule> light_rule(const Graph& graph, const Node& node) {
  const TensorSpec& output = graph.spec(node.outputs[0]);
  if (node.op == &kSum || node.op == &kMean) {
    const Ints& axes = node.attrs.as<ReduceAttrs>().axes;
    const bool adds_up = !axes.empty() && axes[0] == 0;
    if (graph.spec(node.inputs[0]).shape.rank() == 0) return {};
    if (adds_up && (node.op == &kMean || output.dtype != DType::float32)) return {};
    return SliceRule{{true}, {!adds_up}};
  }
  if (output.shape.rank() == 0) return {};
  if (node.op == &kReshape && graph.spec(node.inputs[0]).shape.rank() > 0) {
    return SliceRule{{true}, {true}};
  }
  const bool broadcasts = node.op == &kBroadcastTo || node.op == &kCast || function_of(*node.op);
  if (!broadcasts && !rearranges_within_samples(graph, node)) return {};
  return cut_like(graph, node, node.outputs[0]);
}

std::size_t whole_lines(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

/// The outputs that the body writes only when it has read some input for the last time.
SmallVector<InPlace, 4> find_in_place(const Graph& body, const Signature& signature) {
  std::vector<int> written(body.values.size(), -1);
  std::vector<int> last_read(body.values.size(), -1);
  const int end = static_cast<int>(body.nodes.size());
  for (const ValueId output : body.outputs) last_read[output] = end;
  for (int time = end - 1; time >= 0; --time) {
    const Node& node = body.nodes[time];
    const int read = node.op->has(kView) ? last_read[node.outputs[0]] : time;
    for (const ValueId input : node.inputs) last_read[input] = std::max(last_read[input], read);
  }
  for (int time = 0; const Node& node : body.nodes) {
    for (const ValueId output : node.outputs) {
      written[output] = node.op->has(kView) ? written[node.inputs[0]] : time;
    }
    ++time;
  }
  SmallVector<InPlace, 4> pairs;
  for (int out = 0; out < std::ssize(body.outputs); ++out) {
    for (int in = 0; in < std::ssize(body.inputs); ++in) {
      const bool both_cut = body.spec(body.outputs[out]) != signature.outputs[out] &&
                            body.spec(body.inputs[in]) != signature.inputs[in];
      if (both_cut && byte_size(signature.outputs[out]) == byte_size(signature.inputs[in]) &&
          last_read[body.inputs[in]] < written[body.outputs[out]]) {
        pairs.push_back({out, in});
      }
    }
  }
  return pairs;
}

class SlicedRun {
 public:
  SlicedRun(const Signature& signature, const Graph& body, std::int64_t count)
      : count_(count), parts_(kernels::parts_for(count, 1)), plan_(plan_serially(body)) {
    const auto step = [&](ValueId slice, const TensorSpec& whole) {
      return body.spec(slice) == whole ? 0 : byte_size(body.spec(slice));
    };
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      input_steps_.push_back(step(body.inputs[i], signature.inputs[i]));
    }
    part_bytes_ = whole_lines(plan_.workspace_bytes());
    for (std::size_t i = 0; i < body.outputs.size(); ++i) {
      const TensorSpec& whole = signature.outputs[i];
      output_steps_.push_back(step(body.outputs[i], whole));
      if (output_steps_.back() > 0) continue;
      const std::size_t bytes = whole_lines(byte_size(whole));
      sums_.push_back({.output = i,
                       .add = loop_for(kernels::Function::add, kernel_type(whole.dtype)),
                       .count = whole.shape.size(),
                       .element_bytes = size_of(whole.dtype),
                       .term = part_bytes_,
                       .total = part_bytes_ + bytes});
      part_bytes_ += 2 * bytes;
    }
    addresses_ = part_bytes_;
    part_bytes_ += whole_lines((body.inputs.size() + body.outputs.size()) * sizeof(void*));
  }

  std::size_t scratch_bytes() const { return parts_ * part_bytes_; }

  void run(const Buffers& buffers) const {
    kernels::run_parts(parts_, [&](int part) { run_part(buffers, part); });
    for (const Sum& sum : sums_) {
      constexpr std::int64_t kGrain = 1 << 14;
      kernels::parallel_for(sum.count, kGrain / parts_, [&](std::int64_t begin, std::int64_t end) {
        const std::size_t offset = begin * sum.element_bytes;
        std::byte* const result = total_of(sum, buffers, 0) + offset;
        for (int part = 1; part < parts_; ++part) {
          sum.add(result, total_of(sum, buffers, part) + offset, nullptr, result, end - begin, 0);
        }
      });
    }
  }

 private:
  // An output that adds up, with the places of one slice's term and one part's total.
  struct Sum {
    std::size_t output;
    kernels::Loop add;
    std::int64_t count;
    std::size_t element_bytes;
    std::size_t term;
    std::size_t total;
  };

  Plan plan_serially(const Graph& body) const {
    const auto watched = static_cast<double>(kernels::share_of(count_, 0, parts_).end);
    PlanOptions options{.optimize = false, .copies = static_cast<double>(count_) / watched};
    for (int i = 0; i < std::ssize(body.inputs); ++i) options.parameters.push_back({i, nullptr, 0});
    const kernels::CallerOnly serial;
    return {body, Backend::cpu(), options};
  }

  std::byte* scratch_of(const Buffers& buffers, int part) const {
    return static_cast<std::byte*>(buffers.scratch) + part * part_bytes_;
  }

  std::byte* total_of(const Sum& sum, const Buffers& buffers, int part) const {
    return part == 0 ? buffers.out<std::byte>(static_cast<int>(sum.output))
                     : scratch_of(buffers, part) + sum.total;
  }

  void run_part(const Buffers& buffers, int part) const {
    const kernels::CallerOnly serial;
    std::byte* const scratch = scratch_of(buffers, part);
    auto** const inputs = reinterpret_cast<const void**>(scratch + addresses_);
    auto** const outputs = reinterpret_cast<void**>(scratch + addresses_) + input_steps_.size();
    plan_.prepare(buffers.inputs, scratch);
    const kernels::Range share = kernels::share_of(count_, part, parts_);
    for (std::int64_t slice = share.begin; slice < share.end; ++slice) {
      for (int i = 0; const std::size_t step : input_steps_) {
        inputs[i] = buffers.in<std::byte>(i) + slice * step;
        ++i;
      }
      for (int i = 0; const std::size_t step : output_steps_) {
        outputs[i] = buffers.out<std::byte>(i) + slice * step;
        ++i;
      }
      const bool is_first = slice == share.begin;
      for (const Sum& sum : sums_) {
        outputs[sum.output] = is_first ? total_of(sum, buffers, part) : scratch + sum.term;
      }
      plan_.run(inputs, outputs, scratch, part == 0);
      if (is_first) continue;
      for (const Sum& sum : sums_) {
        std::byte* const total = total_of(sum, buffers, part);
        sum.add(total, scratch + sum.term, nullptr, total, sum.count, 0);
      }
    }
  }

  std::int64_t count_;
  int parts_;
  Plan plan_;
  std::size_t part_bytes_;
  std::size_t addresses_;                 // Where a part's scratch lists those of a slice's arrays.
  std::vector<std::size_t> input_steps_;  // In bytes, from one slice to the next.
  std::vector<std::size_t> output_steps_;
  std::vector<Sum> sums_;
};

}  // namespace

const Op kSliced = {"sliced", kCompilerOnly};

Kernel bind_sliced(const Signature& signature) {
  const auto& [body, count] = signature.attrs.as<SlicedAttrs>();
  const auto sliced = std::make_shared<const SlicedRun>(signature, *body, count);
  return {.run = [sliced](const Buffers& buffers) { sliced->run(buffers); },
          .scratch_bytes = sliced->scratch_bytes(),
          .in_place = find_in_place(*body, signature)};
}

Attrs attrs_for_slice(const Node& node, const Shape& output) {
  if (node.op == &kReshape || node.op == &kBroadcastTo) return output;
  if (node.op != &kSlice && node.op != &kPad) return node.attrs;
  const auto& grid = node.attrs.as<GridAttrs>();
  return GridAttrs{grid.starts, grid.steps, output};
}

std::optional<SliceRule> slice_rule(const Graph& graph, const Node& node) {
  const auto is_empty = [&](ValueId value) { return graph.spec(value).shape.size() == 0; };
  if (node.inputs.empty() || node.outputs.empty() || graph.values[node.outputs[0]].steady ||
      std::ranges::any_of(node.inputs, is_empty) || std::ranges::any_of(node.outputs, is_empty)) {
    return {};
  }
  if (std::optional<SliceRule> rule = light_rule(graph, node)) {
    rule->is_light = true;
    return rule;
  }
  const Op* const op = node.op;
  if (op == &kProduct) return product_rule(graph, node);
  if (op == &convolution_op(kernels::ConvolutionPass::kernel_gradient)) {
    const bool is_depthwise = graph.spec(node.outputs[0]).shape[-2] == 1;
    return SliceRule{{true, true},
                     {false},
                     false,
                     rows_of(graph, node.inputs[1]) / (is_depthwise ? 64 : kLeastSummedRows)};
  }
  if (graph.spec(node.inputs[0]).shape.rank() < 2) return {};
  if (op == &kAttention || op == &kAttentionGradient) return cut_batch(graph, node);
  if (op == &kSumMoments) return SliceRule{{true}, {false}};
  if (op == &kSumSlopes) return SliceRule{{true, true, false}, {false}};
  if (op == &kProjectSlopes) return SliceRule{{true, true, false, false}, {true}};
  const bool pools = std::ranges::any_of(kPoolings, [&](const Op& pass) { return op == &pass; });
  if (pools || op == &kPoolWinners || op == &kRouteToWinners || op == &kScaleChannels ||
      op == &kNormalizeLayer || op == &kNormalizeLayerGradient) {
    return cut_like(graph, node, node.inputs[0]);
  }
  return {};
}

}  // namespace cornu::detail
