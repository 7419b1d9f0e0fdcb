// A file does not say which Python compiled its lambdas. So each is read as the code of every
// Python, and is accepted only if all readings that make sense agree.

#include "lambdas/bytecode.h"

#include <algorithm>
#include <set>

#include "cornu/framework/error.h"
#include "lambdas/expression.h"
#include "lambdas/instructions.h"

namespace cornu::detail {
namespace {

/// What Keras stores of a function.
struct StoredFunction {
  Config code;
  Config defaults;
  Config closure;
  Config arguments;  ///< Those that the layer passes by keyword.
};

/// The items of a Python tuple, which may be None.
std::vector<Config> tuple_items(const Config& tuple) {
  if (tuple.is_dict()) return tuple_items(tuple["config"]["value"]);
  return tuple.is_null() ? std::vector<Config>() : tuple.items();
}

StoredFunction stored_function(const Config& lambda) {
  const Config& function = lambda["function"];
  const Config& arguments = lambda.get("arguments");
  if (function.get("class_name") == Config("__lambda__")) {
    const Config& parts = function["config"];
    return {parts["code"], parts.get("defaults"), parts.get("closure"), arguments};
  }
  if (function.is_string()) return {function, {}, {}, arguments};  // Keras 1.0 kept only the code.
  const Config parts = Config::list(tuple_items(function));
  return {parts[0], parts[1], parts[2], arguments};
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char digit : text) {
    const std::size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) continue;  // Line ends and padding.
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

/// Keras before 2.1 stored each byte as the character of that number, which JSON gives in UTF-8.
std::string from_latin1_characters(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool has_two_bytes = (text[i] == '\xc2' || text[i] == '\xc3') && i + 1 < text.size();
    bytes += has_two_bytes ? static_cast<char>((text[i] & 3) << 6 | (text[i + 1] & 63)) : text[i];
    if (has_two_bytes) ++i;
  }
  return bytes;
}

/// Follows a straight line of instructions with the text of an expression for each value. An empty
/// text stands for a value that is not known. Throws `Error` for all that it cannot follow.
class Decompiler {
 public:
  Decompiler(const CodeObject& code, const InstructionSet& set, const StoredFunction& function)
      : code_(code), set_(set), rest_(code.instructions), variables_(code.variables.size()) {
    constexpr std::int64_t kGenerators = 0x3a0;  // With coroutines.
    require((code.flags & kGenerators) == 0);
    const std::vector<Config> closure = tuple_items(function.closure);
    if (set.layout != CodeLayout::python311) {
      require(std::ssize(closure) == code.closure_count);
    } else {
      if (!closure.empty()) expect(Action::copy_closure, closure.size());
      expect(Action::resume, 0);
    }
    const std::int64_t parameter_count = code.positional_count + code.keyword_only_count;
    require(parameter_count + std::ssize(closure) <= std::ssize(variables_));
    first_in_closure_ = variables_.size() - closure.size();
    std::ranges::transform(closure, variables_.end() - std::ssize(closure), literal);
    bind_parameters(function, parameter_count);
  }

  std::string expression() {
    while (true) {
      const auto [opcode, argument] = next();
      if (opcode.action != Action::finish) {
        follow(opcode, argument);
        continue;
      }
      require(argument == 0 && rest_.empty() && stack_.size() == 1);
      return pop();
    }
  }

 private:
  struct Instruction {
    const Opcode& opcode;
    std::size_t argument;
  };

  static void require(bool holds) {
    if (!holds) throw UnsupportedError("not plain arithmetic");
  }

  void bind_parameters(const StoredFunction& function, std::int64_t count) {
    const std::vector<Config> defaults = tuple_items(function.defaults);
    const std::int64_t first_default = code_.positional_count - std::ssize(defaults);
    require(code_.positional_count > 0 && first_default >= 0);
    std::ranges::transform(defaults, variables_.begin() + first_default, literal);
    variables_[0] = "x";
    for (std::int64_t i = 1; i < count; ++i) {
      const std::string& name = code_.variables[i];
      if (const Config* given = function.arguments.find(name)) variables_[i] = literal(*given);
      if (name == "mask" || name == "training") variables_[i].clear();  // Keras passes these.
    }
  }

