// einops's `rearrange`: a reshape, a transpose and another reshape.

#include <algorithm>
#include <cctype>

#include "cornu/framework/ops/array.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

using AxisNames = std::vector<std::string>;
using NamedSizes = std::map<std::string, std::int64_t>;

/// For each axis on one side of a pattern, the names of its factors.
std::vector<AxisNames> parse_groups(std::string_view side) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<AxisNames> groups;
  bool is_open = false;
  for (const auto* at = side.begin(); at != side.end();) {
    if (is_letter(*at)) {
      const auto* const end = std::find_if_not(at, side.end(), is_letter);
      if (!is_open) groups.emplace_back();
      groups.back().emplace_back(std::exchange(at, end), end);
      continue;
    }
    const char mark = *at++;
    if (mark == ' ') continue;
    if (mark != (is_open ? ')' : '(')) throw ValueError("unexpected '", mark, "' in \"", side, '"');
    is_open = !is_open;
    if (is_open) groups.emplace_back();
  }
  if (is_open) throw ValueError("a parenthesis is not closed in \"", side, '"');
  return groups;
}

/// The sizes of the factors of an axis of `size`. One of them may be missing from `known`.
Ints factors_of(std::int64_t size, const AxisNames& names, const NamedSizes& known) {
  Ints factors;
  for (const std::string& name : names) {
    const auto found = known.find(name);
    if (found != known.end() && found->second < 0) {
      throw ValueError("the size of \"", name, "\" must be at least 0, but is ", found->second);
    }
    factors.push_back(found == known.end() ? Shape::unknown : found->second);
  }
  const Ints given = factors;
  if (auto* const open = std::ranges::find(factors, Shape::unknown); open != factors.end()) {
    if (std::ranges::count(factors, Shape::unknown) > 1) {
      throw ValueError("a group may leave one size open, but that of \"", names[0], "\" has more");
    }
    *open = 1;
    *open = size / std::max<std::int64_t>(Shape(factors).size(), 1);
  }
  if (Shape(factors).size() == size) return factors;
  throw ShapeError("an axis of size ", size, " cannot be split as ", given);
}

Tensor rearranged(const Tensor& x, std::string_view pattern, const NamedSizes& known) {
  const std::size_t arrow = pattern.find("->");
  if (arrow == std::string_view::npos) throw ValueError("expected \"->\" in \"", pattern, '"');
  const std::vector<AxisNames> inputs = parse_groups(pattern.substr(0, arrow));
  if (std::ssize(inputs) != x.rank()) {
    throw ShapeError('"', pattern, "\" takes ", inputs.size(), " axes, but the shape is ",
                     x.shape());
  }
  AxisNames names;
  Ints sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    names.insert(names.end(), inputs[axis].begin(), inputs[axis].end());
    sizes.append(factors_of(x.dim(axis), inputs[axis], known));
  }
  const auto position_of = [&](const std::string& name) {
    if (std::ranges::count(names, name) != 1) {
      throw ValueError("expected \"", name, "\" once on the left of \"", pattern, '"');
    }
    return std::ranges::find(names, name) - names.begin();
  };
  for (const auto& entry : known) position_of(entry.first);
  Ints order;
  Ints merged;
  for (const AxisNames& group : parse_groups(pattern.substr(arrow + 2))) {
    Ints factors;
    for (const std::string& name : group) {
      order.push_back(position_of(name));
      factors.push_back(sizes[order.back()]);
    }
    merged.push_back(Shape(factors).size());
  }
  if (!std::ranges::is_permutation(order, Ints::range(0, std::ssize(names)))) {
    throw ValueError("expected each name once on the right of \"", pattern, '"');
  }
  return reshape(transpose(reshape(x, Shape(sizes)), order), Shape(merged));
}

}  // namespace

Tensor rearrange(const Tensor& x, std::string_view pattern, const NamedSizes& sizes) {
  return detail::compose(
      "rearrange", x,
      [text = std::string(pattern), sizes](const Tensor& x) { return rearranged(x, text, sizes); },
      pattern);
}

}  // namespace cornu
