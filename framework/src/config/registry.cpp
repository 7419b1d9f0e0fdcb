#include "cornu/framework/internal/registry.h"

#include <algorithm>
#include <numeric>

#include "cornu/framework/error.h"

namespace cornu::detail {
namespace {

// Not those of <cctype>, which depend on the host's locale.
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
char lowered(char letter) {
  return is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// How many letters must be inserted, deleted or replaced, whatever their case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lowered(letter) == lowered(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  const std::string* closest = nullptr;
  std::size_t limit = std::clamp<std::size_t>(name.size() / 2, 1, 3) + 1;
  for (const std::string& candidate : known) {
    if (name.size() >= candidate.size() + limit) continue;
    if (const std::size_t distance = edit_distance(name, candidate); distance < limit) {
      closest = &candidate;
      limit = distance;
    }
  }
  return closest == nullptr ? "" : concat(" Did you mean \"", *closest, "\"?");
}

void throw_unknown(std::string_view kind, std::string_view name,
                   const std::vector<std::string>& known) {
  throw UnsupportedError("there is no ", kind, " named \"", name, "\".", suggestion(name, known));
}

std::string snake_case(std::string_view class_name) {
  std::string name;
  for (std::size_t i = 0; i < class_name.size(); ++i) {
    const bool starts_word =
        i > 0 && is_upper(class_name[i]) &&
        (is_lower(class_name[i - 1]) || (i + 1 < class_name.size() && is_lower(class_name[i + 1])));
    if (starts_word) name += '_';
    name += lowered(class_name[i]);
  }
  return name;
}

Config keras_object(std::string_view module, std::string_view class_name, Config config) {
  return Config::dict({{"module", module},
                       {"class_name", class_name},
                       {"config", std::move(config)},
                       {"registered_name", nullptr}});
}

}  // namespace cornu::detail
