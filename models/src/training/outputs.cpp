#include "training/outputs.h"

#include <algorithm>

#include "cornu/layers/network.h"

namespace cornu::detail {
namespace {

std::vector<Output> named_outputs(const Layer& layer, const Tree& y_pred) {
  const std::size_t count = y_pred.flatten().size();
  std::vector<std::string> names;
  if (const auto* network = dynamic_cast<const Network*>(&layer)) names = network->output_names();
  if (names.size() != count && y_pred.is_dict()) {
    names.assign(y_pred.keys().begin(), y_pred.keys().end());
  }
  std::vector<Output> outputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    outputs[i].name = names.size() == count ? names[i] : concat("output_", i + 1);
  }
  return outputs;
}

std::string names_of(const std::vector<Output>& outputs) {
  std::string names;
  for (const Output& output : outputs) names += (names.empty() ? "" : ", ") + output.name;
  return names;
}

std::size_t position_of(const std::string& name, const std::vector<Output>& outputs,
                        std::string_view what) {
  const auto found = std::ranges::find(outputs, name, &Output::name);
  if (found != outputs.end()) return found - outputs.begin();
  throw NotFoundError('`', what, "` names the output \"", name,
                      "\", but the model's outputs are: ", names_of(outputs), '.');
}

/// Distributes the values in `setting` over the outputs. A list whose length is not the number of
/// outputs applies to each of them.
template <typename T>
std::vector<std::vector<T>> values_by_output(const PerOutput<T>& setting,
                                             const std::vector<Output>& outputs,
                                             std::string_view what) {
  const bool by_name = !setting.keys().empty();
  if (outputs.size() == 1 || (!by_name && setting.items().size() != outputs.size())) {
    return std::vector(outputs.size(), flattened(setting));
  }
  std::vector<std::vector<T>> values(outputs.size());
  for (std::size_t i = 0; i < setting.items().size(); ++i) {
    values[by_name ? position_of(setting.keys()[i], outputs, what) : i] =
        flattened(setting.items()[i]);
  }
  return values;
}

/// The one value in `setting` for each output, or else `fallback`.
template <typename T>
std::vector<T> one_each(const PerOutput<T>& setting, const std::vector<Output>& outputs,
                        std::string_view what, T fallback) {
  std::vector<T> all = flattened(setting);
  // Nested outputs have nested settings.
  if (setting.keys().empty() && all.size() == outputs.size()) return all;
  const bool is_list = setting.keys().empty() && !setting.items().empty();
  std::vector<T> values;
  for (const std::vector<T>& own : values_by_output(setting, outputs, what)) {
    if (own.size() > 1 || (is_list && setting.items().size() != outputs.size())) {
      throw ValueError("expected one entry of `", what, "` for each output (", names_of(outputs),
                       "), but got ", all.size(), '.');
    }
    values.push_back(own.empty() ? fallback : own[0]);
  }
  return values;
}

}  // namespace

std::vector<Output> match_outputs(const CompileOptions& options, const Layer& layer,
                                  const Tree& y_pred) {
  std::vector<Output> outputs = named_outputs(layer, y_pred);
  const std::vector<LossSpec> losses = one_each(options.loss, outputs, "loss", {});
  const std::vector<double> weights = one_each(options.loss_weights, outputs, "loss_weights", 1.0);
  const auto metrics = values_by_output(options.metrics, outputs, "metrics");
  const auto weighted_metrics =
      values_by_output(options.weighted_metrics, outputs, "weighted_metrics");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = {outputs[i].name, losses[i], weights[i], metrics[i], weighted_metrics[i]};
  }
  return outputs;
}

Tree ordered_like(const Tree& tensors, const Tree& y_pred) {
  const bool is_branch = tensors.is_list() || tensors.is_dict();
  if (!is_branch || tensors.kind() != y_pred.kind() || tensors.size() != y_pred.size())
    return tensors;
  if (tensors.is_list()) {
    std::vector<Tree> items;
    items.reserve(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i)
      items.push_back(ordered_like(tensors[i], y_pred[i]));
    return items;
  }
  std::vector<std::pair<std::string, Tree>> entries;
  for (const std::string& key : y_pred.keys()) {
    if (!tensors.contains(key)) return tensors;
    entries.emplace_back(key, ordered_like(tensors[key], y_pred[key]));
  }
  return Tree::dict(entries);
}

std::vector<Tensor> tensors_for(const std::vector<Output>& outputs, const Tree& tensors,
                                std::string_view what) {
  std::vector<Tensor> matched(outputs.size());
  std::vector<Tensor> flat = tensors.flatten();
  if (flat.empty()) return matched;
  const auto is_leaf = [](const Tree& item) { return item.is_tensor() || item.is_none(); };
  const bool has_no_choice = flat.size() == 1 && outputs.size() == 1;
  if (tensors.is_dict() && std::ranges::all_of(tensors.items(), is_leaf) && !has_no_choice) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      matched[position_of(tensors.keys()[i], outputs, what)] = tensors[i];
    }
    return matched;
  }
  if (flat.size() == outputs.size()) return flat;
  if (tensors.is_list() && tensors.size() == outputs.size()) {
    return {tensors.items().begin(), tensors.items().end()};
  }
  // Outputs without a loss may be left out.
  const auto has_loss = [](const Output& output) { return static_cast<bool>(output.loss); };
  if (std::ranges::count_if(outputs, has_loss) != std::ssize(flat)) {
    throw ValueError("expected a tensor in `", what, "` for each output (", names_of(outputs),
                     "), but got ", describe(tensors), '.');
  }
  auto next = flat.begin();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (has_loss(outputs[i])) matched[i] = *next++;
  }
  return matched;
}

}  // namespace cornu::detail
