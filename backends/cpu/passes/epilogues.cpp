#include "cpu/passes/epilogues.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "cpu/ops.h"
#include "ops/primitives/array.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/elementwise.h"

namespace cornu::detail::cpu {
namespace {

using F = base::Function;

constexpr ValueId kNone = -1;

/// Builds a copy of a GEMM or batch normalization node with more steps in its epilogue. The
/// epilogue has a fixed order, so each method returns whether its step fits.
class EpilogueBuilder {
 public:
  /// A builder for the node that produces `value`, through any reshapes, if it has an epilogue and
  /// no other reader.
  static std::optional<EpilogueBuilder> for_producer_of(Rewriter& rewriter, ValueId value) {
    const Node* node = rewriter.sole_producer(value);
    while (node != nullptr && node->op == &kReshape) node = rewriter.sole_producer(node->inputs[0]);
    if (node == nullptr || (node->op != &kGemm && node->op != &kBatchNormElementwise)) return {};
    if (node->op == &kGemm && node->attrs.as<GemmAttrs>().activation) return {};
    return EpilogueBuilder(rewriter, *node, rewriter.shape(value));
  }

  bool add(ValueId term) {
    if (epilogue_.clamps() || gate_ != kNone) return false;
    if (is_per_column(term) && gemm_) {
      const ValueId row = as_row(term);
      ValueId& offset = scale_ == kNone ? bias_ : shift_;
      offset = offset == kNone ? row : rewriter_.add(F::add, {offset, row});
      return true;
    }
    if (residual_ != kNone || rewriter_.shape(term) != shape_) return false;
    residual_ = rewriter_.reshaped(term, own_shape_);
    return true;
  }

  bool subtract(ValueId term) {
    return is_linear() && is_per_column(term) && add(rewriter_.add(F::negative, {term}));
  }

  /// Fuses an invariant factor for each column, such as batch normalization has in inference.
  /// Folding it into the weights, or into another factor, would turn the infinity of a zero divisor
  /// into NaN.
  bool scale(F function, ValueId factor) {
    if (!is_linear() || scale_ != kNone || !is_per_column(factor)) return false;
    if (!rewriter_[factor].invariant || !rewriter_[operands_[1]].invariant) return false;
    scale_ = as_row(factor);
    epilogue_.divides = function == F::divide;
    return true;
  }

  bool clamp(std::optional<float> low, std::optional<float> high) {
    if (!low || !high || !(*low <= *high) || gate_ != kNone) return false;
    epilogue_.low = std::clamp(epilogue_.low, *low, *high);
    epilogue_.high = std::clamp(epilogue_.high, *low, *high);
    return true;
  }

  /// Ends a GEMM's epilogue with a unary function.
  bool activate(F function) {
    if (gemm_) gemm_->activation = function;
    return gemm_.has_value();
  }

  bool keep_if_positive(ValueId activation) {
    if (rewriter_.shape(activation) != shape_) return false;
    if (gate_ == kNone) {
      gate_ = rewriter_.reshaped(activation, own_shape_);
      return true;
    }
    // A capped ReLU has a second gate: the cap less the first.
    const Node* headroom = rewriter_.producer(activation, F::subtract);
    if (headroom == nullptr || headroom->inputs[1] != gate_ || epilogue_.gate_high) return false;
    epilogue_.gate_high = rewriter_.number(headroom->inputs[0]);
    return epilogue_.gate_high && std::isfinite(*epilogue_.gate_high);
  }

  /// Adds the changed node to the graph.
  ValueId emit() {
    epilogue_.bias = bias_ != kNone;
    epilogue_.scale = scale_ != kNone;
    epilogue_.shift = shift_ != kNone;
    epilogue_.residual = residual_ != kNone;
    epilogue_.gate = gate_ != kNone;
    for (const ValueId array : {bias_, scale_, shift_, residual_, gate_}) {
      if (array != kNone) operands_.push_back(array);
    }
    if (gemm_) gemm_->epilogue = epilogue_;
    const Attrs attrs = gemm_ ? Attrs(*gemm_) : Attrs(epilogue_);
    return rewriter_.reshaped(rewriter_.add(*node_.op, operands_, attrs, &node_), shape_);
  }

