#include "compiler/rewrites/epilogues.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/rewrites/stages.h"
#include "ops/array.h"
#include "ops/elementwise.h"

namespace cornu::detail {
namespace {

using F = kernels::Function;

constexpr ValueId kNone = -1;

/// A copy of a node with an epilogue, to which steps are added. Each method tells whether its step
/// fits there: the epilogue has a fixed order.
class Host {
 public:
  /// The host behind `value` and any reshapes, if nothing else needs what that gives now.
  static std::optional<Host> behind(Editor& editor, ValueId value) {
    const Node* node = editor.sole_maker(value);
    while (node != nullptr && node->op == &kReshape) node = editor.sole_maker(node->inputs[0]);
    if (node == nullptr || (node->op != &kProduct && node->op != &kScaleChannels)) return {};
    return Host(editor, *node, editor.shape(value));
  }

  bool add(ValueId term) {
    if (finish_.clamps() || gate_ != kNone) return false;
    if (is_for_columns(term) && product_) {
      const ValueId row = as_row(term);
      ValueId& offset = scale_ == kNone ? bias_ : shift_;
      offset = offset == kNone ? row : editor_.add(F::add, {offset, row});
      return true;
    }
    if (residual_ != kNone || editor_.shape(term) != shape_) return false;
    residual_ = editor_.reshaped(term, own_shape_);
    return true;
  }

  bool subtract(ValueId term) {
    return is_linear() && is_for_columns(term) && add(editor_.add(F::negative, {term}));
  }

  /// Takes the factor of a prediction's normalization, for one. Scaling the weights instead would
  /// turn the infinity that a divisor of 0 gives into NaN, and so could joining two factors.
  bool scale(F function, ValueId factor) {
    if (!is_linear() || scale_ != kNone || !is_for_columns(factor)) return false;
    if (!editor_[factor].steady || !editor_[operands_[1]].steady) return false;
    scale_ = as_row(factor);
    finish_.divides = function == F::divide;
    return true;
  }

  bool clamp(std::optional<float> low, std::optional<float> high) {
    if (!low || !high || !(*low <= *high) || gate_ != kNone) return false;
    finish_.low = std::clamp(finish_.low, *low, *high);
    finish_.high = std::clamp(finish_.high, *low, *high);
    return true;
  }

  bool keep_if_positive(ValueId level) {
    if (editor_.shape(level) != shape_) return false;
    if (gate_ == kNone) {
      gate_ = editor_.reshaped(level, own_shape_);
      return true;
    }
    // A capped ReLU has a second gate: the cap less the first.
    const Node* room = editor_.maker(level, F::subtract);
    if (room == nullptr || room->inputs[1] != gate_ || finish_.gate_high) return false;
    finish_.gate_high = editor_.number(room->inputs[0]);
    return finish_.gate_high && std::isfinite(*finish_.gate_high);
  }

  /// Adds the changed node to the graph.
  ValueId emit() {
    finish_.bias = bias_ != kNone;
    finish_.scale = scale_ != kNone;
    finish_.shift = shift_ != kNone;
    finish_.residual = residual_ != kNone;
    finish_.gate = gate_ != kNone;
    for (const ValueId array : {bias_, scale_, shift_, residual_, gate_}) {
      if (array != kNone) operands_.push_back(array);
    }
    if (product_) product_->finish = finish_;
    const Attrs attrs = product_ ? Attrs(*product_) : Attrs(finish_);
    return editor_.reshaped(editor_.add(*node_.op, operands_, attrs, &node_), shape_);
  }

 private:
  Host(Editor& editor, const Node& node, Shape shape)
      : editor_(editor),
        node_(node),
        shape_(std::move(shape)),
        own_shape_(editor.shape(node.outputs[0])),
        operands_(node.inputs) {
    if (node.op == &kProduct) product_ = node.attrs.as<ProductAttrs>();
    finish_ = product_ ? product_->finish : node.attrs.as<Finish>();
    gate_ = take_last_if(finish_.gate);
    residual_ = take_last_if(finish_.residual);
    shift_ = take_last_if(finish_.shift);
    scale_ = take_last_if(finish_.scale);
    bias_ = take_last_if(finish_.bias);
  }

  ValueId take_last_if(bool present) {
    if (!present) return kNone;
    const ValueId last = operands_.back();
    operands_.pop_back();
    return last;
  }

  std::int64_t columns() const { return own_shape_[-1]; }

  bool is_linear() const {
    return product_ && residual_ == kNone && !finish_.clamps() && gate_ == kNone;
  }

  /// Whether `value` broadcasts as one number, or as one for each column.
  bool is_for_columns(ValueId value) const {
    const Shape shape = editor_.shape(value);
    if (shape.size() == 1) return true;
    std::int64_t covered = 1;
    for (int back = 1; back <= shape.rank() && shape[-back] == shape_[-back]; ++back) {
      covered *= shape[-back];
    }
    return shape.size() == columns() && covered == columns();
  }

  ValueId as_row(ValueId value) {
    const Shape row{columns()};
    if (editor_.shape(value).size() == columns()) return editor_.reshaped(value, row);
    return editor_.add(kBroadcastTo, {editor_.reshaped(value, {1})}, row);
  }

  Editor& editor_;
  const Node& node_;
  Shape shape_;  // As the next node sees the result.
  Shape own_shape_;
  ValueIds operands_;
  std::optional<ProductAttrs> product_;
  Finish finish_;
  ValueId bias_;
  ValueId scale_;
  ValueId shift_;
  ValueId residual_;
  ValueId gate_;
};

/// Whether `host`, which makes input `index` of `node`, takes over that node's work.
bool absorb(const Editor& editor, Host& host, const Node& node, F function, int index) {
  constexpr float kInfinity = kernels::Epilogue::kInfinity;
  const ValueId other = node.inputs[node.inputs.size() > 1 ? 1 - index : 0];
  switch (function) {
    case F::add:
      return host.add(other);
    case F::subtract:
      return index == 0 && host.subtract(other);
    case F::multiply:
      return host.scale(function, other);
    case F::divide:
      return index == 0 && host.scale(function, other);
    case F::relu:
      return host.clamp(0.0F, kInfinity);
    case F::relu6:
      return host.clamp(0.0F, 6.0F);
    case F::maximum:
      return host.clamp(editor.number(other), kInfinity);
    case F::minimum:
      return host.clamp(-kInfinity, editor.number(other));
    case F::clip:
      return index == 0 && host.clamp(editor.number(other), editor.number(node.inputs[2]));
    case F::if_positive:
      return index == 1 && host.keep_if_positive(other);
    default:
      return false;
  }
}

}  // namespace

void absorb_into_epilogue(Editor& editor, const Node& node) {
  const std::optional<F> function = function_of(*node.op);
  if (!function) return;
  const ValueId output = node.outputs[0];
  // Of two hosts the later one is tried first, since the earlier one's result is ready for it.
  const int choices = std::min(static_cast<int>(node.inputs.size()), 2);
  const int first = choices == 2 && editor.is_later(node.inputs[1], node.inputs[0]) ? 1 : 0;
  for (int choice = 0; choice < choices; ++choice) {
    const int index = first ^ choice;
    const ValueId input = node.inputs[index];
    if (editor[input].spec != editor[output].spec ||
        editor[input].steady != editor[output].steady) {
      continue;
    }
    std::optional<Host> host = Host::behind(editor, input);
    if (host && absorb(editor, *host, node, *function, index)) {
      return editor.replace(output, host->emit());
    }
  }
}

}  // namespace cornu::detail
