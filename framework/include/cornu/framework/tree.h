#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cornu/framework/tensor.h"
#include "cornu/framework/variable.h"

namespace cornu {

/// What layers and graph functions take and give: a tensor, a list or an ordered dictionary of
/// trees, a plain value, or nothing. Immutable and cheap to copy.
///
///     Tree pair = {x, y};
///     Tree named = Tree::dict({{"image", x}, {"label", y}});
///     Tensor image = named["image"];
///
/// Braces make a list: `Tree{x}` is a list of one tensor, `Tree(x)` the tensor itself. Compilers
/// disagree on whether `Tree{tree}` copies, so a list of one tree is `std::vector<Tree>{tree}`.
class Tree {
 public:
  /// What a tree holds at its top.
  enum class Kind : std::uint8_t { none, tensor, list, dict, slices, scalar, string };

  /// Nothing.
  Tree() = default;
  /// A tensor; nothing if that is undefined.
  Tree(Tensor tensor);
  /// The current value of a variable.
  Tree(const Variable& variable) : Tree(variable.value()) {}
  /// A list.
  Tree(std::initializer_list<Tree> items);
  /// A list.
  Tree(const std::vector<Tree>& items);
  /// A list of tensors.
  Tree(const std::vector<Tensor>& items);
  /// A sparse tensor, whose leaves are its values and its indices.
  Tree(const IndexedSlices& slices);
  /// A number or bool. A graph function traces once for each such value.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Tree(T value) : Tree(of_scalar(value)) {}
  /// A string. A graph function traces once for each such value.
  Tree(const std::string& text);
  /// A string.
  Tree(const char* text) : Tree(std::string(text)) {}

  /// A list.
  static Tree list(std::span<const Tree> items);
  /// A dictionary that keeps this order. A repeated key is an error.
  static Tree dict(const std::vector<std::pair<std::string, Tree>>& entries);

  /// What this holds at its top.
  Kind kind() const { return kind_; }
  /// Whether this holds nothing.
  bool is_none() const { return kind_ == Kind::none; }
  /// Whether this is one tensor.
  bool is_tensor() const { return kind_ == Kind::tensor; }
  /// Whether this is a list.
  bool is_list() const { return kind_ == Kind::list; }
  /// Whether this is a dictionary.
  bool is_dict() const { return kind_ == Kind::dict; }

  /// The tensor; an undefined one for nothing. Throws `TypeError` for any other kind.
  const Tensor& tensor() const&;
  /// The same from a temporary, which a reference would outlive.
  Tensor tensor() const&& { return tensor(); }
  /// The same as `tensor()`.
  operator Tensor() const { return tensor(); }
  /// The sparse tensor. Throws `TypeError` for any other kind.
  IndexedSlices slices() const;
  /// The number or bool. Throws `TypeError` for any other kind.
  Scalar scalar() const;
  /// The string. Throws `TypeError` for any other kind.
  const std::string& string() const;

  /// The entries of a list or dictionary. Throws `TypeError` for any other kind.
  std::span<const Tree> items() const;
  /// The keys of a dictionary, in order. Throws `TypeError` for any other kind.
  std::span<const std::string> keys() const;
  /// The number of entries in a list or dictionary.
  std::size_t size() const { return items().size(); }
  /// Whether this is a dictionary that has `key`.
  bool contains(std::string_view key) const;
  /// Entry `index` of a list or dictionary.
  const Tree& operator[](std::size_t index) const&;
  /// The same from a temporary.
  Tree operator[](std::size_t index) const&& { return (*this)[index]; }
  /// The entry under `key`. Throws `NotFoundError` if there is none.
  const Tree& operator[](std::string_view key) const&;
  /// The same from a temporary.
  Tree operator[](std::string_view key) const&& { return (*this)[key]; }

  /// Every tensor in the tree, depth first.
  std::vector<Tensor> flatten() const;
  /// Visits every tensor in that order.
  void for_each(FunctionRef<void(const Tensor&)> visit) const;
  /// A tree of the same structure with `transform(tensor)` for each tensor, in that order.
  Tree map(FunctionRef<Tensor(const Tensor&)> transform) const;
  /// A tree of the same structure that holds `tensors`: the inverse of `flatten`.
  Tree with_tensors(std::span<const Tensor> tensors) const;

  /// Whether kinds, keys and plain values agree, and `alike` holds for each pair of tensors.
  bool matches(const Tree& other, FunctionRef<bool(const Tensor&, const Tensor&)> alike) const;
  /// Whether kinds, keys and plain values agree, whatever the tensors are.
  bool same_structure(const Tree& other) const;

 private:
  struct Labels;
  struct Branch;

  static Tree of_scalar(Scalar value);
  static Tree make(Kind kind, std::shared_ptr<const Labels> labels, std::size_t count,
                   FunctionRef<Tree(std::size_t)> item);
  void require(Kind kind, std::string_view name) const;

  Kind kind_ = Kind::none;
  Tensor tensor_;
  std::shared_ptr<const Branch> branch_;
};

/// The structure with dtypes and shapes: "{image: float32 (8, 28, 28), label: int32 (8,)}".
std::string describe(const Tree& tree);

}  // namespace cornu
