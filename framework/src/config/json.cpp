#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "cornu/framework/config.h"
#include "cornu/framework/error.h"

namespace cornu {
namespace {

using Json = nlohmann::json;

// Configs are walked by recursion. A model nested in a model takes three levels.
constexpr std::size_t kMaxDepth = 200;

// Python writes these two words, which JSON lacks. They pass the parser disguised as zeros of the
// same length, so that its errors still give the right column.
constexpr std::string_view kNan = "NaN", kDisguisedNan = "0E0";
constexpr std::string_view kInfinity = "Infinity", kDisguisedInfinity = "0E000000";

std::string disguise_non_finite_numbers(std::string_view json) {
  std::string text(json);
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += text[i] == '\\';
    } else if (text[i] == 'E') {
      text[i] = 'e';  // So that no true number looks like a disguise.
    } else if (i == 0 || std::string_view("[,:- \t\r\n").find(text[i - 1]) != std::string::npos) {
      const std::string_view rest = json.substr(i);
      const std::string_view disguise = rest.starts_with(kNan)        ? kDisguisedNan
                                        : rest.starts_with(kInfinity) ? kDisguisedInfinity
                                                                      : "";
      if (!disguise.empty()) i += disguise.copy(&text[i], disguise.size()) - 1;
    }
  }
  return text;
}

// Builds a `Config` from the parser's SAX events.
class ConfigBuilder {
 public:
  Config result() && { return std::move(result_); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& text) {
    if (text.ends_with(kDisguisedNan)) return add(std::numeric_limits<double>::quiet_NaN());
    if (text.ends_with(kDisguisedInfinity)) return add(std::copysign(HUGE_VAL, value));
    if (text.find('E') != std::string::npos) throw ValueError("invalid JSON: a malformed number");
    return add(value);
  }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(Json::binary_t&) { return false; }

  bool start_object(std::size_t) { return open(Config::dict()); }
  bool start_array(std::size_t) { return open(Config::list()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& key) {
    open_.back().key = std::move(key);
    return true;
  }

  static bool parse_error(std::size_t, const std::string&, const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.kind] what happened"
    throw ValueError("invalid JSON: ", message.substr(message.find("] ") + 2, 300));
  }

 private:
  struct Container {
    Config config;
    std::string key;
  };

  bool open(Config container) {
    if (open_.size() == kMaxDepth) {
      throw ValueError("the JSON nests deeper than the limit of ", kMaxDepth, " levels");
    }
    open_.push_back({std::move(container), {}});
    return true;
  }

  bool close() {
    Config container = std::move(open_.back().config);
    open_.pop_back();
    return add(std::move(container));
  }

  bool add(Config value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Container& parent = open_.back(); parent.config.is_list()) {
      parent.config.items().push_back(std::move(value));
    } else {
      parent.config.set(parent.key, std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
  Config result_;
};

// As Python's repr: the fewest digits that identify the number, and never like an integer.
std::string real_text(double value) {
  if (std::isnan(value)) return std::string(kNan);
  if (std::isinf(value)) return (value < 0 ? "-" : "") + std::string(kInfinity);
  const bool plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  char digits[32];
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string text(digits, std::to_chars(digits, std::end(digits), value, format).ptr);
  return plain && text.find('.') == std::string::npos ? text + ".0" : text;
}

void write_string(const std::string& text, std::string& out) {
  out += Json(text).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void write(const Config& config, std::string& out) {
  const char* separator = "";
  switch (config.kind()) {
    case Config::Kind::null:
      out += "null";
      break;
    case Config::Kind::boolean:
      out += config.boolean() ? "true" : "false";
      break;
    case Config::Kind::integer:
      out += std::to_string(config.integer());
      break;
    case Config::Kind::real:
      out += real_text(config.real());
      break;
    case Config::Kind::string:
      write_string(config.string(), out);
      break;
    case Config::Kind::list:
      out += '[';
      for (const Config& item : config.items()) {
        out += std::exchange(separator, ", ");
        write(item, out);
      }
      out += ']';
      break;
    case Config::Kind::dict:
      out += '{';
      for (const auto& [key, value] : config.entries()) {
        out += std::exchange(separator, ", ");
        write_string(key, out);
        out += ": ";
        write(value, out);
      }
      out += '}';
      break;
  }
}

}  // namespace

Config Config::from_json(std::string_view text) {
  ConfigBuilder builder;
  Json::sax_parse(disguise_non_finite_numbers(text), &builder);
  return std::move(builder).result();
}

std::string Config::to_json() const {
  std::string out;
  write(*this, out);
  return out;
}

}  // namespace cornu
