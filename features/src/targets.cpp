// What a model is to predict, and the layers that bring numbers to the scale at which it learns.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/preprocessing.h"
#include "data_request.h"

namespace cornu::detail {
namespace {

/// With more distinct values than this, whole numbers are more likely amounts than classes.
constexpr std::size_t kMostNumberedClasses = 20;

bool loss_mentions(const DataRequest& request, std::initializer_list<std::string_view> words) {
  return request.state.model && request.state.model->loss_mentions(words);
}

/// The same outputs for every sample.
std::function<Tensor(const Tensor&)> constant_guess(const Tensor& guess) {
  return [guess = cast(guess, DType::float32)](const Tensor& input) {
    return broadcast_to(guess, {input.dim(0), guess.dim(0)});
  };
}

/// Of each column, NaN aside. One that does not vary gets the variance 1.
struct Moments {
  explicit Moments(const Tensor& rows) {
    const Tensor as_floats = cast(rows, DType::float32);
    const std::span<const float> values = as_floats.values<float>();
    const std::int64_t width = rows.dim(1);
    std::vector<double> counts(width);
    std::vector<double> means(width);
    std::vector<double> squares(width);
    for (std::size_t start = 0; start < values.size(); start += width) {
      for (std::int64_t i = 0; i < width; ++i) {
        const double value = values[start + i];
        if (std::isnan(value)) continue;
        const double step = value - means[i];
        means[i] += step / ++counts[i];
        squares[i] += step * (value - means[i]);
      }
    }
    for (std::int64_t i = 0; i < width; ++i)
      squares[i] = squares[i] > 0 ? squares[i] / counts[i] : 1;
    mean = Tensor::copy_of(means, {width});
    variance = Tensor::copy_of(squares, {width});
  }

  Tensor mean;
  Tensor variance;
};

/// For each sample, its position among `classes`, or -1.
std::vector<std::int32_t> ids_among(const std::vector<std::string>& classes,
                                    const Categories& labels) {
  std::map<std::string, std::int32_t> by_key;
  std::map<std::string, std::int32_t> by_name;  // Folders may differ in nothing but case.
  for (std::int32_t id = 0; id < std::ssize(classes); ++id) {
    by_key[category_key(classes[id])] = by_name[classes[id]] = id;
  }
  std::vector<std::int32_t> renumbered;
  for (const std::string& name : labels.names) {
    const auto alike = by_key.find(category_key(name));
    renumbered.push_back(by_name.contains(name)  ? by_name[name]
                         : alike != by_key.end() ? alike->second
                                                 : -1);
  }
  std::vector<std::int32_t> ids;
  ids.reserve(labels.ids.size());
  for (const std::int32_t label : labels.ids) ids.push_back(renumbered[label]);
  return ids;
}

/// The samples whose id is -1. Throws unless they are only being scored, beside some others.
std::vector<std::int64_t> find_unknown(const DataRequest& request, const Categories& labels,
                                       std::span<const std::int32_t> ids,
                                       const std::function<std::string(std::int64_t)>& place_of,
                                       std::span<const std::string> classes) {
  std::vector<std::int64_t> unknown;
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
    if (ids[i] < 0) unknown.push_back(i);
  }
  if (unknown.empty()) return {};
  const std::string first = quote(labels.names[labels.ids[unknown[0]]]);
  if (request.purpose != Purpose::evaluate || unknown.size() == ids.size()) {
    throw ValueError(place_of(unknown[0]), ": the model has no class ", first, ". Its classes are ",
                     listed(classes), '.');
  }
  request.note(concat("Left out ", counted(std::ssize(unknown), "sample"),
                      " of classes that the model does not have, such as ", first, '.'));
  return unknown;
}

/// The number of values that the model gives for a sample, if it says so.
std::optional<std::int64_t> output_width(const DataRequest& request) {
  const Tree outputs = request.outputs();
  if (!outputs.is_tensor() || outputs.tensor().rank() != 2) return std::nullopt;
  return outputs.tensor().dim(1);
}

/// The classes of a model that has no names for them. Labels such as 0, 1 and 3 are its own
/// numbers.
std::vector<std::string> classes_for(const DataRequest& request,
                                     const std::vector<std::string>& names) {
  const std::optional<std::int64_t> width = output_width(request);
  if (!width) return names;
  const std::int64_t count = std::max<std::int64_t>(*width, 2);
  std::vector<std::string> numbers;
  numbers.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) numbers.push_back(std::to_string(i));
  const std::set<std::string> known(numbers.begin(), numbers.end());
  if (std::ranges::all_of(names, [&](const std::string& name) { return known.contains(name); }))
    return numbers;
  if (std::ssize(names) == count) return names;
  throw ValueError('"', request.path(), "\": the model tells ", count,
                   " classes apart, but these data have ", names.size(), ": ", listed(names), '.');
}

