#include "cornu/framework/ops/factorizations.h"

#include <string>

#include "cornu/framework/ops/complex.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/linalg/linalg.h"

namespace cornu {
namespace {

using detail::Basis;
using detail::compose;

detail::Tensors factors_of(const detail::Op& op, const Tensor& x, const detail::Attrs& attrs = {}) {
  detail::require_matrices(x);
  const Tensor real = detail::as_floating(x);
  return detail::apply_all(op, {&real, 1}, attrs);
}

std::vector<Tensor> first_two(const detail::Tensors& all) { return {all[0], all[1]}; }

}  // namespace

Tensor cholesky(const Tensor& x, bool upper) {
  const auto body = [=](const Tensor& x) {
    const Tensor lower = factors_of(detail::kCholesky, x)[0];
    return upper ? swapaxes(lower, -1, -2) : lower;
  };
  return compose("cholesky", x, body, upper);
}

Lu lu_factor(const Tensor& x) {
  const std::vector<Tensor> results = compose(
      "lu_factor", x, [](const Tensor& x) { return first_two(factors_of(detail::kLu, x)); });
  return {results[0], results[1]};
}

Qr qr(const Tensor& x, std::string_view mode) {
  const auto body = [mode = std::string(mode)](const Tensor& x) {
    if (mode != "reduced" && mode != "complete") {
      throw ValueError("`mode` is '", mode, "'. Expected one of {'reduced', 'complete'}.");
    }
    const Basis basis = mode == "complete" ? Basis::complete : Basis::reduced;
    return first_two(factors_of(detail::kQr, x, basis));
  };
  const std::vector<Tensor> results = compose("qr", x, body, Config(std::string(mode)));
  return {results[0], results[1]};
}

Eigenpairs eigh(const Tensor& x) {
  const std::vector<Tensor> results =
      compose("eigh", x, [](const Tensor& x) { return first_two(factors_of(detail::kEigh, x)); });
  return {results[0], results[1]};
}

Eigenpairs eig(const Tensor& x) {
  const std::vector<Tensor> results = compose("eig", x, [](const Tensor& x) {
    const detail::Tensors parts = factors_of(detail::kEig, x);
    return std::vector{complex(parts[0], parts[1]), complex(parts[2], parts[3])};
  });
  return {results[0], results[1]};
}

Svd svd(const Tensor& x, bool full_matrices) {
  const auto body = [=](const Tensor& x) {
    const detail::Tensors all =
        factors_of(detail::kSvd, x, full_matrices ? Basis::complete : Basis::reduced);
    return std::vector{all[1], all[0], all[2]};
  };
  const std::vector<Tensor> results = compose("svd", x, body, full_matrices, true);
  return {results[0], results[1], results[2]};
}

Tensor svdvals(const Tensor& x) {
  const auto body = [](const Tensor& x) { return factors_of(detail::kSvd, x, Basis::none)[0]; };
  return compose("svd", x, body, false, false);
}

}  // namespace cornu