 private:
  EpilogueBuilder(Rewriter& rewriter, const Node& node, Shape shape)
      : rewriter_(rewriter),
        node_(node),
        shape_(std::move(shape)),
        own_shape_(rewriter.shape(node.outputs[0])),
        operands_(node.inputs) {
    if (node.op == &kGemm) gemm_ = node.attrs.as<GemmAttrs>();
    epilogue_ = gemm_ ? gemm_->epilogue : node.attrs.as<EpilogueAttrs>();
    gate_ = take_last_if(epilogue_.gate);
    residual_ = take_last_if(epilogue_.residual);
    shift_ = take_last_if(epilogue_.shift);
    scale_ = take_last_if(epilogue_.scale);
    bias_ = take_last_if(epilogue_.bias);
  }

  ValueId take_last_if(bool present) {
    if (!present) return kNone;
    const ValueId last = operands_.back();
    operands_.pop_back();
    return last;
  }

  std::int64_t columns() const { return own_shape_[-1]; }

  bool is_linear() const {
    return gemm_ && residual_ == kNone && !epilogue_.clamps() && gate_ == kNone;
  }

  /// Whether `value` broadcasts as one number, or as one for each column.
  bool is_per_column(ValueId value) const {
    const Shape shape = rewriter_.shape(value);
    if (shape.size() == 1) return true;
    std::int64_t covered = 1;
    for (int back = 1; back <= shape.rank() && shape[-back] == shape_[-back]; ++back) {
      covered *= shape[-back];
    }
    return shape.size() == columns() && covered == columns();
  }

  ValueId as_row(ValueId value) {
    const Shape row{columns()};
    if (rewriter_.shape(value).size() == columns()) return rewriter_.reshaped(value, row);
    return rewriter_.add(kBroadcastTo, {rewriter_.reshaped(value, {1})}, row);
  }

  Rewriter& rewriter_;
  const Node& node_;
  Shape shape_;  // As the next node sees the result.
  Shape own_shape_;
  ValueIds operands_;
  std::optional<GemmAttrs> gemm_;
  EpilogueAttrs epilogue_;
  ValueId bias_;
  ValueId scale_;
  ValueId shift_;
  ValueId residual_;
  ValueId gate_;
};

/// Tries to add `node` to the epilogue of the producer of its input `index`.
bool try_fuse(const Rewriter& rewriter, EpilogueBuilder& builder, const Node& node, F function,
              int index) {
  constexpr float kInfinity = kernels::Epilogue::kInfinity;
  const ValueId other = node.inputs[node.inputs.size() > 1 ? 1 - index : 0];
  switch (function) {
    case F::add:
      return builder.add(other);
    case F::subtract:
      return index == 0 && builder.subtract(other);
    case F::multiply:
      return builder.scale(function, other);
    case F::divide:
      return index == 0 && builder.scale(function, other);
    case F::relu:
      return builder.clamp(0.0F, kInfinity);
    case F::relu6:
      return builder.clamp(0.0F, 6.0F);
    case F::maximum:
      return builder.clamp(rewriter.number(other), kInfinity);
    case F::minimum:
      return builder.clamp(-kInfinity, rewriter.number(other));
    case F::clip:
      return index == 0 && builder.clamp(rewriter.number(other), rewriter.number(node.inputs[2]));
    case F::silu:
    case F::gelu:
      return builder.activate(function);
    case F::if_positive:
      return index == 1 && builder.keep_if_positive(other);
    default:
      return false;
  }
}

}  // namespace

void fuse_epilogue(Rewriter& rewriter, const Node& node) {
  const std::optional<F> function = function_of(*node.op);
  if (!function) return;
  const ValueId output = node.outputs[0];
  // Of two producers the later one is tried first, since the earlier one's result is ready for it.
  const int choices = std::min(static_cast<int>(node.inputs.size()), 2);
  const int first = choices == 2 && rewriter.is_later(node.inputs[1], node.inputs[0]) ? 1 : 0;
  for (int choice = 0; choice < choices; ++choice) {
    const int index = first ^ choice;
    const ValueId input = node.inputs[index];
    if (rewriter[input].spec != rewriter[output].spec ||
        rewriter[input].invariant != rewriter[output].invariant) {
      continue;
    }
    std::optional<EpilogueBuilder> builder = EpilogueBuilder::for_producer_of(rewriter, input);
    if (builder && try_fuse(rewriter, *builder, node, *function, index)) {
      return rewriter.replace(output, builder->emit());
    }
  }
}

}  // namespace cornu::detail::cpu
