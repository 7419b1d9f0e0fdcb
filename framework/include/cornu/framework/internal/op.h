#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

using Inputs = std::span<const Tensor>;
using Tensors = SmallVector<Tensor, 4>;
using Specs = SmallVector<TensorSpec, 2>;
using Flags = SmallVector<bool, 8>;

/// The settings of one use of an op: nothing, or any struct that has `operator==`.
class Attrs {
 public:
  Attrs() = default;

  template <typename T>
    requires(!std::same_as<T, Attrs>)
  Attrs(T value) : held_(std::make_shared<const Holder<T>>(std::move(value))) {}

  /// The settings, which must be a `T`.
  template <typename T>
  const T& as() const {
    return static_cast<const Holder<T>&>(*held_).value;
  }

  /// The settings if they are a `T`, else null.
  template <typename T>
  const T* get_if() const {
    const auto* holder = dynamic_cast<const Holder<T>*>(held_.get());
    return holder == nullptr ? nullptr : &holder->value;
  }

  bool operator==(const Attrs& other) const {
    return held_ == other.held_ || (held_ && held_->equals(other));
  }

 private:
  struct Base {
    virtual ~Base() = default;
    virtual bool equals(const Attrs& other) const = 0;
  };

  template <typename T>
  struct Holder final : Base {
    explicit Holder(T settings) : value(std::move(settings)) {}
    bool equals(const Attrs& other) const override {
      const T* theirs = other.get_if<T>();
      return theirs != nullptr && *theirs == value;
    }
    T value;
  };

  std::shared_ptr<const Base> held_;
};

/// Facts about an op from which transforms and the compiler derive what it need not state.
enum Trait : unsigned {
  /// Each output element depends on the matching elements of the broadcast inputs. Gives batching,
  /// and with `Op::partial` both modes of differentiation.
  kElementwise = 1U << 0,
  /// Linear in its floating-point inputs taken together, like `concatenate`. Gives forward mode.
  kLinear = 1U << 1,
  /// Linear in each floating-point input on its own, like `matmul`. Gives forward mode.
  kMultilinear = 1U << 2,
  /// The output is the bytes of input 0 in another shape, so the op has no kernel.
  kView = 1U << 3,
  /// No gradient flows through it. Implied for outputs that are not floating-point.
  kNoGradient = 1U << 4,
  /// Does more than compute its outputs: never pruned, merged, folded or reordered with its like.
  kEffect = 1U << 5,
  /// Made only by the compiler, so it needs a kernel and nothing else.
  kCompilerOnly = 1U << 6,
  /// The compiler takes its decomposition even where it has a kernel, to optimize across it.
  kInlined = 1U << 7,
  /// An optimizer's step, which takes its states, the gradient and the rate, and gives the new
  /// states. It treats each row apart, so it can take a sparse gradient as rows.
  kOptimizerStep = 1U << 8,
};

struct Op;

/// One use of an op, as its rules see it.
struct Call {
  const Op& op;
  Inputs inputs;
  Inputs outputs;
  const Attrs& attrs;
};

/// One use of an op without its values, as the compiler and the back ends see it.
struct Signature {
  const Op& op;
  std::span<const TensorSpec> inputs;
  std::span<const TensorSpec> outputs;
  const Attrs& attrs;
};

/// Where an array's elements lie in memory: that at `index` is at `offset + dot(index, strides)`.
struct StridedLayout {
  Ints strides;
  std::int64_t offset = 0;
};

using StridedLayouts = SmallVector<StridedLayout, 1>;

struct FusionRule;
struct TilingRule;

/// A valid use of an op, for the tests that run over the whole registry.
struct Sample {
  /// One input, which the tests fill with random numbers from [low, high). A float32 input is tried
  /// in each floating-point type. Keep the range clear of poles.
  struct Input {
    Shape shape = {};
    DType dtype = DType::float32;
    double low = -2;
    double high = 2;
  };

  std::vector<Input> inputs = {};
  Attrs attrs = {};
};

/// Everything about one op but its kernels. Rules are written in ordinary ops, so they can be
/// traced, batched and differentiated in turn. They see only known shapes.
struct Op {
  std::string_view name;  ///< As in `keras.ops` where that has the op: "add", "relu".
  unsigned traits = 0;

  /// Checks the inputs and gives the outputs' shapes and dtypes. `apply` adds the op's name to
  /// errors.
  Specs (*infer)(Inputs inputs, const Attrs& attrs) = nullptr;

  /// For an elementwise op: `scale` times the derivative of the output by input `index`, in any
  /// shape that broadcasts to the output's; undefined for zero.
  Tensor (*partial)(const Call& call, int index, const Tensor& scale) = nullptr;

  /// Reverse mode: a cotangent for each input, undefined if zero or not `wanted`. With several
  /// outputs, some `cotangents` may be undefined, which means zero.
  Tensors (*vjp)(const Call& call, Inputs cotangents, const Flags& wanted) = nullptr;

  /// The cotangent of input 0 as rows, where it is that sparse; else with undefined values.
  IndexedSlices (*sparse_vjp)(const Call& call, const Tensor& cotangent) = nullptr;

  /// Forward mode: a tangent for each output. Undefined means zero, among `tangents` too.
  Tensors (*jvp)(const Call& call, Inputs tangents) = nullptr;

  /// Applies the op to a batch. Inputs marked `batched`, at least one, have an extra first axis,
  /// and so do all outputs.
  Tensors (*vmap)(Inputs inputs, const Flags& batched, const Attrs& attrs) = nullptr;

  /// For a fused op: the same outputs from plainer ops. Stands in for each missing rule and
  /// kernel, and is the tests' oracle.
  Tensors (*decompose)(Inputs inputs, const Attrs& attrs) = nullptr;

  /// For an op that only rearranges input 0: where each output's elements lie, given the input's.
  StridedLayouts (*view)(const Signature& signature, const StridedLayout& input) = nullptr;

  /// What the op is to the fusion pass. Without a rule it stays a kernel of its own.
  std::optional<FusionRule> (*fuse)(const Signature& signature) = nullptr;

  /// How the op runs on one tile of the batch. None of its arrays is empty. An op whose kernel
  /// may throw has no such rule.
  std::optional<TilingRule> (*tile)(const Signature& signature) = nullptr;

  std::vector<Sample> (*samples)() = nullptr;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Runs, traces or symbolically records an op, and shows it to the active tapes.
Tensors apply_all(const Op& op, Inputs inputs, const Attrs& attrs = {});

/// The same for an op with one output. Call it as `detail::apply`, or `std::apply` may be found.
Tensor apply(const Op& op, std::initializer_list<Tensor> inputs, const Attrs& attrs = {});

/// Reverse mode by whichever rule the op has: its own, its partials or its decomposition.
Tensors apply_vjp(const Call& call, Inputs cotangents, const Flags& wanted);

/// The transpose of broadcasting: sums `x` down to `shape`.
Tensor sum_to(const Tensor& x, const Shape& shape);

/// Gives its input a new identity, through which gradients pass.
extern const Op kIdentity;
/// Gives its input a new identity, through which no gradient passes.
extern const Op kStopGradient;
/// A variable's value after a write, given the new value and the old. Gradients go to the old: as
/// in eager code, each read counts as the variable itself, and nothing flows through an assignment.
extern const Op kAssigned;

}  // namespace cornu::detail
