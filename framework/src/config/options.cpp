#include "cornu/framework/options.h"

#include <utility>

namespace cornu {

Config to_config(const Config& value) { return value; }

Config to_config(DType value) { return to_string(value); }

Config to_config(const Ints& value) {
  return value.empty() ? Config() : Config::list({value.begin(), value.end()});
}

Config to_config(const Shape& value) {
  if (!value.has_rank()) return {};
  std::vector<Config> sizes;
  for (const std::int64_t size : value) sizes.push_back(size == Shape::unknown ? Config() : size);
  return Config::list(std::move(sizes));
}

void from_config(const Config& config, Config& value) { value = config; }

void from_config(const Config& config, bool& value) { value = config.boolean(); }

void from_config(const Config& config, int& value) {
  if (!std::in_range<int>(config.integer())) throw ValueError(config, " is too large.");
  value = static_cast<int>(config.integer());
}

void from_config(const Config& config, std::int64_t& value) { value = config.integer(); }

void from_config(const Config& config, double& value) { value = config.real(); }

void from_config(const Config& config, std::string& value) { value = config.string(); }

void from_config(const Config& config, DType& value) { value = dtype_named(config.string()); }

void from_config(const Config& config, Ints& value) {
  value.clear();
  if (config.is_number()) return value.push_back(config.integer());
  if (config.is_null()) return;
  for (const Config& item : config.items()) value.push_back(item.integer());
}

void from_config(const Config& config, Shape& value) {
  if (config.is_null()) {
    value = Shape::unknown_rank();
    return;
  }
  Ints sizes;
  for (const Config& size : config.items()) {
    sizes.push_back(size.is_null() ? Shape::unknown : size.integer());
  }
  value = Shape(sizes);
}

namespace detail {

Fields named_fields(std::string_view names, std::initializer_list<Field> fields) {
  Fields named(fields);
  for (Field& field : named) {
    names.remove_prefix(names.find_first_not_of(", "));
    field.name = names.substr(0, names.find_first_of(", "));
    names.remove_prefix(field.name.size());
    if (field.name.ends_with('_')) field.name.remove_suffix(1);
  }
  return named;
}

Config fields_config(const Fields& fields) {
  Config config = Config::dict();
  for (const Field& field : fields) config.set(field.name, field.write(field.address));
  return config;
}

}  // namespace detail

ConfigReader::ConfigReader(Config config) : unread_(std::move(config)) {
  if (!unread_.is_dict())
    throw TypeError("expected a dictionary of options, but got ", unread_, ".");
}

void ConfigReader::read(const detail::Fields& fields) {
  for (const detail::Field& field : fields) {
    if (!unread_.contains(field.name)) continue;
    try {
      field.read(unread_.erase(field.name), field.address);
    } catch (Error& error) {
      error.add_context(detail::concat("option \"", field.name, '"'));
      throw;
    }
  }
}

void ConfigReader::ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) unread_.erase(key);
}

void ConfigReader::expect(std::string_view key, const Config& supported) {
  const Config* const value = unread_.find(key);
  if (value == nullptr) return;
  if (*value == supported) {
    unread_.erase(key);
  } else if (value->is_null()) {
    unread_.set(key, "None");  // `finish` lets null pass, but here it means something.
  }
}

void ConfigReader::finish() const {
  std::string options;
  for (const auto& [key, value] : unread_.entries()) {
    if (!value.is_null()) options += detail::concat(options.empty() ? "" : ", ", key, '=', value);
  }
  if (!options.empty()) throw UnsupportedError("cornu does not support the option ", options, ".");
}

}  // namespace cornu
