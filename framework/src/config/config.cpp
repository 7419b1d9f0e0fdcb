#include "cornu/framework/config.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/error.h"

namespace cornu {

Config::Config() = default;
Config::Config(Kind kind, std::int64_t whole, double real)
    : kind_(kind), whole_(whole), real_(real) {}
Config::Config(std::string text) : kind_(Kind::string), text_(std::move(text)) {}
Config::Config(std::string_view text) : Config(std::string(text)) {}
Config::Config(const char* text) : Config(std::string(text)) {}
Config::Config(const Config& other) = default;
Config::Config(Config&& other) noexcept = default;
Config::~Config() = default;

Config& Config::operator=(Config other) noexcept {
  kind_ = other.kind_;
  whole_ = other.whole_;
  real_ = other.real_;
  text_.swap(other.text_);
  items_.swap(other.items_);
  entries_.swap(other.entries_);
  return *this;
}

Config Config::list(std::vector<Config> items) {
  Config config(Kind::list, 0, 0);
  config.items_ = std::move(items);
  return config;
}

Config Config::dict(std::vector<Entry> entries) {
  Config config(Kind::dict, 0, 0);
  for (Entry& entry : entries) config.set(entry.first, std::move(entry.second));
  return config;
}

void Config::require(bool holds, std::string_view expected) const {
  if (!holds) throw TypeError("expected ", expected, ", but got ", *this, ".");
}

bool Config::boolean() const {
  require(kind_ == Kind::boolean || (kind_ == Kind::integer && (whole_ == 0 || whole_ == 1)),
          "true or false");
  return whole_ != 0;
}

std::int64_t Config::integer() const {
  if (kind_ == Kind::integer) return whole_;
  require(kind_ == Kind::real && real_ == std::trunc(real_) && std::abs(real_) < 0x1p63,
          "an integer");
  return static_cast<std::int64_t>(real_);
}

double Config::real() const {
  require(is_number(), "a number");
  return real_;
}

const std::string& Config::string() const {
  require(is_string(), "a string");
  return text_;
}

const std::vector<Config>& Config::items() const {
  require(is_list(), "a list");
  return items_;
}

std::vector<Config>& Config::items() {
  require(is_list(), "a list");
  return items_;
}

const std::vector<Config::Entry>& Config::entries() const {
  require(is_dict(), "a dictionary");
  return entries_;
}

const Config* Config::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

Config* Config::find(std::string_view key) {
  return const_cast<Config*>(std::as_const(*this).find(key));
}

const Config& Config::operator[](std::string_view key) const {
  require(is_dict(), "a dictionary");
  const Config* const value = find(key);
  if (value == nullptr) throw NotFoundError("\"", key, "\" is missing from ", *this, ".");
  return *value;
}

const Config& Config::operator[](std::size_t index) const {
  if (index >= items().size()) throw NotFoundError("there is no item ", index, " in ", *this, ".");
  return items_[index];
}

const Config& Config::get(std::string_view key) const {
  static const auto* const null = new Config();
  const Config* const value = find(key);
  return *(value == nullptr ? null : value);
}

Config& Config::set(std::string_view key, Config value) {
  require(is_dict(), "a dictionary");
  if (Config* const present = find(key)) {
    *present = std::move(value);
  } else {
    entries_.emplace_back(key, std::move(value));
  }
  return *this;
}

Config& Config::update(const Config& other) {
  for (const auto& [key, value] : other.entries()) set(key, value);
  return *this;
}

Config Config::erase(std::string_view key) {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  if (found == entries_.end()) return {};
  Config value = std::move(found->second);
  entries_.erase(found);
  return value;
}

bool Config::operator==(const Config& other) const {
  if (kind_ != other.kind_) return is_number() && other.is_number() && real_ == other.real_;
  if (kind_ == Kind::real)
    return real_ == other.real_ || (std::isnan(real_) && std::isnan(other.real_));
  return whole_ == other.whole_ && text_ == other.text_ && items_ == other.items_ &&
         entries_.size() == other.entries_.size() &&
         std::ranges::all_of(entries_, [&](const Entry& entry) {
           const Config* const theirs = other.find(entry.first);
           return theirs != nullptr && *theirs == entry.second;
         });
}

std::string to_string(const Config& config) {
  constexpr std::size_t kLongest = 160;
  const std::string json = config.to_json();
  return json.size() <= kLongest ? json : json.substr(0, kLongest) + "...";
}

}  // namespace cornu
