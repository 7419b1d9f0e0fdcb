// The fused ops that Keras has no single function for: recurrences, and batch normalization.

#include "cornu/framework/internal/batch_moments.h"
#include "cornu/framework/internal/rnn.h"
#include "cornu/framework/ops/nn.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

constexpr std::string_view kFused = "cornu.fused";

CellKind cell_kind_named(const std::string& name) {
  if (name == "lstm") return CellKind::lstm;
  if (name == "gru_reset_after") return CellKind::gru_reset_after;
  if (name == "gru_reset_before") return CellKind::gru_reset_before;
  throw ValueError("there is no cell \"", name, '"');
}

/// The outputs of all steps if `return_sequences`, and the last states.
Tree run_fused_rnn(OpArguments& in) {
  const CellKind kind = cell_kind_named(in.setting<std::string>("kind"));
  const auto activation = in.setting<std::string>("activation");
  const auto recurrent_activation = in.setting<std::string>("recurrent_activation");
  const std::vector<Tensor> states = in.tensors("states");
  const Tensor recurrent_bias = in.optional_tensor("recurrent_bias");
  if (!is_fused_activation(activation) || !is_fused_activation(recurrent_activation) ||
      states.size() != (kind == CellKind::lstm ? 2U : 1U) ||
      recurrent_bias.defined() != (kind == CellKind::gru_reset_after)) {
    throw ValueError("the activations, states or biases do not suit the cell");
  }
  const RnnResult result =
      fused_rnn({kind, in.tensor("recurrent_kernel"), recurrent_bias},
                {in.tensor("inputs"), in.tensor("kernel"), in.optional_tensor("bias")}, states,
                {activation, recurrent_activation, in.optional_tensor("mask"),
                 in.setting("reverse", false), in.setting("return_sequences", false)});
  return {result.sequence, result.states};
}

}  // namespace

void add_fused_ops(OpTable& table) {
  table.add({
      {kFused, "", "batch_moments(x)",
       [](OpArguments& in) {
         const auto [mean, variance] = batch_moments(in.tensor());
         return Tree{mean, variance};
       }},
      {kFused, "", "normalize_batch(x, scale, offset, epsilon)",
       [](OpArguments& in) {
         return normalize_batch(in.tensor(), in.optional_tensor("scale"),
                                in.optional_tensor("offset"), in.setting("epsilon", 1e-3))
             .output;
       }},
      {kFused, "",
       "rnn(kind, inputs, states, mask, kernel, recurrent_kernel, bias, recurrent_bias, "
       "activation, recurrent_activation, reverse, return_sequences)",
       run_fused_rnn},
  });
}

}  // namespace cornu::detail
