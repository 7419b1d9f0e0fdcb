#include "lambdas/expression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/internal/programs.h"
#include "keras_ops/calling.h"

namespace cornu::detail {
namespace {

/// A binary operator, with its function for tensors and its function for numbers.
struct Operator {
  std::string_view symbol;
  std::string_view on_tensors;
  std::string_view on_numbers;
};

constexpr Operator kSums[] = {{"+", "add", "add"}, {"-", "subtract", "sub"}};
constexpr Operator kFloorDivision = {"//", "floor_divide", "floordiv"};
constexpr Operator kTrueDivision = {"/", "true_divide", "truediv"};
constexpr Operator kMultiplication = {"*", "multiply", "mul"};
constexpr Operator kProducts[] = {
    kMultiplication, kFloorDivision, kTrueDivision, {"%", "mod", "mod"}};
constexpr Operator kPower = {"**", "power", "pow"};

/// The functions of `keras.ops` that may be called. None depends on a size, so that the model which
/// is saved for Keras can leave them all open.
const std::vector<std::string>& callable_functions() {
  static const std::vector<std::string> kNames = {
      "abs",     "cast",     "clip", "concatenate", "cos",     "exp",  "expand_dims", "log",
      "max",     "maximum",  "mean", "min",         "minimum", "relu", "sigmoid",     "sin",
      "softmax", "softplus", "sqrt", "square",      "stack",   "sum",  "tanh",        "transpose"};
  return kNames;
}

bool is_scalar(const Tree& value) { return value.kind() == Tree::Kind::scalar; }

Tree tree_of_scalar(Scalar number) {
  return is_floating(number.dtype()) ? Tree(number.real()) : Tree(number.whole());
}

Tree apply_operator(const Operator& op, const Tree& a, const Tree& b) {
  if (is_scalar(a) && is_scalar(b)) {
    return tree_of_scalar(size_arithmetic(op.on_numbers, a.scalar(), b.scalar()));
  }
  // Python would join or repeat lists, so one must meet a tensor, and hold only numbers.
  const auto operand = [&](const Tree& own, const Tree& other) -> Tree {
    if (own.is_tensor() || is_scalar(own)) return own;
    if (!own.is_list() || !own.flatten().empty() || !other.is_tensor()) {
      throw TypeError("cannot apply ", op.symbol, " to ", describe(a), " and ", describe(b));
    }
    const DType dtype = other.tensor().dtype();
    return is_floating(dtype) ? cast(tensor_of(own), dtype) : tensor_of(own);
  };
  return call_keras_op(op.on_tensors, std::array{operand(a, b), operand(b, a)});
}

/// Python 2's `/`, which rounds the quotient of integers down.
Tree classic_division(const Tree& a, const Tree& b) {
  const auto is_whole = [](const Tree& value) {
    return !is_floating(is_scalar(value) ? value.scalar().dtype() : tensor_of(value).dtype());
  };
  return apply_operator(is_whole(a) && is_whole(b) ? kFloorDivision : kTrueDivision, a, b);
}

/// `value[key]`, as far as a Keras file can hold it.
Tree item_of(const Tree& value, std::vector<Tree> key) {
  if (value.is_list()) {
    const std::int64_t size = std::ssize(value.items());
    const bool is_index =
        key.size() == 1 && is_scalar(key[0]) && is_integer(key[0].scalar().dtype());
    const std::int64_t index = is_index ? key[0].scalar().whole() : size;
    if (index >= -size && index < size) return value[index < 0 ? index + size : index];
    throw ValueError("expected an index into a list of ", size, " items");
  }
  Tensor x = value.tensor();
  const auto named = std::ranges::count_if(
      key, [](const Tree& part) { return !part.is_none() && !is_ellipsis(part); });
  if (named > x.rank() || std::ranges::count_if(key, is_ellipsis) > 1) {
    throw ShapeError("too many indices for the shape ", x.shape());
  }
  int axis = 0;
  const int skipped = x.rank() - static_cast<int>(named);
  for (const Tree& part : key) {
    if (part.is_none()) {
      x = expand_dims(x, axis++);
    } else if (is_ellipsis(part)) {
      axis += skipped;
    } else if (part.is_dict()) {
      ConfigReader bounds(config_of(part));
      using Bound = std::optional<std::int64_t>;
      const Slice range = {bounds.take<Bound>("start"), bounds.take<Bound>("stop"),
                           bounds.take<Bound>("step").value_or(1)};
      x = slice_axis(x, axis++, range);
    } else {
      x = take(x, config_of(part).integer(), axis);
    }
  }
  return x;
}

/// Evaluates an expression as it parses it, by recursive descent.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const Tree& x) : rest_(text), x_(x) {}

  Tree whole() {
    Tree value = sum();
    if (!upcoming().empty()) fail("an operator");
    return value;
  }

 private:
  static constexpr int kMaxDepth = 100;

  [[noreturn]] void fail(std::string_view expected) {
    throw ValueError("expected ", expected, ", found ",
                     upcoming().empty() ? "the end" : to_string(Config(rest_)));
  }

  std::string_view upcoming() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    return rest_;
  }

