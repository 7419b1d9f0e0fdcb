// The interpreter of recorded programs. It applies ops as C++ code would, eagerly or in a trace.

#include "programs/replay.h"

#include <algorithm>
#include <map>

#include "cornu/framework/assertions.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/custom_gradient.h"
#include "cornu/framework/internal/allocation_limit.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/transforms.h"
#include "cornu/layers/internal/keras_ops.h"

namespace cornu::detail {
namespace {

/// A loop that goes on for longer is taken for an endless one.
constexpr std::int64_t kMaxIterations = 1 << 20;

/// A tensor may have this many elements, or `kMaxGrowth` for each among the inputs and the weights.
constexpr std::int64_t kElementsAlwaysAllowed = 1 << 27;
constexpr std::int64_t kMaxGrowth = 1 << 13;

constexpr std::string_view kSizePrefix = "size.";

/// The entry of the table that a step names as "numpy.add"; null if there is none.
const OpClass* table_entry(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string, const OpClass*, std::less<>> ops;
    for (const OpClass& op : op_classes()) ops[step_name(op)] = &op;
    return ops;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

void append_leaves(const Tree& tree, std::vector<Tree>& leaves) {
  if (!tree.is_list() && !tree.is_dict()) return leaves.push_back(tree);
  for (const Tree& item : tree.items()) append_leaves(item, leaves);
}

/// One run of a program. Its values form a stack: a block pushes its parameters and the results of
/// its steps, and pops them when it ends.
class Replay {
 public:
  Replay(Recording recording, std::span<const Variable> variables, std::int64_t max_elements)
      : recording_(std::move(recording)),
        variables_(variables.begin(), variables.end()),
        floatx_(dtype_named(recording_.record()["floatx"].string())),
        max_elements_(max_elements) {}

  /// The results of `block` for the leaves of `parameters`.
  Tree run(const Config& block, const Tree& parameters) {
    const std::size_t depth = values_.size();
    Tree results = enter(block, parameters);
    values_.resize(depth);
    return results;
  }

  /// The same, but its values stay.
  Tree enter(const Config& block, const Tree& parameters) {
    push(parameters, block["parameters"]);
    for (const Config& step : block["steps"].items()) push(apply(step), step["results"]);
    return evaluate(block["returns"]);
  }

  const Variable& variable(const Tree& index) const {
    const std::int64_t position = index.scalar().whole();
    if (position < 0 || position >= std::ssize(variables_)) {
      throw ValueError("its program uses variable ", position, " of ", variables_.size());
    }
    return variables_[position];
  }

 private:
  void push(const Tree& values, const Config& recorded_count) {
    const std::size_t depth = values_.size();
    values.for_each([&](const Tensor& x) {
      if (x.size() <= max_elements_) return;
      throw ValueError("its program makes a tensor of the shape ", x.shape(),
                       ", which is out of all proportion to its inputs");
    });
    append_leaves(values, values_);
    const auto count = static_cast<std::int64_t>(values_.size() - depth);
    if (count == recorded_count.integer()) return;
    throw ShapeError("its program was recorded with ", recorded_count, " values where there are ",
                     count, " now, so it does not hold for these sizes");
  }

  Tree evaluate(const Config& expression) const {
    if (const Config* index = expression.find("value")) return values_[index->integer()];
    if (const Config* index = expression.find("constant")) return recording_.constant(*index);
    return tree_of(expression, [&](const Config& item) { return evaluate(item); });
  }

  Tree apply(const Config& step);

  Recording recording_;
  std::vector<Variable> variables_;
  DType floatx_;
  std::int64_t max_elements_;
  std::vector<Tree> values_;
};

/// What a step that is not in the table works with.
struct StepInputs {
  Replay& replay;
  const Tree& args;
  const Config& blocks;

  /// The tensors that a nested block returns.
  Tree run_block(std::size_t index, const Tree& parameters = std::vector<Tree>()) const {
    return replay.run(blocks[index], parameters).flatten();
  }
};

[[noreturn]] void refuse_sizes(const Tree& place, std::string_view found) {
  throw ShapeError("its program does not hold for these sizes: at ", place.string(), ", ", found,
                   ". Export the model again, with such inputs among the `examples`.");
}

Tree expect_shape_step(const StepInputs& in) {
  Shape expected;
  from_config(config_of(in.args[1]), expected);
  const Shape& shape = in.args[0].tensor().shape();
  if (!shape.is_compatible_with(expected)) {
    refuse_sizes(in.args[2], concat("Python saw the shape ", expected, ", which is now ", shape));
  }
  return std::vector<Tree>();
}

Tree expect_step(const StepInputs& in) {
  if (in.args[0].scalar().real() != in.args[1].scalar().real()) {
    refuse_sizes(in.args[2], "Python would now take another path");
  }
  return std::vector<Tree>();
}

Tree assign_step(const StepInputs& in) {
  in.replay.variable(in.args[0]).assign(in.args[1].tensor());
  return std::vector<Tree>();
}

Tree cond_step(const StepInputs& in) {
  const Tensor& predicate = in.args[0].tensor();
  if (predicate.has_values()) return in.run_block(predicate.item<bool>() ? 0 : 1);
  return cornu::cond(predicate, [&] { return in.run_block(0); }, [&] { return in.run_block(1); });
}

Tree while_loop_step(const StepInputs& in) {
  const std::vector<Tree> last = cornu::while_loop(
      [&](const Tensor& count, const Tree& state) {
        return logical_and(count < kMaxIterations, in.run_block(0, state)[0].tensor());
      },
      [&](const Tensor& count, const Tree& state) {
        return Tree{count + 1, in.run_block(1, state)};
      },
      {0, in.args[0].flatten()});
  assert_all(last[0].tensor() < kMaxIterations,
             concat("a recorded loop has not ended after ", kMaxIterations, " iterations"));
  return last[1];
}

Tree scan_step(const StepInputs& in) {
  const std::vector<Tensor> xs = in.args[1].flatten();
  ScanOptions options = {.reverse = in.args[3].scalar().whole() != 0};
  if (!in.args[2].is_none()) options.length = in.args[2].scalar().whole();
  if ((xs.empty() ? options.length.value_or(0) : xs[0].dim(0)) > kMaxIterations) {
    throw ValueError("a recorded loop may have at most ", kMaxIterations, " iterations");
  }
  const auto body = [&](const Tree& carry, const Tree& x) {
    const Tree results = in.replay.run(in.blocks[0], Tree{carry, x}.flatten());
    return ScanResult{results[0].flatten(), results[1].flatten()};
  };
  const ScanResult last = scan(body, in.args[0].flatten(), xs.empty() ? Tree() : Tree(xs), options);
  return Tree{last.carry, last.outputs}.flatten();
}

Tree vectorized_map_step(const StepInputs& in) {
  return vectorized_map([&](const Tree& each) { return in.run_block(0, each); },
                        in.args[0].flatten());
}

Tree custom_gradient_step(const StepInputs& in) {
  const auto body = [&](const std::vector<Tensor>& arguments) {
    // The gradient runs later, and sees the values of the first block.
    Replay forward = in.replay;
    const Tree outputs = forward.enter(in.blocks[0], arguments).flatten();
    const TreeFunction gradient = [forward, block = &in.blocks[1]](std::span<const Tree> given) {
      return Replay(forward).run(*block, Tree::list(given));
    };
    return WithGradient(outputs, gradient);
  };
  return custom_gradient(body)(in.args[0].flatten());
}

struct StepKind {
  std::string_view name;
  std::size_t argument_count;
  std::size_t block_count;
  Tree (*run)(const StepInputs&);
};

constexpr StepKind kStepKinds[] = {
    {"read", 1, 0, [](const StepInputs& in) { return Tree(in.replay.variable(in.args[0])); }},
    {"assign", 2, 0, assign_step},
    {"dim", 2, 0,
     [](const StepInputs& in) {
       return Tree(in.args[0].tensor().dim(in.args[1].scalar().whole()));
     }},
    {"expect", 3, 0, expect_step},
    {"expect_shape", 3, 0, expect_shape_step},
    {"cond", 1, 2, cond_step},
    {"while_loop", 1, 2, while_loop_step},
    {"scan", 4, 1, scan_step},
    {"vectorized_map", 1, 1, vectorized_map_step},
    {"custom_gradient", 1, 2, custom_gradient_step},
};

const StepKind* step_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kStepKinds, name, &StepKind::name);
  return found == std::end(kStepKinds) ? nullptr : found;
}

Tree Replay::apply(const Config& step) {
  const std::string& name = step["op"].string();
  const Tree args = evaluate(step["args"]);
  if (const StepKind* kind = step_kind(name)) return kind->run({*this, args, step.get("blocks")});
  if (name.starts_with(kSizePrefix)) {
    const Scalar result =
        size_arithmetic(name.substr(kSizePrefix.size()), args[0].scalar(), args[1].scalar());
    if (is_floating(result.dtype())) return result.real();
    return is_integer(result.dtype()) ? Tree(result.whole()) : Tree(result.whole() != 0);
  }
  Keywords keywords;
  if (const Config* named = step.find("kwargs")) {
    for (const auto& [key, value] : named->entries()) keywords.emplace_back(key, evaluate(value));
  }
  try {
    const AllocationLimit limit(static_cast<std::size_t>(max_elements_) * sizeof(double));
    return OpArguments(*table_entry(name), args.items(), std::move(keywords), floatx_).run();
  } catch (Error& error) {
    error.add_context(name);
    throw;
  }
}

}  // namespace

