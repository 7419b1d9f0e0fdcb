#include "keras/formats/assets.h"

#include <charconv>
#include <map>

#include "cornu/framework/options.h"
#include "cornu/io/error.h"
#include "hdf5_tensor.h"
#include "keras/dialects/editing.h"
#include "keras/formats/names.h"

namespace cornu::detail::saving {
namespace {

constexpr std::size_t kMaxVocabularySize = std::size_t{64} << 20;
constexpr std::size_t kMaxTokens = std::size_t{8} << 20;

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

// Keras puts a line feed between the tokens, or on Windows a CR LF, and escapes nothing.
Config strings_in(const io::Bytes& file, bool are_characters) {
  std::string_view rest = file.text();
  const std::size_t first_end = rest.find('\n');
  const bool has_returns = first_end != rest.npos && first_end > 0 && rest[first_end - 1] == '\r';
  const std::string_view separator = has_returns ? "\r\n" : "\n";
  std::vector<Config> tokens;
  for (bool is_last = false; !is_last;) {
    if (tokens.size() == kMaxTokens)
      throw io::Error(file.name(), concat("it has more than ", kMaxTokens, " lines."));
    // No character is empty, so what looks like two such is the line feed.
    const bool is_feed = are_characters && !tokens.empty() && rest.starts_with(separator);
    const std::size_t end = rest.find(separator, is_feed ? separator.size() : 0);
    tokens.emplace_back(is_feed ? "\n" : rest.substr(0, end));
    is_last = end == rest.npos;
    if (!is_last) rest.remove_prefix(end + separator.size());
  }
  Config strings = Config::list(std::move(tokens));
  if (Config::from_json(strings.to_json()) != strings) {
    throw io::Error(file.name(), "expected UTF-8. Save the model again, with PYTHONUTF8=1.");
  }
  return strings;
}

using LookupVisitor =
    FunctionRef<void(const std::string& path, const std::string& class_name, Config& config)>;

// Visits each lookup within `layer`, which has the same `path` among the assets and among the
// weights. Without `weights`, paths are Keras 3's.
void for_each_lookup(const std::string& path, Config& layer, const io::Hdf5Reader* weights,
                     LookupVisitor visit) {
  Config& config = entry(layer, "config");
  if (is_among(class_of(layer), "IntegerLookup StringLookup TextVectorization"))
    visit(path, class_of(layer), config);
  if (!config.get("layers").is_list()) return;

  static const std::map<std::string, std::string> folder_names = {
      {"IntegerLookup", "integer_lookup"},
      {"StringLookup", "string_lookup"},
      {"TextVectorization", "text_vectorization"},
      {"Functional", "functional"},
      {"Sequential", "sequential"}};
  const bool is_old = weights != nullptr && weights->has_group(path + kOldLayersName);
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
    if (is_old && !weights->has_group(group)) group = next_group();
    for_each_lookup(group + '/', child, weights, visit);
  }
}

}  // namespace

void inline_vocabularies(Config& architecture, MemberReader members, const Hdf5File& weights) {
  const auto fill = [&](const std::string& path, const std::string& class_name, Config& config) {
    if (config.get("vocabulary").is_list()) return;
    const auto file = members("assets/" + path + "vocabulary.txt", kMaxVocabularySize);
    if (!file) return;
    config.set("vocabulary", class_name == "IntegerLookup"
                                 ? integers_in(*file)
                                 : strings_in(*file, config.get("split") == Config("character")));
    if (!weights->objects().contains(path + kIdfWeightsName)) return;
    const SavedArray saved = array_at(weights, path + kIdfWeightsName);
    if (saved.spec.shape.size() > static_cast<std::int64_t>(kMaxVocabularySize)) return;
    std::vector<double> idf = saved.read().to_vector<double>();
    idf.resize(std::min(idf.size(), config["vocabulary"].items().size()));  // The rest is padding.
    config.set("idf_weights", to_config(idf));
  };
  for_each_lookup("", architecture, weights.get(), fill);
}

void drop_idf_weights(Config& architecture, SavedWeights& saved) {
  if (!architecture.get("config").is_dict()) return;
  for_each_lookup("", architecture, nullptr, [&](auto&, auto&, const Config& config) {
    std::erase_if(saved.layers, [&](const SavedLayer& layer) {
      return !config.get("idf_weights").is_null() && config.get("name") == Config(layer.name);
    });
  });
}

void write_idf_weights(Config& architecture, io::Hdf5Writer& weights) {
  const auto write = [&](const std::string& path, const std::string& class_name, Config& config) {
    std::vector<double> idf;
    from_config(config.get("idf_weights"), idf);
    if (idf.empty()) return;
    if (config.get("pad_to_max_tokens") == Config(true)) idf.resize(config["max_tokens"].integer());
    const Tensor values =
        Tensor::copy_of(std::vector<float>(idf.begin(), idf.end()), {std::ssize(idf)});
    add_tensor(weights, path + kIdfWeightsName, values, path);
    if (class_name == "TextVectorization")
      add_tensor(weights, path + "_lookup_layer/" + kIdfWeightsName, values, path);
  };
  if (!architecture.is_null()) for_each_lookup("", architecture, nullptr, write);
}

}  // namespace cornu::detail::saving
