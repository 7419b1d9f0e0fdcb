#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cornu/framework/tensor.h"

// What an op means, on any device. Each op is one constant `Op` record, whose address is its
// identity. How it runs is up to each back end: see kernel.h and backend.h.

namespace cornu::detail {

/// The tensors that an op or a rule takes.
using Inputs = std::span<const Tensor>;
/// The tensors that it returns.
using Tensors = SmallVector<Tensor, 4>;
/// The shapes and dtypes of such tensors.
using Specs = SmallVector<TensorSpec, 2>;
/// One bool for each input or output.
using Flags = SmallVector<bool, 8>;

/// The arguments of an op that are not tensors, such as an axis or strides. Holds nothing, or one
/// immutable value of any type that has `operator==`. Copies are cheap.
class Attrs {
 public:
  Attrs() = default;

  template <typename T>
    requires(!std::same_as<T, Attrs>)
  Attrs(T value) : held_(std::make_shared<const Holder<T>>(std::move(value))) {}

  /// The value, which must be a `T`. This is not checked.
  template <typename T>
  const T& as() const {
    return static_cast<const Holder<T>&>(*held_).value;
  }

  /// The value if it is a `T`, else null.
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

/// Properties of an op. Some stand for rules, which the op then need not write.
enum Trait : unsigned {
  /// Each output element depends only on the matching elements of the broadcast inputs. Implies
  /// `vmap`, and together with `Op::partial` also `vjp` and `jvp`.
  kElementwise = 1U << 0,
  /// Linear in its floating-point inputs taken together, like `concatenate`. Implies `jvp`.
  kLinear = 1U << 1,
  /// Linear in each floating-point input on its own, like `matmul`. Implies `jvp`.
  kMultilinear = 1U << 2,
  /// The output shares the memory of input 0, as in `reshape`, so the op needs no kernel.
  kView = 1U << 3,
  /// No gradient flows through it. Implied for outputs that are integers or bools.
  kNoGradient = 1U << 4,
  /// Has a side effect. The compiler never removes, merges or constant-folds such ops, and keeps
  /// them in their order.
  kEffect = 1U << 5,
  /// Only compiler passes create it, so it needs a kernel but no rule for the transforms.
  kCompilerOnly = 1U << 6,
  /// The compiler always replaces it by its decomposition, in order to optimize across it.
  kInlined = 1U << 7,
  /// An optimizer's update: takes the states, the gradient and the learning rate, and returns the
  /// new states. Rows are independent, so the compiler may pass it a sparse gradient.
  kOptimizerStep = 1U << 8,
  /// Only hands its tensors on, as a loop does to its body, so they may be complex. Views and
  /// inlined ops do so too. Any other op is split into ops on reals: see ops/complex_rule.h.
  kAnyDType = 1U << 9,
};

/// Whether gradients flow through tensors of `dtype`. That of a complex number holds the
/// derivatives by its real and by its imaginary part.
constexpr bool is_differentiable(DType dtype) { return is_floating(dtype) || is_complex(dtype); }

struct Op;

/// One application of an op, with its tensors. The rules for derivatives take this.
struct Call {
  const Op& op;
  Inputs inputs;
  Inputs outputs;
  const Attrs& attrs;
};

/// One application of an op, with only shapes and dtypes. The compiler and the back ends take this.
struct Signature {
  const Op& op;
  std::span<const TensorSpec> inputs;
  std::span<const TensorSpec> outputs;
  const Attrs& attrs;
};

/// Where an array's elements lie in memory: the one at `index` is at `offset + dot(index,
/// strides)`, counted in elements.
struct StridedLayout {
  Ints strides;
  std::int64_t offset = 0;
};

/// One layout for each output.
using StridedLayouts = SmallVector<StridedLayout, 1>;

struct FusionRule;  // In ops/fusion_rule.h.
struct TilingRule;  // In ops/tiling_rule.h.

/// An example of valid inputs, from which the tests check an op's rules and kernels.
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

/// The definition of an op: everything about it but its kernels.
///
/// Only `name` and `infer` are required. The rules `partial` to `decompose` are written in ordinary
/// ops, so their results can be traced and transformed in turn. Every size that a rule sees is
/// known.
struct Op {
  std::string_view name;  ///< As in `keras.ops` where that has the op: "add", "relu".
  unsigned traits = 0;    ///< A union of `Trait`s.

