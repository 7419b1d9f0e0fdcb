#include "keras/formats/assets.h"

#include <charconv>
#include <map>

#include "cornu/io/error.h"
#include "keras/dialects/editing.h"
#include "keras/formats/names.h"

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

// Moves the vocabularies of `layer`, and of the layers within it, into their configs. The layer has
// the same `path` among the assets and among the weights.
void inline_under(const std::string& path, Config& layer, MemberReader members,
                  const io::Hdf5Reader& weights) {
  Config& config = entry(layer, "config");
  if (class_of(layer) == "IntegerLookup" && config.get("vocabulary").is_null()) {
    if (const auto file = members("assets/" + path + "vocabulary.txt", kMaxVocabularySize)) {
      config.set("vocabulary", integers_in(*file));
    }
  }
  if (!config.get("layers").is_list()) return;

  static const std::map<std::string, std::string> folder_names = {
      {"IntegerLookup", "integer_lookup"},
      {"Functional", "functional"},
      {"Sequential", "sequential"}};
  const bool is_old = weights.has_group(path + kOldLayersName);
  const std::string list = concat(path, is_old ? kOldLayersName : "layers", '/');
  std::map<std::string, int> counts;
  for (Config& child : entry(config, "layers").items()) {
    const auto found = folder_names.find(class_of(child));
    if (found == folder_names.end()) continue;
    const auto next_group = [&] {
      const int earlier = counts[found->first]++;
      return concat(list, found->second, earlier == 0 ? "" : concat('_', earlier));
    };
    std::string group = next_group();
    // Keras 2.12 and 2.13 leave out a number after each layer that has weights.
    if (is_old && !weights.has_group(group)) group = next_group();
    inline_under(group + '/', child, members, weights);
  }
}

}  // namespace

void inline_vocabularies(Config& architecture, MemberReader members,
                         const io::Hdf5Reader& weights) {
  inline_under("", architecture, members, weights);
}

}  // namespace cornu::detail::saving
