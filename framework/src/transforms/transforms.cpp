// `jvp`, `vectorized_map`, `pfor` and `jacobian`: the public transforms, on trees and variables.

#include "cornu/framework/transforms.h"

#include <algorithm>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/internal/tape.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/transforms.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "ops/composites/composite.h"
#include "ops/vmap_rule.h"
#include "transforms/vectorized_loop.h"

namespace cornu {
namespace {

using namespace detail;

/// `body()`, with `name` before the message of any error.
template <typename Body>
auto naming_errors(std::string_view name, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    name_error(error, name);
    throw;
  }
}

void refuse_symbolic(Inputs tensors) {
  if (!any_symbolic(tensors)) return;
  throw UsageError("an argument is symbolic. In the functional style, call this inside a layer.");
}

/// The size of the first axis, which all of `tensors` must share.
std::int64_t common_count(Inputs tensors) {
  if (tensors.empty()) throw ValueError("expected at least one tensor to take entries from.");
  for (const Tensor& tensor : tensors) {
    if (tensor.rank() == 0) throw ShapeError("expected a first axis, but a tensor is a scalar.");
    if (tensor.dim(0) == tensors[0].dim(0)) continue;
    throw ShapeError("expected one size along the first axis, but got the shapes ",
                     tensors[0].shape(), " and ", tensor.shape(), ".");
  }
  return tensors[0].dim(0);
}

std::vector<TensorSpec> entry_specs(Inputs tensors) {
  std::vector<TensorSpec> specs = specs_of(tensors);
  for (TensorSpec& spec : specs) spec.shape = spec.shape.slice(1);
  return specs;
}

/// Runs `code` on chunks of `parallel_iterations` entries of `elements`, and joins the results.
std::vector<Tensor> in_chunks(FlatFunction code, Inputs elements, const VectorizeOptions& options) {
  const std::int64_t count = elements[0].dim(0);
  const std::int64_t chunk = options.parallel_iterations.value_or(INT64_MAX);
  if (chunk < 2) {
    throw ValueError("parallel_iterations must be at least 2, but is ", chunk,
                     ". For one iteration at a time, use a loop.");
  }
  if (count <= chunk) return code(elements);
  const std::int64_t whole = count / chunk * chunk;
  std::vector<Tensor> chunks;
  std::vector<Tensor> rest;
  for (const Tensor& x : elements) {
    const Shape shape = Shape{count / chunk, chunk} + x.shape().slice(1);
    chunks.push_back(reshape(slice_axis(x, 0, {.stop = whole}), shape));
    rest.push_back(slice_axis(x, 0, {.start = whole}));
  }
  const auto step = [&](const Tree&, const Tree& some) {
    return ScanResult{{}, code(some.flatten())};
  };
  std::vector<Tensor> results = scan(step, {}, chunks).outputs.flatten();
  for (Tensor& result : results) result = merge_leading(result);
  if (whole == count) return results;
  for (std::size_t i = 0; const Tensor& last : code(rest)) {
    results[i] = concatenate({results[i], last});
    ++i;
  }
  return results;
}

/// `code` on each entry of `elements`, stacked.
std::vector<Tensor> map_entries(FlatFunction code, Inputs elements,
                                const VectorizeOptions& options) {
  refuse_symbolic(elements);
  common_count(elements);
  const VectorizedLoop loop(trace(entry_specs(elements), code));
  return in_chunks([&](Inputs some) { return loop.run(some); }, elements, options);
}

/// A traced call of a body, as a function of the graph's inputs. It can be differentiated many
/// times, while its variables are read and written, and its random numbers drawn, only once.
class TracedCall {
 public:
  TracedCall(FlatFunction code, Inputs arguments)
      : trace_(trace(specs_of(arguments), code, arguments)),
        inputs_(trace_.inputs_for(arguments)) {}

  const Trace& traced() const { return trace_; }
  Inputs inputs() const { return inputs_; }

  /// Where `variable` is among the inputs; -1 if the body does not read it.
  int position_of(const Variable& variable) const {
    const auto found = std::ranges::find(trace_.reads, variable);
    if (found == trace_.reads.end()) return -1;
    return static_cast<int>(std::ssize(inputs_) - (trace_.reads.end() - found));
  }

  std::vector<Tensor> operator()(Inputs inputs) const { return interpret(trace_.graph, inputs); }

