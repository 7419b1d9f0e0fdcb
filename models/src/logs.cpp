#include "cornu/models/logs.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ostream>

#include "cornu/framework/device.h"
#include "cornu/framework/internal/registry.h"

namespace cornu {
namespace {

/// Four decimals, or an exponent where those would hide the number or be too many.
std::string rounded(double number) {
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-3 && std::abs(number) < 1e7);
  std::array<char, 32> text{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format, 4).ptr};
}

Config nested_numbers(const Tensor& value) {
  if (value.rank() == 0) return value.item<double>();
  Config rows = Config::list();
  for (std::int64_t i = 0; i < value.dim(0); ++i) rows.items().push_back(nested_numbers(value[i]));
  return rows;
}

}  // namespace

double Logs::operator[](std::string_view name) const {
  const Tensor& value = tensor(name);
  if (value.size() != 1) {
    throw ShapeError("expected one number under \"", name, "\", but its shape is ", value.shape(),
                     ". Read it with Logs::tensor, or give the metric an average.");
  }
  return value.item<double>();
}

const Tensor& Logs::tensor(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found != entries_.end()) return found->second;
  std::vector<std::string> names;
  std::string listed;
  for (const Entry& entry : entries_) {
    names.push_back(entry.first);
    listed += (listed.empty() ? "" : ", ") + entry.first;
  }
  throw NotFoundError("the logs have no \"", name, "\", only: ", listed, '.',
                      detail::suggestion(name, names));
}

bool Logs::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::first) != entries_.end();
}

void Logs::set(std::string_view name, Tensor value) {
  // This waits for a device's work, so the call that logs also reports the errors of its steps.
  if (value.defined()) value = value.to(Device());
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(name, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

void Logs::set(std::string_view name, double value) {
  set(name, cornu::tensor(value, DType::float64));
}

std::vector<double> History::operator[](std::string_view name) const {
  std::vector<double> values;
  for (const Logs& of_epoch : logs) {
    if (of_epoch.contains(name)) values.push_back(of_epoch[name]);
  }
  // The last epoch's logs explain a name that none has.
  if (values.empty() && !logs.empty()) logs.back().tensor(name);
  return values;
}

std::string to_string(const Logs& logs) {
  std::string text;
  for (const auto& [name, value] : logs) {
    std::string numbers;
    for (const double number : value.to_vector<double>()) {
      numbers += (numbers.empty() ? "" : ", ") + rounded(number);
    }
    text += detail::concat(text.empty() ? "" : " - ", name, ": ",
                           value.rank() == 0 ? numbers : '[' + numbers + ']');
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Logs& logs) {
  return stream << to_string(logs);
}

Config to_config(const Logs& logs) {
  Config config = Config::dict();
  for (const auto& [name, value] : logs) config.set(name, nested_numbers(value));
  return config;
}

Config to_config(const History& history) {
  Config config = Config::dict();
  for (const Logs& logs : history.logs) {
    for (const auto& [name, value] : logs) {
      if (!config.contains(name)) config.set(name, Config::list());
      config.find(name)->items().push_back(nested_numbers(value));
    }
  }
  return config;
}

}  // namespace cornu
