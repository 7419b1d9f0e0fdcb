#include "messages.h"

#include <algorithm>
#include <cmath>

namespace cornu::detail {

std::string quote(const std::string& name) {
  std::string text = '"' + name + '"';
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

std::string listed(std::span<const std::string> names, std::size_t most) {
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), most)))
    text += (text.empty() ? "" : ", ") + quote(name);
  return names.size() > most ? concat(text, " and ", names.size() - most, " more") : text;
}

std::string counted(std::int64_t count, const std::string& noun) {
  return concat(count, ' ', noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string label_of(double number) {
  const bool is_whole = std::abs(number) < 1e15 && number == std::trunc(number);
  return is_whole ? concat(std::llround(number)) : concat(number);
}

Config list_of(std::span<const std::string> strings) {
  return Config::list({strings.begin(), strings.end()});
}

std::vector<std::string> strings_of(const Config& list) {
  std::vector<std::string> strings;
  if (list.is_null()) return strings;
  for (const Config& item : list.items()) strings.push_back(item.string());
  return strings;
}

}  // namespace cornu::detail