 private:
  Trace trace_;
  std::vector<Tensor> inputs_;
};

/// Forward mode in `count` directions at once: the results of `code`, then their tangents. Only the
/// tangents have the extra axis.
std::vector<Tensor> batched_jvp(FlatFunction code, Inputs inputs, Inputs tangents,
                                std::int64_t count) {
  Batched arguments{{inputs.begin(), inputs.end()}, Flags(inputs.size(), false)};
  std::vector<TensorSpec> specs = specs_of(inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!tangents[i].defined()) continue;
    arguments.values.push_back(tangents[i]);
    arguments.batched.push_back(true);
    specs.push_back(inputs[i].spec());
  }
  const Graph graph = trace_pure(specs, [&](Inputs all) {
    std::vector<Tensor> entries;
    for (std::size_t next = inputs.size(); const Tensor& tangent : tangents) {
      entries.push_back(tangent.defined() ? all[next++] : Tensor());
    }
    std::vector<Tensor> both = jacobian_vector_product(code, all.first(inputs.size()), entries);
    for (std::size_t half = both.size() / 2, i = half; i < both.size(); ++i) {
      if (!both[i].defined()) both[i] = zeros_like(both[i - half]);
    }
    return both;
  });
  const Batched outputs = interpret_batched(graph, arguments.values, arguments.batched);
  std::vector<Tensor> both;
  for (std::size_t i = 0; i < outputs.values.size(); ++i) {
    const bool is_tangent = i >= outputs.values.size() / 2;
    // An op with several outputs, such as a loop, batches those too that do not vary.
    both.push_back(is_tangent           ? outputs.stacked(i, count)
                   : outputs.batched[i] ? outputs.values[i][0]
                                        : outputs.values[i]);
  }
  return both;
}

void check_tangents(std::span<const TensorSpec> primals, Inputs tangents,
                    const JvpOptions& options) {
  refuse_symbolic(tangents);
  if (tangents.size() != primals.size()) {
    throw ValueError("expected ", primals.size(), " tangents, but got ", tangents.size(), ".");
  }
  for (std::size_t i = 0; i < primals.size(); ++i) {
    TensorSpec expected = primals[i];
    if (options.batched) expected.shape = expected.shape.inserting(0, common_count(tangents));
    if (tangents[i].spec() == expected || !is_differentiable(expected.dtype)) continue;
    const std::string message =
        concat("expected ", expected, " for tangent ", i, ", but got ", tangents[i].spec(), ".");
    if (tangents[i].dtype() != expected.dtype) throw TypeError(message);
    throw ShapeError(message);
  }
}

/// Splits `both`, which holds results and then their tangents, into two trees like `structure`.
/// Only the first `count` of each half are used.
JvpResult paired(const Tree& structure, Inputs both, std::size_t count) {
  std::vector<Tensor> tangents;
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor& tangent = both[both.size() / 2 + i];
    tangents.push_back(tangent.defined() ? tangent : zeros_like(both[i]));
  }
  return {structure.with_tensors(both.first(count)), structure.with_tensors(tangents)};
}

/// `jvp` of a traced call, given a tangent or an undefined tensor for each of its inputs.
JvpResult traced_jvp(const TracedCall& call, Inputs tangents, std::optional<std::int64_t> batch,
                     const Tree& structure) {
  const std::vector<Tensor> both = batch ? batched_jvp(call, call.inputs(), tangents, *batch)
                                         : jacobian_vector_product(call, call.inputs(), tangents);
  call.traced().results_from({both.begin(), both.begin() + std::ssize(both) / 2});
  return paired(structure, both, call.traced().result_count());
}

/// How many directions `tangents` hold, if they are batched.
std::optional<std::int64_t> direction_count(Inputs tangents, const JvpOptions& options) {
  return options.batched ? std::optional(common_count(tangents)) : std::nullopt;
}

/// The Jacobian of the only result of `call` for each of its inputs at `positions`.
std::vector<Tensor> jacobians_of(const TracedCall& call, const std::vector<int>& positions,
                                 std::span<const TensorSpec> sources,
                                 const VectorizeOptions& options) {
  // The forward pass runs here once, and only the backward pass for each row.
  Tape tape;
  std::vector<Tensor> inputs(call.inputs().begin(), call.inputs().end());
  std::vector<Tensor> watched;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (!is_floating(sources[i].dtype)) {
      throw TypeError("expected floating-point numbers to differentiate by, but got ", sources[i],
                      ".");
    }
    if (positions[i] < 0) continue;
    inputs[positions[i]] = detail::apply(kIdentity, {inputs[positions[i]]});
    tape.watch(inputs[positions[i]]);
  }
  watched.reserve(positions.size());
  for (const int position : positions)
    watched.push_back(position < 0 ? Tensor() : inputs[position]);
  const Tensor target = call.traced().results_from(call(inputs))[0];
  tape.pause();
  if (is_complex(target.dtype())) {
    throw TypeError("expected a real result, but got ", target.spec(), ". Use view_as_real().");
  }

  const auto row = [&](Inputs index) {
    const Tensor seed = reshape(one_hot(index[0], target.size(), target.dtype()), target.shape());
    std::vector<Tensor> grads;
    for (const Cotangent& grad : tape.backward({&target, 1}, {&seed, 1}, watched, false)) {
      const auto& [shape, dtype] = sources[grads.size()];
      grads.push_back(grad.is_zero() ? zeros(shape, dtype) : grad.dense());
    }
    return grads;
  };
  const Tensor indices = arange(target.size());
  std::vector<Tensor> rows = map_entries(row, {&indices, 1}, options);
  for (Tensor& x : rows) x = reshape(x, target.shape() + x.shape().slice(1));
  return rows;
}

}  // namespace

