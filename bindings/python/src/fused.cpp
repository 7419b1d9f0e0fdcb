// The fused ops that Keras has no single function for: recurrences, and batch normalization.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "cornu/framework/internal/batch_moments.h"
#include "cornu/framework/internal/rnn.h"
#include "cornu/framework/ops/nn.h"
#include "parts.h"

namespace cornu::python {
namespace {

using detail::CellKind;
using MaybeTensor = std::optional<Tensor>;

/// The outputs of all steps if `return_sequences`, and the last states.
nb::object fused_rnn(CellKind kind, const Tensor& inputs, const std::vector<Tensor>& states,
                     const MaybeTensor& mask, const Tensor& kernel, const Tensor& recurrent_kernel,
                     const MaybeTensor& bias, const MaybeTensor& recurrent_bias,
                     std::string_view activation, std::string_view recurrent_activation,
                     bool reverse, bool return_sequences) {
  const detail::RnnResult result = without_gil([&] {
    return detail::fused_rnn(
        {kind, recurrent_kernel, recurrent_bias.value_or(Tensor())},
        {inputs, kernel, bias.value_or(Tensor())}, states,
        {activation, recurrent_activation, mask.value_or(Tensor()), reverse, return_sequences});
  });
  return from_tree({result.sequence, result.states});
}

}  // namespace

void bind_fused_ops(nb::module_& core) {
  core.def("batch_moments", &detail::batch_moments);
  core.def(
      "normalize_batch",
      [](const Tensor& x, const MaybeTensor& scale, const MaybeTensor& offset, double epsilon) {
        return normalize_batch(x, scale.value_or(Tensor()), offset.value_or(Tensor()), epsilon)
            .output;
      },
      nb::arg("x"), nb::arg("scale").none(), nb::arg("offset").none(), nb::arg("epsilon"));
  nb::enum_<CellKind>(core, "CellKind")
      .value("lstm", CellKind::lstm)
      .value("gru_reset_after", CellKind::gru_reset_after)
      .value("gru_reset_before", CellKind::gru_reset_before);
  core.def("is_fused_activation", &detail::is_fused_activation);
  core.def("fused_rnn", fused_rnn, nb::arg("kind"), nb::arg("inputs"), nb::arg("states"),
           nb::arg("mask").none(), nb::arg("kernel"), nb::arg("recurrent_kernel"),
           nb::arg("bias").none(), nb::arg("recurrent_bias").none(), nb::arg("activation"),
           nb::arg("recurrent_activation"), nb::arg("reverse"), nb::arg("return_sequences"));
}

}  // namespace cornu::python