  /// Shape inference: checks the inputs, and returns the outputs' shapes and dtypes. `apply` adds
  /// the op's name to any error.
  Specs (*infer)(Inputs inputs, const Attrs& attrs) = nullptr;

  /// The derivative of an elementwise op: `scale` times d(output)/d(input `index`), in any shape
  /// that broadcasts to the output's. An undefined tensor means zero.
  Tensor (*partial)(const Call& call, int index, const Tensor& scale) = nullptr;

  /// The vector-Jacobian product: maps the outputs' `cotangents` to one for each input. An
  /// undefined tensor means zero, on both sides. Inputs that are not `wanted` may be left
  /// undefined.
  Tensors (*vjp)(const Call& call, Inputs cotangents, const Flags& wanted) = nullptr;

  /// The vjp for input 0 as sparse rows, as for `gather`. Where this call has no such form, the
  /// result's `values` are undefined and `vjp` is used.
  IndexedSlices (*sparse_vjp)(const Call& call, const Tensor& cotangent) = nullptr;

  /// The Jacobian-vector product: maps the inputs' `tangents` to one for each output. An undefined
  /// tensor means zero, on both sides.
  Tensors (*jvp)(const Call& call, Inputs tangents) = nullptr;

  /// The batching rule: applies the op to a whole batch at once. The inputs marked `batched`, at
  /// least one, have an extra first axis, and so must all outputs.
  Tensors (*vmap)(Inputs inputs, const Flags& batched, const Attrs& attrs) = nullptr;

  /// Computes a fused op, such as attention, from simpler ones. It is the fallback for each missing
  /// rule or kernel, and the tests' reference.
  Tensors (*decompose)(Inputs inputs, const Attrs& attrs) = nullptr;

  /// For an op that only picks or reorders elements, such as `slice`: each output's layout within
  /// the memory of input 0, given that input's layout.
  StridedLayouts (*view)(const Signature& signature, const StridedLayout& input) = nullptr;

  /// Tells elementwise fusion what the op computes. Without a result, the op is not fused.
  std::optional<FusionRule> (*fuse)(const Signature& signature) = nullptr;

  /// Tells batch tiling how to run the op on a part of the batch. It is not asked about empty
  /// arrays. An op whose kernel may throw must not have this rule.
  std::optional<TilingRule> (*tile)(const Signature& signature) = nullptr;

  /// Examples for the tests that run over all ops.
  std::vector<Sample> (*samples)() = nullptr;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Applies an op; every op goes through here. Runs its kernel, or else records it if a trace is
/// active or an input is symbolic. Then shows the call to the active tapes.
Tensors apply_all(const Op& op, Inputs inputs, const Attrs& attrs = {});

/// The same for an op with one output. Call it as `detail::apply`, or `std::apply` may be found.
Tensor apply(const Op& op, std::initializer_list<Tensor> inputs, const Attrs& attrs = {});

/// The vjp of any op: by `Op::vjp`, or else derived from `Op::partial` or `Op::decompose`.
Tensors apply_vjp(const Call& call, Inputs cotangents, const Flags& wanted);

/// The transpose of broadcasting: sums `x` down to `shape`.
Tensor sum_to(const Tensor& x, const Shape& shape);

/// Returns its input as a new tensor, which a tape can tell from the old. Gradients pass through.
extern const Op kIdentity;
/// The same, but no gradient passes through.
extern const Op kStopGradient;
/// Marks an assignment in a trace: takes a variable's new value and its old one, and returns the
/// new. The gradient goes to the old value, since in eager code too each read counts as the
/// variable itself and nothing flows through an assignment.
extern const Op kAssigned;

}  // namespace cornu::detail