JvpResult jvp(FunctionRef<Tree(const Tree&)> body, const Tree& primals, const Tree& tangents,
              const JvpOptions& options) {
  return naming_errors("jvp", [&] {
    if (!primals.same_structure(tangents)) {
      throw TypeError("expected tangents like ", describe(primals), ", but got ",
                      describe(tangents), ".");
    }
    const std::vector<Tensor> inputs = primals.flatten();
    std::vector<Tensor> input_tangents = tangents.flatten();
    refuse_symbolic(inputs);
    check_tangents(specs_of(inputs), input_tangents, options);
    const std::optional<std::int64_t> batch = direction_count(input_tangents, options);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!is_differentiable(inputs[i].dtype())) input_tangents[i] = {};
    }
    Tree result;
    const auto code = [&](Inputs arguments) {
      std::vector<Tensor> masked;
      for (const Tensor& x : arguments)
        masked.push_back(with_mask(x, mask_of(inputs[masked.size()])));
      result = body(primals.with_tensors(masked));
      return result.flatten();
    };
    if (!batch) {
      const std::vector<Tensor> both = jacobian_vector_product(code, inputs, input_tangents);
      return paired(result, both, both.size() / 2);
    }
    const TracedCall call(code, inputs);
    input_tangents.resize(call.inputs().size());
    return traced_jvp(call, input_tangents, batch, result);
  });
}

JvpResult jvp(FunctionRef<Tree()> body, const std::vector<Variable>& variables,
              const std::vector<Tensor>& tangents, const JvpOptions& options) {
  return naming_errors("jvp", [&] {
    std::vector<TensorSpec> specs;
    specs.reserve(variables.size());
    for (const Variable& variable : variables) specs.push_back(variable.spec());
    check_tangents(specs, tangents, options);
    Tree result;
    const TracedCall call([&](Inputs) { return (result = body()).flatten(); }, {});
    std::vector<Tensor> input_tangents(call.inputs().size());
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const int position = call.position_of(variables[i]);
      if (position < 0 || !is_differentiable(specs[i].dtype)) continue;
      if (input_tangents[position].defined()) {
        throw ValueError("the variable \"", variables[i].name(), "\" is listed twice.");
      }
      input_tangents[position] = tangents[i];
    }
    return traced_jvp(call, input_tangents, direction_count(tangents, options), result);
  });
}

Tree vectorized_map(FunctionRef<Tree(const Tree&)> body, const Tree& elements,
                    const VectorizeOptions& options) {
  return naming_errors("vectorized_map", [&] {
    const std::vector<Tensor> leaves = elements.flatten();
    std::vector<Tensor> arguments = leaves;
    for (const Tensor& leaf : leaves) {
      if (mask_of(leaf).defined()) arguments.push_back(mask_of(leaf));
    }
    Tree result;
    const auto code = [&](Inputs entries) {
      std::vector<Tensor> masked;
      for (std::size_t next_mask = leaves.size(); const Tensor& leaf : leaves) {
        const Tensor& entry = entries[masked.size()];
        masked.push_back(mask_of(leaf).defined() ? with_mask(entry, entries[next_mask++]) : entry);
      }
      result = body(elements.with_tensors(masked));
      return result.flatten();
    };
    const std::vector<Tensor> stacked = map_entries(code, arguments, options);
    return result.with_tensors(stacked);
  });
}

Tree pfor(FunctionRef<Tree(const Tensor&)> body, std::int64_t count,
          const VectorizeOptions& options) {
  if (count < 0) throw ValueError("pfor: count must be at least 0, but is ", count, ".");
  return vectorized_map([&](const Tree& index) { return body(index.tensor()); }, arange(count),
                        options);
}

Tensor jacobian(FunctionRef<Tensor(const Tensor&)> body, const Tensor& x,
                const VectorizeOptions& options) {
  return naming_errors("jacobian", [&] {
    refuse_symbolic({&x, 1});
    const TracedCall call(
        [&](Inputs in) { return std::vector{body(with_mask(in[0], mask_of(x)))}; }, {&x, 1});
    return jacobians_of(call, {0}, {&x.spec(), 1}, options)[0];
  });
}

std::vector<Tensor> jacobian(FunctionRef<Tensor()> body, const std::vector<Variable>& variables,
                             const VectorizeOptions& options) {
  return naming_errors("jacobian", [&] {
    const TracedCall call([&](Inputs) { return std::vector{body()}; }, {});
    std::vector<int> positions;
    std::vector<TensorSpec> specs;
    for (const Variable& variable : variables) {
      positions.push_back(call.position_of(variable));
      specs.push_back(variable.spec());
    }
    return jacobians_of(call, positions, specs, options);
  });
}

}  // namespace cornu