void note_lone_classes(const DataRequest& request, const Categories& labels) {
  std::vector<std::int64_t> counts(labels.names.size());
  for (const std::int32_t id : labels.ids) ++counts[id];
  std::vector<std::string> lone;
  for (std::size_t id = 0; id < counts.size(); ++id) {
    if (counts[id] == 1) lone.push_back(labels.names[id]);
  }
  if (!lone.empty()) request.note("Only one sample, so perhaps mistyped: " + listed(lone) + '.');
}

}  // namespace

bool are_classes(const DataRequest& request, std::span<const double> targets) {
  if (request.stored.contains("classes")) return true;
  if (request.options.task) return request.options.task == Task::classification;
  if (!request.is_new()) {
    return loss_mentions(request, {"categorical", "Categorical", "crossentropy", "Crossentropy"});
  }
  std::set<double> distinct;
  for (const double target : targets) {
    if (std::isnan(target)) continue;
    distinct.insert(target);
    if (target != std::trunc(target) || distinct.size() > kMostNumberedClasses) return false;
  }
  return 2 * distinct.size() <= targets.size();
}

Tensor class_targets(const DataRequest& request, const Categories& labels,
                     const std::function<std::string(std::int64_t)>& place_of, Findings& findings) {
  std::vector<std::string> classes = *request.state.classes;
  if (classes.empty()) {
    classes = classes_for(request, labels.names);
    if (classes.size() < 2) {
      throw ValueError('"', request.path(), "\": expected two or more classes, but found ",
                       classes.empty() ? "none" : "only " + listed(classes), '.');
    }
    request.note(concat("The target has ", counted(std::ssize(classes), "class"), ": ",
                        listed(classes), '.'));
    note_lone_classes(request, labels);
  }
  findings.outputs = std::ssize(classes);
  findings.decisions.set("classes", list_of(classes));
  findings.class_ids = ids_among(classes, labels);
  findings.of_unknown_classes =
      find_unknown(request, labels, findings.class_ids, place_of, classes);

  Tensor ids = Tensor::copy_of(findings.class_ids, {std::ssize(findings.class_ids)});
  if (!request.state.model || loss_mentions(request, {"sparse_cat", "SparseCat"})) return ids;
  if (output_width(request) == 1) return expand_dims(cast(ids, DType::float32), 1);
  return one_hot(ids, findings.outputs);
}

void describe_classes(const DataRequest& request, Findings& findings) {
  std::vector<std::int64_t>& counts = findings.class_counts;
  counts.resize(findings.outputs);
  for (const std::int64_t index : findings.split.training) ++counts[findings.class_ids[index]];
  const Tensor sizes = cast(Tensor::copy_of(counts, {findings.outputs}), DType::float32);
  findings.baseline = constant_guess(sizes / sum(sizes));

  std::set<std::string> untrained;
  for (const std::int64_t index : findings.split.validation) {
    const std::int32_t id = findings.class_ids[index];
    if (counts[id] == 0) untrained.insert(findings.decisions["classes"][id].string());
  }
  if (untrained.empty()) return;
  request.note(concat("All samples of these classes are held out, so the model cannot learn them: ",
                      listed(std::vector(untrained.begin(), untrained.end())), '.'));
}

void describe_regression(const Tensor& targets, DataDescription& description) {
  description.outputs = targets.dim(1);
  const Moments moments(targets);
  const Tensor middle = median(cast(targets, DType::float32), 0);
  const auto share_at = [&](const Operand& value) {
    return max(mean(cast(equal(targets, value), DType::float32), 0)).item();
  };
  description.estimates_median =
      description.modality == Modality::table && share_at(0) < 0.15 && share_at(middle) < 0.5;
  description.baseline = constant_guess(description.estimates_median ? middle : moments.mean);
  description.postprocess = [moments](const Tensor& outputs, const Tensor& /*input*/) -> Tensor {
    return make<Rescaling>({.scale = sqrt(moments.variance), .offset = moments.mean},
                           {.name = "target_scale"})(outputs);
  };
}

std::function<Tensor(const Tensor&)> normalization_for(const Tensor& rows) {
  return [moments = Moments(rows)](const Tensor& x) -> Tensor {
    return make<Normalization>({.mean = moments.mean, .variance = moments.variance})(x);
  };
}

Tensor scaled_pixels(const Tensor& pictures) {
  const Tensor scaled = make<Rescaling>({.scale = 1.0 / 255})(pictures);
  return scaled.rank() == 3 ? expand_dims(scaled, -1) : scaled;
}

}  // namespace cornu::detail