  bool accept(std::string_view symbol) {
    if (!upcoming().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  /// Reads the items of a list that are separated by commas, and its `end`.
  void items_until(std::string_view end, FunctionRef<void()> read_item) {
    while (!accept(end)) {
      read_item();
      if (!accept(",") && !upcoming().starts_with(end)) fail(concat("a comma or ", end));
    }
  }

  std::string_view upcoming_name() {
    const auto is_letter = [](char c) {
      return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
    };
    const std::string_view text = upcoming();
    return text.substr(0, std::ranges::find_if_not(text, is_letter) - text.begin());
  }

  Tree chain(std::span<const Operator> operators, Tree (ExpressionParser::*operand)()) {
    Tree value = (this->*operand)();
    while (true) {
      const auto op = std::ranges::find_if(
          operators, [&](const Operator& each) { return accept(each.symbol); });
      if (op == operators.end()) return value;
      value = apply_operator(*op, value, (this->*operand)());
    }
  }

  Tree sum() { return chain(kSums, &ExpressionParser::product); }
  Tree product() { return chain(kProducts, &ExpressionParser::factor); }

  Tree factor() {
    if (++depth_ > kMaxDepth) throw ValueError("it is nested more than ", kMaxDepth, " deep");
    Tree value;
    if (accept("-")) {
      value = apply_operator(kMultiplication, factor(), -1);
    } else {
      value = atom();
      while (accept("[")) value = item_of(value, key());
      if (accept(kPower.symbol)) value = apply_operator(kPower, value, factor());
    }
    --depth_;
    return value;
  }

  std::vector<Tree> key() {
    const auto bound = [&] { return upcoming().find_first_of(":,]") == 0 ? Tree() : sum(); };
    std::vector<Tree> parts;
    items_until("]", [&] {
      Tree part = accept("...") ? Tree("...") : upcoming().starts_with(':') ? Tree() : sum();
      if (accept(":")) {
        const Tree stop = bound();
        part =
            Tree::dict({{"start", part}, {"stop", stop}, {"step", accept(":") ? bound() : Tree()}});
      }
      parts.push_back(part);
    });
    return parts;
  }

  Tree atom() {
    std::vector<Tree> items;
    const auto read_item = [&] { items.push_back(sum()); };
    if (accept("(")) {
      read_item();
      if (accept(")")) return items[0];
      if (!accept(",")) fail(")");
      items_until(")", read_item);
      return items;
    }
    if (accept("[")) {
      items_until("]", read_item);
      return items;
    }
    if (upcoming().find_first_of("'\"") == 0) return quoted();
    const std::string_view name = upcoming_name();
    if (name.empty()) return number();
    accept(name);
    if (name == "x") return x_;
    if (name == "None") return {};
    if (name == "True" || name == "False") return name == "True";
    return call(name);
  }

  Tree quoted() {
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos) fail("a closing quote");
    const std::string text(rest_.substr(1, end - 1));
    rest_.remove_prefix(end + 1);
    return text;
  }

  Tree number() {
    const char* const first = std::to_address(rest_.begin());
    const char* const last = first + rest_.size();
    double real = 0;
    std::int64_t whole = 0;
    const auto as_real = std::from_chars(first, last, real);
    const auto as_whole = std::from_chars(first, last, whole);
    if (as_real.ec != std::errc()) fail("a number, x or a function");
    rest_ = {as_real.ptr, last};
    return as_whole.ec == std::errc() && as_whole.ptr == as_real.ptr ? Tree(whole) : Tree(real);
  }

  Tree call(std::string_view function) {
    const std::vector<std::string>& known = callable_functions();
    if (function != "div" && std::ranges::count(known, function) == 0) {
      throw ValueError('"', function, "\" is unknown.", suggestion(function, known),
                       " The input is x, and functions have no prefix, as in mean(x, axis=1).");
    }
    if (!accept("(")) fail("(");
    std::vector<Tree> positional;
    Keywords keywords;
    items_until(")", [&] {
      const std::string_view name = upcoming_name();
      const std::string_view before = rest_;
      if (!name.empty() && accept(name) && accept("=")) {
        keywords.emplace_back(name, sum());
      } else {
        rest_ = before;
        positional.push_back(sum());
      }
    });
    if (function != "div") return call_keras_op(function, positional, std::move(keywords));
    if (positional.size() != 2 || !keywords.empty()) throw TypeError("div takes two operands");
    return classic_division(positional[0], positional[1]);
  }

  std::string_view rest_;
  const Tree& x_;
  int depth_ = 0;
};

}  // namespace

std::string literal(const Config& value) {
  if (value.is_number()) {
    if (!std::isfinite(value.real())) return {};
    return std::signbit(value.real()) ? concat('(', value.to_json(), ')') : value.to_json();
  }
  const Config& type = value.get("class_name");
  if (type == Config("__tuple__") || type == Config("__numpy__") || type == Config("__tensor__")) {
    return literal(value.get("config").get("value"));
  }
  if (value.get("type") == Config("ndarray")) return literal(value.get("value"));
  if (!value.is_list() || value.items().empty()) return {};
  std::string text;
  for (const Config& item : value.items()) {
    const std::string part = literal(item);
    if (part.empty()) return {};
    text += (text.empty() ? "[" : ", ") + part;
  }
  return text + ']';
}

Tensor evaluate_expression(std::string_view expression, const Tree& x) {
  try {
    if (expression.size() > kMaxExpressionLength) {
      throw ValueError("it is longer than ", kMaxExpressionLength, " characters");
    }
    const Tree value = ExpressionParser(expression, x).whole();
    if (!value.is_tensor())
      throw TypeError("expected it to give a tensor, found ", describe(value));
    return value.tensor();
  } catch (Error& error) {
    error.add_context(concat("the expression ", Config(expression)));
    throw;
  }
}

}  // namespace cornu::detail
