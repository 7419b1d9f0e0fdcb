#pragma once

#include <Eigen/Core>
#include <span>

#include "cornu/framework/tensor.h"

// Exchanges data with Eigen, which the program that includes this must link. Tensors are row-major
// and Eigen's matrices by default are not, so keep samples in a `RowMajorMatrix`.

namespace cornu {

/// A matrix laid out as a tensor is.
template <typename T = float>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The elements of `tensor`, uncopied and valid while a copy of it lives. The last axis gives the
/// columns, and all the others the rows.
template <Element T = float>
Eigen::Map<const RowMajorMatrix<T>> as_eigen(const Tensor& tensor) {
  const Eigen::Index columns = tensor.rank() == 0 ? 1 : tensor.dim(-1);
  return {tensor.values<T>().data(), tensor.shape().slice(0, -1).size(), columns};
}

/// Refused, since the map would outlive the elements.
template <Element T = float>
void as_eigen(const Tensor&& tensor) = delete;

namespace detail {

/// A type that is a vector has one axis, and any other has two.
template <typename Derived>
TensorSpec spec_of_eigen(const Eigen::DenseBase<Derived>& matrix) {
  return {
      Derived::IsVectorAtCompileTime ? Shape{matrix.size()} : Shape{matrix.rows(), matrix.cols()},
      dtype_of<typename Derived::Scalar>};
}

}  // namespace detail

/// A tensor over the memory of a vector, of a row-major matrix or whole rows of one, or of the
/// `transpose()` of a column-major one. As with `Tensor::wrap`, that memory must stay as it is.
template <typename Derived>
Tensor as_tensor(const Eigen::DenseBase<Derived>& matrix) {
  static_assert((Derived::Flags & Eigen::DirectAccessBit) != 0 &&
                    (Derived::IsRowMajor || Derived::IsVectorAtCompileTime),
                "this is an expression or is column-major: copy it with cornu::to_tensor");
  const Derived& stored = matrix.derived();
  if ((stored.innerSize() > 1 && stored.innerStride() != 1) ||
      (stored.outerSize() > 1 && stored.outerStride() != stored.innerSize())) {
    throw ValueError(
        "as_tensor: the elements are not next to each other. Copy them with to_tensor.");
  }
  return Tensor::wrap(stored.data(), detail::spec_of_eigen(matrix));
}

/// Refused, since the tensor would outlive the elements.
template <typename Derived>
void as_tensor(Eigen::PlainObjectBase<Derived>&& matrix) = delete;

/// A tensor with the value of any matrix or expression.
template <typename Derived>
Tensor to_tensor(const Eigen::DenseBase<Derived>& matrix) {
  using T = typename Derived::Scalar;
  return Tensor::written_by(detail::spec_of_eigen(matrix), [&](std::span<std::byte> bytes) {
    Eigen::Map<RowMajorMatrix<T>>(reinterpret_cast<T*>(bytes.data()), matrix.rows(),
                                  matrix.cols()) = matrix.derived().matrix();
  });
}

}  // namespace cornu
