#include "cornu/framework/tree.h"

#include <algorithm>
#include <bit>

#include "core/memory_pool.h"
#include "cornu/framework/support/tree_function.h"

namespace cornu {

/// All that a tree holds besides other trees. Trees of one structure share it.
struct Tree::Labels {
  std::vector<std::string> keys = {};
  Scalar scalar = 0;
  std::string text = {};
  Shape dense_shape = {};

  bool operator==(const Labels& other) const {
    // By bits, so that NaN equals itself and the two zeros differ.
    const auto bits = [](Scalar number) { return std::bit_cast<std::uint64_t>(number.real()); };
    return keys == other.keys && text == other.text && dense_shape == other.dense_shape &&
           scalar.dtype() == other.scalar.dtype() && scalar.whole() == other.scalar.whole() &&
           bits(scalar) == bits(other.scalar);
  }
};

struct Tree::Branch {
  std::shared_ptr<const Labels> labels;
  std::vector<Tree, detail::PoolAllocator<Tree>> items;
};

namespace {

template <typename T>
std::shared_ptr<T> pooled(T value = {}) {
  return std::allocate_shared<T>(detail::PoolAllocator<T>(), std::move(value));
}

Tree no_item(std::size_t) { return {}; }

}  // namespace

Tree Tree::make(Kind kind, std::shared_ptr<const Labels> labels, std::size_t count,
                FunctionRef<Tree(std::size_t)> item) {
  const std::shared_ptr<Branch> branch = pooled<Branch>();
  branch->labels = std::move(labels);
  branch->items.reserve(count);
  for (std::size_t i = 0; i < count; ++i) branch->items.push_back(item(i));
  Tree tree;
  tree.kind_ = kind;
  tree.branch_ = branch;
  return tree;
}

Tree::Tree(Tensor tensor)
    : kind_(tensor.defined() ? Kind::tensor : Kind::none), tensor_(std::move(tensor)) {}

Tree::Tree(std::initializer_list<Tree> items) : Tree(list({items.begin(), items.size()})) {}

Tree::Tree(const std::vector<Tree>& items) : Tree(list(items)) {}

Tree::Tree(const std::vector<Tensor>& items)
    : Tree(make(Kind::list, nullptr, items.size(), [&](std::size_t i) { return Tree(items[i]); })) {
}

Tree::Tree(const IndexedSlices& slices)
    : Tree(make(Kind::slices, pooled(Labels{.dense_shape = slices.dense_shape}), 2,
                [&](std::size_t i) { return Tree(i == 0 ? slices.values : slices.indices); })) {}

Tree::Tree(const std::string& text)
    : Tree(make(Kind::string, pooled(Labels{.text = text}), 0, &no_item)) {}

Tree Tree::of_scalar(Scalar value) {
  return make(Kind::scalar, pooled(Labels{.scalar = value}), 0, &no_item);
}

Tree Tree::list(std::span<const Tree> items) {
  return make(Kind::list, nullptr, items.size(), [&](std::size_t i) { return items[i]; });
}

Tree Tree::dict(const std::vector<std::pair<std::string, Tree>>& entries) {
  Labels labels;
  for (const auto& [key, value] : entries) {
    if (std::ranges::count(labels.keys, key) > 0) {
      throw ValueError("a dictionary cannot have the key \"", key, "\" twice.");
    }
    labels.keys.push_back(key);
  }
  return make(Kind::dict, pooled(std::move(labels)), entries.size(),
              [&](std::size_t i) { return entries[i].second; });
}

void Tree::require(Kind kind, std::string_view name) const {
  if (kind_ != kind) throw TypeError("expected ", name, ", but got ", describe(*this), ".");
}

const Tensor& Tree::tensor() const& {
  if (!is_none()) require(Kind::tensor, "one tensor");
  return tensor_;
}

IndexedSlices Tree::slices() const {
  require(Kind::slices, "IndexedSlices");
  return {branch_->items[0], branch_->items[1], branch_->labels->dense_shape};
}

Scalar Tree::scalar() const {
  require(Kind::scalar, "a plain number or bool");
  return branch_->labels->scalar;
}

const std::string& Tree::string() const {
  require(Kind::string, "a string");
  return branch_->labels->text;
}

std::span<const Tree> Tree::items() const {
  if (!is_dict()) require(Kind::list, "a list or dictionary");
  return branch_->items;
}

std::span<const std::string> Tree::keys() const {
  require(Kind::dict, "a dictionary");
  return branch_->labels->keys;
}

bool Tree::contains(std::string_view key) const {
  return is_dict() && std::ranges::count(keys(), key) > 0;
}

const Tree& Tree::operator[](std::size_t index) const& {
  if (index >= size()) {
    throw NotFoundError("there is no entry ", index, " in ", describe(*this), ".");
  }
  return branch_->items[index];
}

const Tree& Tree::operator[](std::string_view key) const& {
  const std::size_t index = std::ranges::find(keys(), key) - keys().begin();
  if (index == size()) throw NotFoundError("there is no \"", key, "\" in ", describe(*this), ".");
  return branch_->items[index];
}

std::vector<Tensor> Tree::flatten() const {
  std::vector<Tensor> tensors;
  for_each([&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

void Tree::for_each(FunctionRef<void(const Tensor&)> visit) const {
  if (is_tensor()) return visit(tensor_);
  if (!branch_) return;
  for (const Tree& item : branch_->items) item.for_each(visit);
}

Tree Tree::map(FunctionRef<Tensor(const Tensor&)> transform) const {
  if (is_tensor()) return transform(tensor_);
  if (!branch_ || branch_->items.empty()) return *this;
  return make(kind_, branch_->labels, branch_->items.size(),
              [&](std::size_t i) { return branch_->items[i].map(transform); });
}

Tree Tree::with_tensors(std::span<const Tensor> tensors) const {
  std::size_t count = 0;
  for_each([&](const Tensor&) { ++count; });
  if (count != tensors.size()) {
    throw ValueError("expected ", count, " tensors for ", describe(*this), ", but got ",
                     tensors.size(), ".");
  }
  auto next = tensors.begin();
  return map([&](const Tensor&) { return *next++; });
}

bool Tree::matches(const Tree& other, FunctionRef<bool(const Tensor&, const Tensor&)> alike) const {
  if (kind_ != other.kind_) return false;
  if (is_tensor()) return alike(tensor_, other.tensor_);
  if (is_none()) return true;
  const Branch& theirs = *other.branch_;
  if (branch_->labels != theirs.labels && *branch_->labels != *theirs.labels) return false;
  return std::ranges::equal(branch_->items, theirs.items,
                            [&](const Tree& a, const Tree& b) { return a.matches(b, alike); });
}

bool Tree::same_structure(const Tree& other) const {
  return matches(other, [](const Tensor&, const Tensor&) { return true; });
}

std::string describe(const Tree& tree) {
  using detail::concat;
  switch (tree.kind()) {
    case Tree::Kind::none:
      return "nothing";
    case Tree::Kind::tensor:
      return to_string(tree.tensor().spec());
    case Tree::Kind::slices:
      return concat("IndexedSlices of ", describe(tree.slices().values));
    case Tree::Kind::string:
      return concat('"', tree.string(), '"');
    case Tree::Kind::scalar: {
      const Scalar number = tree.scalar();
      if (number.dtype() == DType::boolean) return concat(number.whole() != 0);
      return is_floating(number.dtype()) ? concat(number.real()) : concat(number.whole());
    }
    default:
      break;
  }
  std::string text;
  for (std::size_t i = 0; i < tree.size(); ++i) {
    text +=
        concat(i == 0 ? "" : ", ", tree.is_dict() ? tree.keys()[i] + ": " : "", describe(tree[i]));
  }
  return tree.is_dict() ? concat('{', text, '}') : concat('[', text, ']');
}

void detail::check_argument_count(std::size_t expected, std::size_t given) {
  if (expected != given) {
    throw TypeError("the function takes ", expected, " arguments, but was given ", given, ".");
  }
}

Scalar detail::scalar_argument(const Tree& tree, DType kind) {
  const Scalar number = tree.scalar();
  if (number.dtype() == kind || (is_floating(kind) && is_integer(number.dtype()))) return number;
  const char* const expected = is_floating(kind)  ? "a number"
                               : is_integer(kind) ? "an integer"
                                                  : "a bool";
  throw TypeError("expected ", expected, " as an argument, but got ", describe(tree), ".");
}

}  // namespace cornu
