#include "formats/assets.h"

#include <charconv>
#include <map>

#include "cornu/io/error.h"
#include "dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr std::size_t kMaxVocabularySize = std::size_t{64} << 20;

Config integers_in(const io::Bytes& file) {
  Config integers = Config::list();
  for (std::string_view rest = file.text(); !rest.empty();) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc()) throw io::Error(file.name(), "expected one integer on each line.");
    integers.items().emplace_back(value);
    rest.remove_prefix(std::min(rest.find_first_not_of("\r\n", end - rest.data()), rest.size()));
  }
  return integers;
}

void inline_under(const std::string& folder, Config& layer, Members members) {
  Config& config = entry(layer, "config");
  if (class_of(layer) == "IntegerLookup" && config.get("vocabulary").is_null()) {
    if (const auto file = members(folder + "vocabulary.txt", kMaxVocabularySize)) {
      config.set("vocabulary", integers_in(*file));
    }
  }
  if (!config.get("layers").is_list()) return;

  static const std::map<std::string, std::string> folder_names = {
      {"IntegerLookup", "integer_lookup"},
      {"Functional", "functional"},
      {"Sequential", "sequential"}};
  std::map<std::string, int> counts;
  for (Config& child : entry(config, "layers").items()) {
    const auto found = folder_names.find(class_of(child));
    if (found == folder_names.end()) continue;
    const int earlier = counts[found->first]++;
    const std::string suffix = earlier == 0 ? "" : concat('_', earlier);
    inline_under(concat(folder, "layers/", found->second, suffix, '/'), child, members);
  }
}

}  // namespace

void inline_vocabularies(Config& architecture, Members members) {
  inline_under("assets/", architecture, members);
}

}  // namespace cornu::detail::saving
