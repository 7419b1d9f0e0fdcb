#include "control/carried.h"

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"

namespace cornu::detail {
namespace {

bool is_array(const Tree& tree) { return tree.contains(kTensorArrayKey); }

/// A list or dictionary like `tree` with `item(i)` as each entry.
Tree rebuilt(const Tree& tree, FunctionRef<Tree(std::size_t)> item) {
  std::vector<Tree> items;
  std::vector<std::pair<std::string, Tree>> entries;
  for (std::size_t i = 0; i < tree.size(); ++i) {
    items.push_back(item(i));
    if (tree.is_dict()) entries.emplace_back(tree.keys()[i], items.back());
  }
  return tree.is_dict() ? Tree::dict(entries) : Tree(items);
}

bool is_branch(const Tree& tree) { return tree.is_list() || tree.is_dict(); }

/// `before`, with each `TensorArray` replaced by `change` of it and of its counterpart in `after`.
Tree with_arrays(const Tree& before, const Tree& after, Tree (*change)(const Tree&, const Tree&)) {
  if (is_array(before) && is_array(after)) return change(before, after);
  if (!is_branch(before) || !is_branch(after) || before.size() != after.size()) return before;
  return rebuilt(before, [&](std::size_t i) { return with_arrays(before[i], after[i], change); });
}

Tree grown_array(const Tree& before, const Tree& after) {
  return rebuilt(before, [&](std::size_t i) -> Tree {
    const std::string& key = before.keys()[i];
    if (key == "element_shape") return after[i];
    if (key == "size") return after[i].is_tensor() ? as_carried(before[i]) : before[i];
    if (key != "elements" || after[i].is_none()) return before[i];
    const Tensor& like = after[i].tensor();
    if (before[i].is_none()) return zeros_like(like);
    PadWidths widths(like.rank());
    widths[0].second = std::max<std::int64_t>(like.dim(0) - before[i].tensor().dim(0), 0);
    return pad(before[i], widths);
  });
}

}  // namespace

Tree as_carried(const Tree& tree) {
  if (tree.kind() == Tree::Kind::scalar) return scalar_tensor(tree.scalar(), tree.scalar().dtype());
  if (!is_branch(tree) || is_array(tree)) return tree;
  return rebuilt(tree, [&](std::size_t i) { return as_carried(tree[i]); });
}

bool same_types(const Tree& a, const Tree& b) {
  return a.matches(b, [](const Tensor& x, const Tensor& y) { return x.spec() == y.spec(); });
}

Tree with_grown_arrays(const Tree& before, const Tree& after) {
  return with_arrays(before, after, grown_array);
}

void check_carried(std::string_view loop, const Tree& before, const Tree& after,
                   bool arrays_may_grow) {
  if (same_types(before, after)) return;
  const auto theirs = [](const Tree&, const Tree& array) { return array; };
  if (arrays_may_grow && same_types(with_arrays(before, after, theirs), after)) return;
  throw TypeError(loop, ": the body takes ", describe(before), ", but returns ", describe(after),
                  ". What a loop carries must keep its structure, shapes and dtypes: cast or ",
                  "reshape it, or start from values like those that the body returns.");
}

bool Masks::include(const Tree& tree) {
  bool is_new = false;
  for (std::size_t count = 0; const Tensor& tensor : tree.flatten()) {
    ++count;
    const Tensor mask = mask_of(tensor);
    if (!mask.defined()) continue;
    specs_.resize(std::max(specs_.size(), count));
    if (specs_[count - 1]) continue;
    specs_[count - 1] = mask.spec();
    is_new = true;
  }
  return is_new;
}

List Masks::flatten(const Tree& tree) const {
  List flat = tree.flatten();
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const std::optional<TensorSpec>& spec = specs_[i];
    if (!spec) continue;
    const Tensor mask = mask_of(flat[i]);
    if (mask.defined() && mask.spec() != *spec) {
      throw TypeError("a tensor has a mask of ", *spec, " in one branch or iteration, but of ",
                      mask.spec(), " in another. They must be alike.");
    }
    flat.push_back(mask.defined() ? mask : ones(spec->shape, spec->dtype));
  }
  return flat;
}

Tree Masks::take(const Tree& pattern, Inputs& flat) const {
  List tensors = joined({take_first(flat, pattern.flatten().size())});
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (specs_[i]) tensors[i] = with_mask(tensors[i], take_first(flat, 1)[0]);
  }
  return pattern.with_tensors(tensors);
}

}  // namespace cornu::detail
