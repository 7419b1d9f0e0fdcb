// `cond`, `while_loop`, `repeat` and `scan` on trees, in terms of their forms on flat lists.

#include "cornu/framework/control_flow.h"

#include "control/carried.h"
#include "control/flat.h"
#include "cornu/framework/infeed_queue.h"
#include "cornu/framework/ops/array.h"

namespace cornu {
namespace detail {
namespace {

Tensor as_predicate(std::string_view name, const Tree& given) {
  const Tree tree = as_carried(given);
  if (!tree.is_tensor() || tree.tensor().dtype() != DType::boolean || tree.tensor().size() != 1) {
    throw TypeError(name, ": the condition must be one bool, but is ", describe(given),
                    ". Compare first, or reduce with all() or any().");
  }
  return reshape(tree, {});
}

/// Thrown to start a trace again, once it has shown that a result has a mask or a larger
/// `TensorArray` than was assumed.
struct Retrace {};

/// Runs `attempt` until it throws no `Retrace`.
List with_retraces(FunctionRef<List()> attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const Retrace&) {
      continue;
    }
  }
}

/// The values of a loop, as the trees that its body sees and as flat lists.
class Carry {
 public:
  Carry(std::string_view loop, const Tree& initial) : loop_(loop), pattern_(as_carried(initial)) {
    masks_.include(pattern_);
  }

  /// Runs `loop` on the initial values. If the body shows the element shape of a `TensorArray`, or
  /// gives a tensor a mask, those are added to the initial values and the loop is traced again.
  List run(FunctionRef<List(Inputs)> loop) {
    return with_retraces([&] {
      if (grown_) {
        pattern_ = with_grown_arrays(pattern_, *std::exchange(grown_, {}));
        have_arrays_grown_ = true;
        masks_ = {};  // The arrays may have gained tensors, which moves the others.
        masks_.include(pattern_);
      }
      return loop(flatten(pattern_));
    });
  }

  List flatten(const Tree& values) const { return masks_.flatten(values); }

  /// Takes the values off the front of `flat`.
  Tree take(Inputs& flat) const { return masks_.take(pattern_, flat); }

  /// Checks what the body returned, and gives it with tensors for plain numbers.
  Tree accept(const Tree& returned) {
    Tree after = as_carried(returned);
    check_carried(loop_, pattern_, after, !have_arrays_grown_);
    if (!same_types(pattern_, after)) {
      grown_ = after;
      throw Retrace();
    }
    // Eagerly a new mask simply stays with its tensor.
    if (is_tracing() && masks_.include(after)) throw Retrace();
    return after;
  }

 private:
  std::string_view loop_;
  Tree pattern_;
  Masks masks_;
  std::optional<Tree> grown_;  // What an abandoned trace returned.
  bool have_arrays_grown_ = false;
};

/// One iteration: gives the body the `values` and a batch, and returns its results as a list.
Tree iterate(std::string_view loop, const TreeFunction& body, const Tree& values,
             const InfeedQueue* infeed) {
  std::vector<Tree> arguments(values.items().begin(), values.items().end());
  if (infeed != nullptr) {
    for (const Tensor& tensor : infeed->dequeue()) arguments.emplace_back(tensor);
  }
  Tree result;
  try {
    result = as_carried(body(arguments));
  } catch (TypeError& error) {
    if (infeed == nullptr) throw;
    error.add_note(concat(loop, " gave its body ", values.size(), " carried values and then ",
                          infeed->specs().size(), " from the infeed: ", describe(arguments)));
    throw;
  }
  if (values.size() == 0 && result.is_none()) return values;
  const bool is_the_only_value = values.size() == 1 && (!result.is_list() || result.size() != 1 ||
                                                        result.same_structure(values[0]));
  return is_the_only_value ? Tree(std::vector{result}) : result;
}

/// The plain loop, in which a `TensorArray` may grow freely.
Tree loop_eagerly(std::string_view loop, FunctionRef<bool(const Tree&)> keep_going,
                  const TreeFunction& body, const Tree& initial, const InfeedQueue* infeed) {
  Tree values = as_carried(initial);
  while (keep_going(values)) {
    Tree next = iterate(loop, body, values, infeed);
    check_carried(loop, values, next, true);
    values = std::move(next);
  }
  return values;
}

std::vector<Tree> items_of(const Tree& list) { return {list.items().begin(), list.items().end()}; }

std::int64_t scan_length(Inputs xs, std::optional<std::int64_t> length) {
  for (const Tensor& x : xs) {
    if (x.rank() == 0 || x.dim(0) != length.value_or(x.dim(0))) {
      throw ShapeError("scan: each of xs needs a first axis of the same length",
                       length ? concat(", ", *length) : "", ", but one has the shape ", x.shape(),
                       ".");
    }
    length = x.dim(0);
  }
  if (length.value_or(-1) < 0) throw ValueError("scan: give xs, or a length of 0 or more.");
  return *length;
}

}  // namespace

