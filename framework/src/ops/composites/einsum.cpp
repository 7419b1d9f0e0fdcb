// Einstein summation as a chain of matrix products, arranged to copy as few elements as it can.

#include <algorithm>
#include <array>
#include <string>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// One character for each axis. Those that "..." stands for are the codes from 1 up.
using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are, or are not, among `others`.
Labels filter(const Labels& labels, const Labels& others, bool among = true) {
  Labels kept;
  for (const char label : labels) {
    if (has(others, label) == among) kept += label;
  }
  return kept;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The labels of `count` unnamed axes. They line up from the end, as in broadcasting.
Labels unnamed(std::int64_t count) {
  if (count >= 'A') throw ShapeError("\"...\" stands for ", count, " axes, which is too many.");
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

/// The subscripts of one operand or of the result.
struct Subscripts {
  explicit Subscripts(std::string_view text) : letters(text), dots(text.find("...")) {
    if (dots != Labels::npos) letters.erase(dots, 3);
    if (!std::ranges::all_of(letters, is_letter)) {
      throw ValueError("expected letters and at most one \"...\", but got \"", text, "\".");
    }
  }

  Labels with_unnamed(std::int64_t count) const {
    return dots == Labels::npos ? letters : Labels(letters).insert(dots, unnamed(count));
  }

  Labels letters;
  std::size_t dots;
};

struct Term {
  Tensor tensor;
  Labels labels;
};

/// Parses an equation, and contracts its operands two at a time, the smallest product first.
class Contraction {
 public:
  Contraction(std::string equation, detail::Inputs operands) {
    sizes_.fill(1);
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    const std::int64_t most_unnamed = read_operands(equation.substr(0, arrow), operands);
    const Labels all = labels_except(-1, -1);
    if (arrow != std::string::npos) {
      result_ = Subscripts(equation.substr(arrow + 2)).with_unnamed(most_unnamed);
    } else {
      for (const char label : all) {
        if (is_letter(label) && std::ranges::count(all, label) == 1) result_ += label;
      }
      std::ranges::sort(result_);
      result_.insert(0, unnamed(most_unnamed));
    }
    for (const char label : result_) {
      if (!has(all, label) || std::ranges::count(result_, label) > 1) {
        throw ValueError("the result's axis '", label, "' is repeated or in no operand.");
      }
    }
  }

  Tensor evaluate() {
    for (Term& term : terms_) term = diagonal_of(squeezed(term));
    for (int i = 0; i < std::ssize(terms_); ++i) {
      terms_[i] = summed(terms_[i], labels_except(i, i) + result_);
    }
    while (terms_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      terms_[i] = product(terms_[i], terms_[j], result_ + labels_except(i, j));
      terms_.erase(terms_.begin() + j);
    }
    return arranged(terms_[0], result_, shape_of(result_));
  }

 private:
  /// Returns the most axes that an operand's "..." stands for.
  std::int64_t read_operands(const std::string& text, detail::Inputs operands) {
    if (std::ranges::count(text, ',') + 1 != std::ssize(operands)) {
      throw ValueError("the equation has ", std::ranges::count(text, ',') + 1, " operands, but ",
                       operands.size(), " came.");
    }
    DType dtype = operands[0].dtype();
    for (const Tensor& x : operands) dtype = promote(dtype, x.dtype());
    std::int64_t most_unnamed = 0;
    for (std::size_t start = 0; const Tensor& x : operands) {
      const std::string own = text.substr(start, text.find(',', start) - start);
      start += own.size() + 1;
      const Subscripts subscripts(own);
      const std::int64_t unnamed_count = x.rank() - std::ssize(subscripts.letters);
      const Labels labels = subscripts.with_unnamed(unnamed_count);
      if (std::ssize(labels) != x.rank()) {
        throw ShapeError("\"", own, "\" does not name the axes of shape ", x.shape(), ".");
      }
      most_unnamed = std::max(most_unnamed, unnamed_count);
      for (int axis = 0; axis < x.rank(); ++axis) note_size(labels[axis], x.dim(axis));
      terms_.push_back({cast(x, size_of(dtype) == 1 ? DType::int32 : dtype), labels});
    }
    return most_unnamed;
  }

  void note_size(char label, std::int64_t size) {
    std::int64_t& known = sizes_[label];
    if (size != 1 && known != 1 && known != size) {
      throw ShapeError("the axis '", is_letter(label) ? Labels(1, label) : "...",
                       "' has both size ", known, " and size ", size, ".");
    }
    if (size != 1) known = size;
  }

  Labels labels_except(int i, int j) const {
    Labels labels;
    for (int k = 0; k < std::ssize(terms_); ++k) {
      if (k != i && k != j) labels += terms_[k].labels;
    }
    return labels;
  }

  Shape shape_of(const Labels& labels) const {
    Ints sizes;
    for (const char label : labels) sizes.push_back(sizes_[label]);
    return Shape(sizes);
  }

  double count_of(const Labels& labels) const {
    double count = 1;
    for (const char label : labels) count *= static_cast<double>(sizes_[label]);
    return count;
  }

  /// The term with its axes in `order`, which may name more, then reshaped.
  static Tensor arranged(const Term& term, const Labels& order, const Shape& shape) {
    Ints axes;
    for (const char label : filter(order, term.labels)) {
      axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
    }
    return reshape(transpose(term.tensor, axes), shape);
  }

  /// Drops the axes of size 1, which takes care of broadcasting.
  Term squeezed(const Term& term) const {
    Labels labels;
    for (int axis = 0; axis < term.tensor.rank(); ++axis) {
      if (term.tensor.dim(axis) != 1) labels += term.labels[axis];
    }
    return {reshape(term.tensor, shape_of(labels)), labels};
  }

  /// Leaves one axis for each repeated label.
  Term diagonal_of(Term term) const {
    for (std::size_t first = 0; first < term.labels.size(); ++first) {
      const char label = term.labels[first];
      const std::size_t second = term.labels.find(label, first + 1);
      if (second == Labels::npos) continue;
      const Tensor adjacent =
          moveaxis(term.tensor, static_cast<int>(second), static_cast<int>(first) + 1);
      term.labels.erase(second, 1);
      const std::int64_t size = sizes_[label];
      const auto axis = static_cast<int>(first);
      const Tensor merged = reshape(adjacent, shape_of(term.labels).with(axis, size * size));
      return diagonal_of({slice_axis(merged, axis, {.step = size + 1}), term.labels});
    }
    return term;
  }

  static Term summed(const Term& term, const Labels& needed) {
    Ints axes;
    for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (!has(needed, term.labels[axis])) axes.push_back(axis);
    }
    return {sum(term.tensor, axes), filter(term.labels, needed)};
  }

  /// The two terms whose product is the smallest.
  std::pair<int, int> cheapest_pair() const {
    std::pair<int, int> best = {0, 1};
    double least = -1;
    for (int j = 1; j < std::ssize(terms_); ++j) {
      for (int i = 0; i < j; ++i) {
        const Labels both = terms_[i].labels + filter(terms_[j].labels, terms_[i].labels, false);
        const double count = count_of(filter(both, labels_except(i, j) + result_));
        if (least >= 0 && count >= least) continue;
        least = count;
        best = {i, j};
      }
    }
    return best;
  }

  /// A product as (batch, rows, depth) times (batch, depth, columns).
  struct Plan {
    const Term* left;
    const Term* right;
    Labels batch;
    Labels rows;
    Labels depth;
    Labels columns;

    Labels result() const { return batch + rows + columns; }
    bool left_is_transposed() const { return left->labels == batch + depth + rows; }
    bool right_is_transposed() const {
      return right->labels != batch + depth + columns && right->labels.ends_with(depth.back());
    }
    Labels left_order() const {
      return batch + (left_is_transposed() ? depth + rows : rows + depth);
    }
    Labels right_order() const {
      return batch + (right_is_transposed() ? columns + depth : depth + columns);
    }
  };

  /// Tries each way to order the groups of axes, and keeps the one that copies least.
  Plan plan_gemm(const Term& a, const Term& b, const Labels& wanted) const {
    const Labels shared = filter(a.labels, b.labels);
    Plan best = {};
    double least = -1;
    for (int choice = 0; choice < 48 && least != 0; ++choice) {
      const Term& left = (choice & 1) == 0 ? a : b;
      const Term& right = (choice & 1) == 0 ? b : a;
      const std::array orders = {&left.labels, &right.labels, &wanted};
      const auto group = [&](int order, const Labels& labels, bool is_shared) {
        return filter(filter(*orders[order], labels), shared, is_shared);
      };
      Plan plan{&left,
                &right,
                group(choice / 16, wanted, true),
                group((choice & 2) == 0 ? 0 : 2, left.labels, false),
                filter(group((choice & 4) == 0 ? 0 : 1, shared, true), wanted, false),
                group((choice & 8) == 0 ? 1 : 2, right.labels, false)};
      const double copied = (plan.left_order() == left.labels ? 0 : count_of(left.labels)) +
                            (plan.right_order() == right.labels ? 0 : count_of(right.labels)) +
                            (plan.result() == wanted ? 0 : count_of(wanted));
      if (least >= 0 && copied >= least) continue;
      least = copied;
      best = std::move(plan);
    }
    return best;
  }

  Term product(const Term& a, const Term& b, const Labels& needed) const {
    const Labels both = a.labels + filter(b.labels, a.labels, false);
    Labels wanted;
    for (const char label : filter(needed, both)) {
      if (!has(wanted, label)) wanted += label;
    }
    const bool sums_nothing = wanted.size() == both.size();
    if (sums_nothing || (both.size() == a.labels.size() && both.size() == b.labels.size())) {
      // No element is used twice in a sum, so a matrix product has nothing to gain.
      const Labels& order = sums_nothing ? wanted : a.labels;
      const auto spread = [&](const Term& term) {
        Ints sizes;
        for (const char label : order) sizes.push_back(has(term.labels, label) ? sizes_[label] : 1);
        return arranged(term, order, Shape(sizes));
      };
      return summed({spread(a) * spread(b), order}, wanted);
    }
    const Plan plan = plan_gemm(a, b, wanted);
    const auto matrices = [&](const Labels& rows, const Labels& columns, bool transposed) {
      const std::int64_t height = shape_of(rows).size();
      const std::int64_t width = shape_of(columns).size();
      return shape_of(plan.batch) + (transposed ? Shape{width, height} : Shape{height, width});
    };
    const MatmulOptions options{plan.left_is_transposed(), plan.right_is_transposed()};
    const Tensor left = arranged(*plan.left, plan.left_order(),
                                 matrices(plan.rows, plan.depth, options.transpose_a));
    const Tensor right = arranged(*plan.right, plan.right_order(),
                                  matrices(plan.depth, plan.columns, options.transpose_b));
    return {reshape(matmul(left, right, options), shape_of(plan.result())), plan.result()};
  }

  std::vector<Term> terms_;
  Labels result_;
  std::array<std::int64_t, 128> sizes_ = {};
};

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  return detail::compose_all(
      "einsum", operands,
      [text = std::string(equation)](detail::Inputs in) {
        try {
          return Contraction(text, in).evaluate();
        } catch (Error& error) {
          error.add_context(detail::concat("\"", text, "\""));
          throw;
        }
      },
      equation);
}

}  // namespace cornu
