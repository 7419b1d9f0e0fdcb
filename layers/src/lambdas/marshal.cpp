#include "lambdas/marshal.h"

#include <algorithm>
#include <bit>

#include "cornu/framework/config.h"
#include "cornu/framework/error.h"
#include "lambdas/expression.h"

namespace cornu::detail {
namespace {

int nesting_of(const Config& value) {
  if (!value.is_list()) return 0;
  int deepest = 0;
  for (const Config& item : value.items()) deepest = std::max(deepest, nesting_of(item));
  return deepest + 1;
}

/// Reads the objects of a marshalled stream. Throws `Error` for any that it does not know.
class Unmarshaller {
 public:
  Unmarshaller(std::string_view bytes, CodeLayout layout) : rest_(bytes), layout_(layout) {}

  CodeObject code() {
    const auto tag = static_cast<int>(word(1));
    require((tag & ~kRemembered) == 'c');
    if ((tag & kRemembered) != 0) remembered_.emplace_back();
    const bool is_unified = layout_ == CodeLayout::python311;  // It has one list of variables.

    CodeObject code;
    code.positional_count = count(4);
    if (layout_ >= CodeLayout::python38) word(4);  // How many of those are positional only.
    if (layout_ >= CodeLayout::python30) code.keyword_only_count = count(4);
    word(is_unified ? 4 : 8);  // The number of locals, and the depth of the stack.
    code.flags = count(4);
    code.instructions = object().string();
    const Config constants = object();
    for (const Config& constant : constants.items()) code.constants.push_back(literal(constant));
    object();  // The names of globals and attributes, which no known instruction reads.
    append_names(code.variables);
    if (is_unified) {
      object();  // The kinds of the variables.
    } else {
      code.closure_count = append_names(code.variables);
      require(object().items().empty());  // The variables that inner functions capture.
    }
    for (int name = 0; name < (is_unified ? 3 : 2); ++name) object().string();
    word(4);
    object().string();                                  // The line numbers.
    require(!is_unified || object().string().empty());  // The handlers of exceptions.
    require(rest_.empty());
    return code;
  }

 private:
  static constexpr int kRemembered = 0x80;  // Marks an object to which a later one may refer.
  static constexpr int kMaxDepth = 8;

  static void require(bool holds) {
    if (!holds) throw ValueError("not a plain code object");
  }

  /// References are copies, so a few bytes could otherwise ask for any amount of memory.
  void spend(std::size_t cost) {
    spent_ += cost;
    require(spent_ <= kMaxExpressionLength);
  }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    spend(size);
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t word(std::size_t size) { return little_endian(take(size)); }
  std::int64_t count(std::size_t size) { return static_cast<std::int64_t>(word(size)); }

  std::int64_t append_names(std::vector<std::string>& names) {
    const Config listed = object();
    for (const Config& name : listed.items()) names.push_back(name.string());
    return std::ssize(listed.items());
  }

  /// An integer of any size, as a signed count of digits of 15 bits each.
  Config long_integer() {
    const std::int64_t digits = static_cast<std::int32_t>(word(4));
    require(std::abs(digits) <= 4);
    std::int64_t value = 0;
    for (int i = 0; i < std::abs(digits); ++i) value |= count(2) << (15 * i);
    return digits < 0 ? -value : value;
  }

  Config tuple(std::int64_t size, int depth) {
    Config items = Config::list();
    for (std::int64_t i = 0; i < size; ++i) items.items().push_back(object(depth + 1));
    return items;
  }

  Config reference(int depth) {
    const std::uint64_t index = word(4);
    require(index < remembered_.size());
    const Config& value = remembered_[index].value;
    require(depth + nesting_of(value) < kMaxDepth);
    spend(remembered_[index].cost);
    return value;
  }

  Config content(int type, int depth) {
    switch (type) {
      case 'N':
        return {};
      case 'T':
      case 'F':
        return type == 'T';
      case 'i':
        return static_cast<std::int32_t>(word(4));
      case 'I':
        return count(8);
      case 'l':
        return long_integer();
      case 'g':
        return std::bit_cast<double>(word(8));
      case 'a':
      case 'A':
      case 's':
      case 't':
      case 'u':
        return take(word(4));
      case 'z':
      case 'Z':
        return take(word(1));
      case '(':
      case ')':
        return tuple(count(type == '(' ? 4 : 1), depth);
      default:
        require(type == 'r' || type == 'R');
        return reference(depth);
    }
  }

  Config object(int depth = 0) {
    require(depth < kMaxDepth);
    const auto tag = static_cast<int>(word(1));
    // Python 2 has no such mark, and remembers all its interned strings.
    const bool is_remembered =
        layout_ == CodeLayout::python27 ? tag == 't' : (tag & kRemembered) != 0;
    if (!is_remembered) return content(tag, depth);
    const std::size_t index = remembered_.size();
    const std::size_t spent_before = spent_;
    remembered_.emplace_back();
    Config value = content(tag & ~kRemembered, depth);
    remembered_[index] = {value, spent_ - spent_before + 1};
    return value;
  }

  struct Remembered {
    Config value = {};
    std::size_t cost = 0;
  };

  std::string_view rest_;
  CodeLayout layout_;
  std::size_t spent_ = 0;
  std::vector<Remembered> remembered_;
};

}  // namespace

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return value;
}

std::optional<CodeObject> unmarshal_code(std::string_view bytes, CodeLayout layout) {
  try {
    return Unmarshaller(bytes, layout).code();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cornu::detail
