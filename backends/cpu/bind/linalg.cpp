#include "cornu/kernels/linalg.h"

#include "cpu/bind/binders.h"
#include "ops/primitives/linalg/linalg.h"

namespace cornu::detail::cpu {
namespace {

/// The kernel that calls `run(matrices, buffers)`, with the sizes of the first input.
template <typename Run>
Kernel matrix_kernel(const Signature& signature, Run run) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (size_of(dtype) == 2) return {};
  const kernels::MatrixBatch batch{kernel_type(dtype), shape.slice(0, -2).size(), shape[-2],
                                   shape[-1]};
  return {.run = [batch, run](const Buffers& buffers) { run(batch, buffers); }};
}

Kernel bind_solve(const Signature& signature) {
  using kernels::MatrixPart;
  const auto structure = signature.attrs.as<Structure>();
  const MatrixPart part = structure == Structure::general ? MatrixPart::whole
                          : structure == Structure::lower ? MatrixPart::lower
                                                          : MatrixPart::upper;
  const std::int64_t columns = signature.inputs[1].shape[-1];
  return matrix_kernel(signature, [=](const kernels::MatrixBatch& batch, const Buffers& at) {
    kernels::solve(batch, part, columns, at.inputs[0], at.inputs[1], at.outputs[0]);
  });
}

Kernel bind_lu(const Signature& signature) {
  return matrix_kernel(signature, [](const kernels::MatrixBatch& batch, const Buffers& at) {
    kernels::lu(batch, at.inputs[0], at.outputs[0], at.out<std::int32_t>(1),
                at.out<std::int32_t>(2));
  });
}

Kernel bind_cholesky(const Signature& signature) {
  Kernel kernel =
      matrix_kernel(signature, [](const kernels::MatrixBatch& batch, const Buffers& at) {
        if (kernels::cholesky(batch, at.inputs[0], at.outputs[0])) return;
        throw ValueError("expected positive definite matrices, but one is not. If rounding is the ",
                         "cause, add a small number to the diagonal.");
      });
  kernel.may_throw = true;
  return kernel;
}

Kernel bind_qr(const Signature& signature) {
  const bool complete = signature.attrs.as<Basis>() == Basis::complete;
  return matrix_kernel(signature, [=](const kernels::MatrixBatch& batch, const Buffers& at) {
    kernels::qr(batch, complete, at.inputs[0], at.outputs[0], at.outputs[1]);
  });
}

Kernel bind_eigh(const Signature& signature) {
  return matrix_kernel(signature, [](const kernels::MatrixBatch& batch, const Buffers& at) {
    kernels::eigh(batch, at.inputs[0], at.outputs[0], at.outputs[1]);
  });
}

Kernel bind_eig(const Signature& signature) {
  return matrix_kernel(signature, [](const kernels::MatrixBatch& batch, const Buffers& at) {
    kernels::eig(batch, at.inputs[0], at.outputs);
  });
}

Kernel bind_svd(const Signature& signature) {
  const auto basis = signature.attrs.as<Basis>();
  return matrix_kernel(signature, [=](const kernels::MatrixBatch& batch, const Buffers& at) {
    if (basis == Basis::none) return kernels::singular_values(batch, at.inputs[0], at.outputs[0]);
    kernels::svd(batch, basis == Basis::complete, at.inputs[0], at.outputs[0], at.outputs[1],
                 at.outputs[2]);
  });
}

}  // namespace

void add_linalg_kernels(KernelTable& table) {
  table[&kSolve] = bind_solve;
  table[&kLu] = bind_lu;
  table[&kCholesky] = bind_cholesky;
  table[&kQr] = bind_qr;
  table[&kEigh] = bind_eigh;
  table[&kEig] = bind_eig;
  table[&kSvd] = bind_svd;
}

}  // namespace cornu::detail::cpu
