#include "keras/dialects/editing.h"

namespace cornu::detail::saving {

Config object_config(std::string_view class_name, Config config) {
  Config object = Config::dict({{"class_name", class_name}});
  object.set("config", std::move(config));
  return object;
}

std::string class_of(const Config& value) {
  const Config* name = value.find("class_name");
  return name != nullptr && name->is_string() ? name->string() : "";
}

std::string describe_layer(const Config& layer) {
  const Config* config = layer.find("config");
  const Config* name = config == nullptr ? nullptr : config->find("name");
  return name == nullptr ? class_of(layer) : concat(class_of(layer), ' ', *name);
}

Config& entry(Config& dict, std::string_view key) {
  return const_cast<Config&>(std::as_const(dict)[key]);
}

void for_each_child(Config& value, FunctionRef<void(Config&)> visit) {
  if (value.is_list()) {
    for (Config& item : value.items()) visit(item);
  } else if (value.is_dict()) {
    for (const Config::Entry& child : value.entries()) visit(const_cast<Config&>(child.second));
  }
}

void for_each_object(Config& value, FunctionRef<void(Config&)> visit) {
  const auto descend = [&](Config& child) { for_each_object(child, visit); };
  Config* config = class_of(value).empty() ? nullptr : value.find("config");
  for_each_child(config == nullptr ? value : *config, descend);
  if (config != nullptr) visit(value);
}

bool any_within(const Config& value, FunctionRef<bool(const Config&)> holds) {
  const auto within = [&](const Config& child) { return any_within(child, holds); };
  if (holds(value)) return true;
  if (value.is_list()) return std::ranges::any_of(value.items(), within);
  return value.is_dict() && std::ranges::any_of(value.entries(), within, &Config::Entry::second);
}

void rename(Config& dict, std::string_view from, std::string_view to) {
  if (dict.contains(from)) dict.set(to, dict.erase(from));
}

bool erase_if_equal(Config& dict, std::string_view key, const Config& value) {
  const Config* found = dict.find(key);
  if (found == nullptr) return true;
  if (!found->is_null() && *found != value) return false;
  dict.erase(key);
  return true;
}

void for_each_word(std::string_view words, FunctionRef<void(std::string_view)> visit) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    visit(word);
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
}

bool is_among(std::string_view word, std::string_view words) {
  bool found = false;
  for_each_word(words, [&](std::string_view candidate) { found |= candidate == word; });
  return found;
}

bool is_reference(const Config& value) {
  return value.is_list() && value.items().size() >= 3 && value[0].is_string() &&
         value[1].kind() == Config::Kind::integer;
}

void for_each_reference(Config& value, FunctionRef<void(Config&)> visit) {
  if (is_reference(value)) return visit(value);
  for_each_child(value, [&](Config& child) { for_each_reference(child, visit); });
}

Config tensor_argument(const Config& reference) {
  const Config history = Config::list({reference[0], reference[1], reference[2]});
  return object_config("__keras_tensor__", Config::dict({{"keras_history", history}}));
}

void for_each_call(Config& architecture,
                   FunctionRef<void(Config& layer, Config& node, Config& rules)> visit) {
  constexpr std::string_view kRules = "call_rules";
  const auto visit_layer = [&](Config& layer, bool is_sequential) {
    Config rules = layer.contains(kRules) ? layer.erase(kRules) : Config::list();
    std::vector<Config> only_call(1);
    std::vector<Config>& nodes = is_sequential ? only_call : entry(layer, "inbound_nodes").items();
    rules.items().resize(nodes.size(), Config::dict());
    for (std::size_t i = 0; i < nodes.size(); ++i) visit(layer, nodes[i], rules.items()[i]);
    const auto unsaid = std::ranges::count(rules.items(), Config::dict());
    if (unsaid < std::ssize(nodes)) layer.set(kRules, std::move(rules));
  };
  for_each_object(architecture, [&](Config& network) {
    Config* layers = entry(network, "config").find("layers");
    if (layers == nullptr || !is_among(class_of(network), "Functional Sequential")) return;
    for (Config& layer : layers->items()) {
      if (is_operation(layer) || class_of(layer) == "InputLayer") continue;
      visit_layer(layer, class_of(network) == "Sequential");
    }
  });
}

bool makes_masks(const Config& architecture) {
  return any_within(architecture, [](const Config& value) {
    return class_of(value) == "Masking" || value.get("mask_zero") == Config(true);
  });
}

bool is_operation(const Config& layer) {
  const Config* module = layer.find("module");
  if (module == nullptr || !module->is_string()) return false;
  return module->string().starts_with("keras.src.ops") ||
         module->string().starts_with("keras.src.activations");
}

}  // namespace cornu::detail::saving