Tree cond(const Tensor& predicate, const TreeFunction& if_true, const TreeFunction& if_false) {
  const Tensor flag = as_predicate("cond", predicate);
  if (predicate.has_values()) return as_carried((predicate.item<bool>() ? if_true : if_false)({}));
  std::optional<Tree> pattern;
  Masks masks;
  const auto run = [&](const TreeFunction& branch) {
    const Tree result = as_carried(branch({}));
    const bool is_first = !pattern;
    if (is_first) pattern = result;
    if (!same_types(*pattern, result)) {
      throw TypeError("cond: one branch returns ", describe(*pattern), ", but the other returns ",
                      describe(result), ". Give both the same structure, shapes and dtypes.");
    }
    if (masks.include(result) && !is_first) throw Retrace();
    return masks.flatten(result);
  };
  const List all = with_retraces([&] {
    return flat_cond(
        flag, [&](Inputs) { return run(if_true); }, [&](Inputs) { return run(if_false); });
  });
  Inputs results = all;
  return masks.take(*pattern, results);
}

std::vector<Tree> while_loop(const TreeFunction& condition, const TreeFunction& body,
                             const std::vector<Tree>& values, const InfeedQueue* infeed) {
  constexpr std::string_view kName = "while_loop";
  const auto holds = [&](const Tree& current) {
    return as_predicate(kName, condition(current.items()));
  };
  if (!is_tracing()) {
    const auto keep_going = [&](const Tree& current) { return holds(current).item<bool>(); };
    return items_of(loop_eagerly(kName, keep_going, body, values, infeed));
  }
  Carry carry(kName, values);
  const Tensor holds_at_first = holds(as_carried(values));
  const auto step = [&](Inputs state) {
    take_first(state, 1);
    const Tree next = carry.accept(iterate(kName, body, carry.take(state), infeed));
    return joined({List{holds(next)}, carry.flatten(next)});
  };
  const List last = carry.run(
      [&](Inputs initial) { return flat_while(step, joined({{&holds_at_first, 1}, initial})); });
  Inputs results = Inputs(last).subspan(1);
  return items_of(carry.take(results));
}

std::vector<Tree> repeat(std::int64_t count, const TreeFunction& body,
                         const std::vector<Tree>& values, const InfeedQueue* infeed) {
  constexpr std::string_view kName = "repeat";
  if (count < 0) throw ValueError("repeat: the count must be 0 or more, but is ", count, ".");
  if (!is_tracing()) {
    std::int64_t done = 0;
    return items_of(
        loop_eagerly(kName, [&](const Tree&) { return done++ < count; }, body, values, infeed));
  }
  Carry carry(kName, values);
  const auto step = [&](Inputs state) {
    return carry.flatten(carry.accept(iterate(kName, body, carry.take(state), infeed)));
  };
  const List last =
      carry.run([&](Inputs initial) { return flat_scan(step, initial, {}, count, false); });
  Inputs results = last;
  return items_of(carry.take(results));
}

}  // namespace detail

ScanResult scan(FunctionRef<ScanResult(const Tree&, const Tree&)> body, const Tree& initial,
                const Tree& xs, const ScanOptions& options) {
  using namespace detail;
  const List stacked = xs.flatten();
  const std::int64_t length = scan_length(stacked, options.length);
  Carry carry("scan", initial);
  std::optional<Tree> outputs;
  const auto step = [&](Inputs rest) {
    const Tree before = carry.take(rest);
    const ScanResult result = body(before, xs.with_tensors(rest));
    // Eagerly the step has already had its effects, so it cannot be abandoned.
    if (!is_tracing()) check_carried("scan", before, as_carried(result.carry), false);
    const Tree after = carry.accept(result.carry);
    if (outputs && !same_types(*outputs, result.outputs)) {
      throw TypeError("scan: one step gives the outputs ", describe(*outputs),
                      ", but another gives ", describe(result.outputs),
                      ". They must be alike to be stacked.");
    }
    outputs = result.outputs;
    return joined({carry.flatten(after), outputs->flatten()});
  };
  const List all = carry.run(
      [&](Inputs first) { return flat_scan(step, first, stacked, length, options.reverse); });
  Inputs results = all;
  Tree last = carry.take(results);
  return {std::move(last), outputs->with_tensors(results)};
}

}  // namespace cornu