std::string step_name(const OpClass& op) {
  return concat(op.module.substr(op.module.rfind('.') + 1), '.', op.function);
}

void check_step(std::string_view name, std::size_t argument_count, std::size_t block_count) {
  bool fits = block_count == 0;
  if (const StepKind* kind = step_kind(name)) {
    fits = argument_count == kind->argument_count && block_count == kind->block_count;
  } else if (name.starts_with(kSizePrefix)) {
    size_arithmetic(name.substr(kSizePrefix.size()), 1, 1);
    fits = fits && argument_count == 2;
  } else if (table_entry(name) == nullptr) {
    throw UnsupportedError("its program calls \"", name, "\", which this cornu lacks. Update it.");
  }
  if (fits) return;
  throw ValueError("\"", name, "\" cannot have ", argument_count, " arguments and ", block_count,
                   " blocks");
}

Tree tree_of(const Config& expression, FunctionRef<Tree(const Config&)> inner) {
  switch (expression.kind()) {
    case Config::Kind::null:
      return {};
    case Config::Kind::boolean:
      return expression.boolean();
    case Config::Kind::integer:
      return expression.integer();
    case Config::Kind::real:
      return expression.real();
    case Config::Kind::string:
      return expression.string();
    case Config::Kind::list: {
      std::vector<Tree> items;
      for (const Config& item : expression.items()) items.push_back(inner(item));
      return items;
    }
    case Config::Kind::dict:
      break;
  }
  Keywords entries;
  for (const auto& [key, item] : expression["dict"].entries())
    entries.emplace_back(key, inner(item));
  return Tree::dict(entries);
}

Tree Recording::replay(const Config& index, std::span<const Tree> parameters,
                       std::span<const Variable> variables) const {
  std::int64_t given = 0;
  const auto count = [&](const Shape& shape) {
    constexpr std::int64_t kMost = std::int64_t{1} << 40;  // Keeps the products from overflowing.
    given = std::min(given + std::min(shape.size(), kMost), kMost);
  };
  for (const Tree& parameter : parameters) count(parameter.tensor().shape());
  for (const Variable& variable : variables) count(variable.shape());
  return Replay(*this, variables, std::max(kElementsAlwaysAllowed, given * kMaxGrowth))
      .run(record()["programs"][index.integer()], Tree::list(parameters));
}

}  // namespace cornu::detail
