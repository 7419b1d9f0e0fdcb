#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cornu {

/// A JSON value whose dictionaries keep their order: how Keras describes layers and optimizers.
///
///     Config config = Config::dict({{"units", 8}, {"kernel_size", Config::list({3, 3})}});
///     std::int64_t units = config["units"].integer();
class Config {
 public:
  /// What a config holds at its top.
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, list, dict };
  /// One key of a dictionary, with its value.
  using Entry = std::pair<std::string, Config>;

  /// Null, which is Python's None.
  Config();
  /// Null.
  Config(std::nullptr_t) : Config() {}
  /// A bool, integer or real number.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Config(T value)
      : Config(std::same_as<T, bool> ? Kind::boolean
               : std::integral<T>    ? Kind::integer
                                     : Kind::real,
               std::integral<T> ? static_cast<std::int64_t>(value) : 0,
               static_cast<double>(value)) {}
  /// A string.
  Config(std::string text);
  /// A string.
  Config(std::string_view text);
  /// A string.
  Config(const char* text);

  /// Copies deeply.
  Config(const Config& other);
  /// Takes over the contents of `other`.
  Config(Config&& other) noexcept;
  /// Copies deeply, or moves.
  Config& operator=(Config other) noexcept;
  ~Config();

  /// A list.
  static Config list(std::vector<Config> items = {});
  /// A dictionary. Of two entries with one key the later wins.
  static Config dict(std::vector<Entry> entries = {});
  /// Reads JSON, with Python's NaN and Infinity. Throws `ValueError` with the place of a fault.
  static Config from_json(std::string_view text);
  /// Writes JSON on one line, as Python would.
  std::string to_json() const;

  /// What this holds at its top.
  Kind kind() const { return kind_; }
  /// Whether this is null.
  bool is_null() const { return kind_ == Kind::null; }
  /// Whether this is an integer or a real number.
  bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::real; }
  /// Whether this is a string.
  bool is_string() const { return kind_ == Kind::string; }
  /// Whether this is a list.
  bool is_list() const { return kind_ == Kind::list; }
  /// Whether this is a dictionary.
  bool is_dict() const { return kind_ == Kind::dict; }

  /// The bool; 0 and 1 count. Like the other readers, throws `TypeError` for another kind.
  bool boolean() const;
  /// The integer; a real number without a fraction counts.
  std::int64_t integer() const;
  /// The number.
  double real() const;
  /// The string.
  const std::string& string() const;
  /// The items of a list.
  const std::vector<Config>& items() const;
  /// The items of a list, to change.
  std::vector<Config>& items();
  /// The entries of a dictionary.
  const std::vector<Entry>& entries() const;

  /// The value under `key`, or a null pointer if it is absent or this is no dictionary.
  const Config* find(std::string_view key) const;
  /// The value under `key`, to change, or a null pointer.
  Config* find(std::string_view key);
  /// Whether this is a dictionary that has `key`.
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// The value under `key`. Throws `NotFoundError` if it is absent.
  const Config& operator[](std::string_view key) const;
  /// Item `index` of a list. Throws `NotFoundError` past the end.
  const Config& operator[](std::size_t index) const;
  /// The value under `key`, or null if it is absent.
  const Config& get(std::string_view key) const;

  /// Adds or replaces an entry of a dictionary.
  Config& set(std::string_view key, Config value);
  /// Adds or replaces every entry of the dictionary `other`.
  Config& update(const Config& other);
  /// Removes an entry and returns its value; null if it was absent.
  Config erase(std::string_view key);

  /// Whether both hold the same. 1 equals 1.0, and the order of keys does not count.
  bool operator==(const Config& other) const;

 private:
  Config(Kind kind, std::int64_t whole, double real);
  void require(bool holds, std::string_view expected) const;

  Kind kind_ = Kind::null;
  std::int64_t whole_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Config> items_;
  std::vector<Entry> entries_;
};

/// The config as JSON, cut short if it is long: for messages.
std::string to_string(const Config& config);

}  // namespace cornu
