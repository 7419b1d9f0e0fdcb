#include "core/trees.h"

#include <algorithm>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {

Tensor placeholder(const TensorSpec& spec) {
  return record_symbolic(nullptr, {}, {}, {&spec, 1})[0];
}

Tree placeholders(const Tree& tree) {
  return tree.map([](const Tensor& tensor) { return placeholder(tensor.spec()); });
}

Tree sorted_by_key(const Tree& tree) {
  if (tree.is_list()) {
    std::vector<Tree> items;
    for (const Tree& item : tree.items()) items.push_back(sorted_by_key(item));
    return items;
  }
  if (!tree.is_dict()) return tree;
  std::vector<std::string> keys(tree.keys().begin(), tree.keys().end());
  std::ranges::sort(keys);
  std::vector<std::pair<std::string, Tree>> entries;
  for (const std::string& key : keys) entries.emplace_back(key, sorted_by_key(tree[key]));
  return Tree::dict(entries);
}

std::vector<Tensor> flatten_with_gaps(const Tree& tree) {
  if (tree.is_none()) return {Tensor()};
  if (!tree.is_list() && !tree.is_dict()) return tree.flatten();
  std::vector<Tensor> all;
  for (const Tree& item : tree.items()) {
    for (Tensor& tensor : flatten_with_gaps(item)) all.push_back(std::move(tensor));
  }
  return all;
}

Tensor cast_with_mask(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Tensor mask = mask_of(x);
  return mask.defined() ? with_mask(cast(x, dtype), mask) : cast(x, dtype);
}

}  // namespace cornu::detail
