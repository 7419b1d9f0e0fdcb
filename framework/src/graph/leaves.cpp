#include "graph/leaves.h"

#include <functional>

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {
namespace {

/// Whether the trees have the same structure and plain values, and `same` holds for the specs of
/// each pair of leaves.
template <typename Same>
bool leaves_match(const Tree& a, const Tree& b, const Same& same) {
  const auto same_extra = [&](const Tensor& x, const Tensor& y) {
    return x.defined() ? y.defined() && same(x.spec(), y.spec()) : !y.defined();
  };
  return a.matches(b, [&](const Tensor& x, const Tensor& y) {
    const TensorBody& first = TensorBody::of(x);
    const TensorBody& second = TensorBody::of(y);
    return same(first.spec, second.spec) && first.activation == second.activation &&
           same_extra(first.mask, second.mask) && same_extra(first.logits, second.logits);
  });
}

}  // namespace

void for_each_leaf(const Tree& tree, FunctionRef<void(const Tensor&)> visit) {
  tree.for_each([&](const Tensor& tensor) {
    const TensorBody& body = TensorBody::of(tensor);
    visit(tensor);
    if (body.mask.defined()) visit(body.mask);
    if (body.logits.defined()) visit(body.logits);
  });
}

std::vector<Tensor> leaves_of(std::span<const Tree> trees) {
  std::vector<Tensor> leaves;
  for (const Tree& tree : trees) {
    for_each_leaf(tree, [&](const Tensor& leaf) { leaves.push_back(leaf); });
  }
  return leaves;
}

Tree with_leaves(const Tree& pattern, Inputs& leaves, bool fresh) {
  const auto next = [&] { return std::exchange(leaves, leaves.subspan(1)).front(); };
  return pattern.map([&](const Tensor& model) {
    const TensorBody& wanted = TensorBody::of(model);
    Tensor tensor = next();
    if (!wanted.mask.defined() && !wanted.logits.defined() &&
        (fresh || !mask_of(tensor).defined())) {
      return tensor;
    }
    if (!fresh) tensor = detail::apply(kIdentity, {tensor});
    TensorBody& body = TensorBody::of(tensor);
    if (wanted.mask.defined()) body.mask = next();
    if (wanted.logits.defined()) body.logits = next();
    body.activation = wanted.activation;
    return tensor;
  });
}

std::vector<Tree> with_leaves(std::span<const Tree> patterns, Inputs leaves, bool fresh) {
  std::vector<Tree> trees;
  trees.reserve(patterns.size());
  for (const Tree& pattern : patterns) trees.push_back(with_leaves(pattern, leaves, fresh));
  return trees;
}

bool same_leaves(const Tree& a, const Tree& b) { return leaves_match(a, b, std::equal_to<>()); }

bool same_leaves_but_for_sizes(const Tree& a, const Tree& b) {
  return leaves_match(a, b, [](const TensorSpec& x, const TensorSpec& y) {
    return x.dtype == y.dtype && x.shape.rank() == y.shape.rank();
  });
}

}  // namespace cornu::detail