  std::size_t read(std::size_t size) {
    require(size <= rest_.size());
    const std::size_t value = little_endian(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return value;
  }

  Instruction next() {
    constexpr int kFirstWithArgument = 90;
    const auto number = static_cast<int>(read(1));
    const auto opcode = std::ranges::find(set_.opcodes, number, &Opcode::number);
    require(opcode != set_.opcodes.end());
    const std::size_t argument = read(set_.is_wordcode ? 1 : number < kFirstWithArgument ? 0 : 2);
    for (int i = 0; i < opcode->cache_size; ++i) require(read(2) == 0);
    return {*opcode, argument};
  }

  void expect(Action action, std::size_t argument) {
    const Instruction found = next();
    require(found.opcode.action == action && found.argument == argument);
  }

  void push(std::string text) {
    written_ += text.size();  // Locals that are read twice could double it at each step.
    require(!text.empty() && written_ <= kMaxExpressionLength);
    stack_.push_back(std::move(text));
  }

  std::string pop() {
    require(!stack_.empty());
    std::string text = std::move(stack_.back());
    stack_.pop_back();
    return text;
  }

  std::string& local(std::size_t index) {
    require(index < first_in_closure_);
    return variables_[index];
  }

  void apply(std::string_view symbol) {
    require(!symbol.empty());
    const std::string b = pop();
    const std::string a = pop();
    if (symbol == "div") return push(concat("div(", a, ", ", b, ')'));
    if (symbol != "[]") return push(concat('(', a, ' ', symbol, ' ', b, ')'));
    require(!b.starts_with('['));  // It may have been a tuple or a list, which index differently.
    push(concat(a, '[', b, ']'));
  }

  void follow(const Opcode& opcode, std::size_t argument) {
    using enum Action;
    switch (opcode.action) {
      case load_constant:
        require(argument < code_.constants.size());
        return push(code_.constants[argument]);
      case load_integer:
        return push(concat(argument));
      case load_local:
        return push(local(argument));
      case load_two_locals:
        push(local(argument >> 4));
        return push(local(argument & 15));
      case load_from_closure: {
        const std::size_t index =
            argument + (set_.layout == CodeLayout::python311 ? 0 : first_in_closure_);
        require(index >= first_in_closure_ && index < variables_.size());
        return push(variables_[index]);
      }
      case store_local:
        local(argument) = pop();
        return;
      case store_and_load:
        local(argument >> 4) = pop();
        return push(local(argument & 15));
      case build_list: {
        std::string items;
        for (std::size_t i = 0; i < argument; ++i) items.insert(0, pop() + (i == 0 ? "" : ", "));
        return push(concat('[', items, ']'));
      }
      case extend_list: {  // How Python builds a list of constants since 3.9.
        std::string items = pop();
        require(argument == 1 && items.starts_with('[') && pop() == "[]");
        return push(std::move(items));
      }
      case negate:
        return push(concat("(-", pop(), ')'));
      case binary:
        return apply(opcode.symbol);
      case numbered_binary:
        return apply(numbered_operator(argument));
      default:
        require(opcode.action == nothing);
    }
  }

  const CodeObject& code_;
  const InstructionSet& set_;
  std::string_view rest_;
  std::vector<std::string> variables_;
  std::size_t first_in_closure_ = 0;
  std::vector<std::string> stack_;
  std::size_t written_ = 0;
};

std::optional<std::string> reading_as(const InstructionSet& set, const Config& config) {
  try {
    const StoredFunction function = stored_function(config);
    const std::string& text = function.code.string();
    const bool is_raw = text.find('\0') != std::string::npos;
    const std::optional<CodeObject> code =
        unmarshal_code(is_raw ? from_latin1_characters(text) : from_base64(text), set.layout);
    if (!code) return std::nullopt;
    return Decompiler(*code, set, function).expression();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> decompile_lambda(const Config& config) {
  std::set<std::string> readings;
  for (const InstructionSet& set : instruction_sets()) {
    if (std::optional<std::string> reading = reading_as(set, config)) readings.insert(*reading);
  }
  return readings.size() == 1 ? std::optional(*readings.begin()) : std::nullopt;
}

}  // namespace cornu::detail
