// Samples from NumPy, HDF5 and IDX files.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "cornu/data/array_file.h"
#include "cornu/data/internal/idx_folder.h"
#include "cornu/data/numpy.h"
#include "cornu/data/text.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/network.h"
#include "data_request.h"

namespace cornu::detail {
namespace {

namespace fs = std::filesystem;

/// The statistics of an array are taken from about so many of its values.
constexpr std::int64_t kValuesToMeasure = std::int64_t{1} << 22;

/// Where arrays lie. A few rows of a compressed HDF5 dataset can cost as much as all of them.
enum class Storage : std::uint8_t { memory, plain, hdf5 };

/// The arrays at a path. Each is opened only if it is needed.
struct NamedArrays {
  bool contains(const std::string& name) const { return std::ranges::count(names, name) > 0; }

  std::vector<std::string> names;
  std::function<ArrayFile(const std::string&)> open;
  Storage storage = Storage::plain;
  bool holds_images = false;  ///< Whose form may have to follow the model's.
};

NamedArrays in_memory(const Tree& arrays) {
  return {{arrays.keys().begin(), arrays.keys().end()},
          [=](const std::string& name) { return ArrayFile::of(arrays[name]); },
          Storage::memory};
}

NamedArrays in_npy_files(const std::map<std::string, std::string>& paths) {
  NamedArrays arrays = {{},
                        [=](const std::string& name) { return ArrayFile::npy(paths.at(name)); }};
  for (const auto& [name, path] : paths) arrays.names.push_back(name);
  return arrays;
}

// A model may take the pixels of an image in one row, or with an axis for their one channel.
Tensor shaped_for(const Tensor& images, const Tree& inputs) {
  if (!inputs.is_tensor() || images.rank() < 2) return images;
  const Shape given = images.shape().slice(1);
  const Shape wanted = inputs.tensor().shape().slice(1);
  const bool differs_in_form = wanted == Shape{given.size()} || wanted == given + Shape{1};
  return differs_in_form ? reshape(images, Shape{images.dim(0)} + wanted) : images;
}

NamedArrays open_folder(const DataRequest& request) {
  const std::string& folder = request.path();
  std::map<std::string, std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".npy") paths[entry.path().stem()] = entry.path();
  }
  if (!paths.empty()) return in_npy_files(paths);
  const auto [images, labels] =
      open_idx_folder(folder, request.purpose == Purpose::fit ? IdxPart::train : IdxPart::test);
  return {.names = {"x", "y"},
          .open = [x = images, y = labels](const std::string& name) { return name == "x" ? x : y; },
          .holds_images = true};
}

/// The array or the .npy file that --target names, if any.
std::string target_name(const DataRequest& request) {
  return request.options.target.empty() ? "" : request.options.target[0];
}

NamedArrays open_arrays(const DataRequest& request) {
  const std::string& path = request.path();
  if (fs::is_directory(path)) return open_folder(request);
  if (fold_text(path).ends_with(".npz")) {
    if (!request.options.stays_on_disk && request.purpose != Purpose::predict) {
      return in_memory(load_npz(path));
    }
    return {ArrayFile::npz_names(path),
            [=](const std::string& name) { return ArrayFile::npz(path, name); }};
  }
  if (!fold_text(path).ends_with(".npy")) {
    return {ArrayFile::hdf5_names(path),
            [=](const std::string& name) { return ArrayFile::hdf5(path, name); }, Storage::hdf5};
  }
  const std::string target = target_name(request);
  return target.empty() ? in_npy_files({{"x", path}})
                        : in_npy_files({{"x", path}, {target, target}});
}

/// The inputs or the outputs of a model, as far as it knows them.
struct Ports {
  Tree holding(std::span<const Tensor> tensors) const {
    if (!structure.is_none()) return structure.with_tensors(tensors);
    return tensors.size() == 1 ? Tree(tensors[0])
                               : Tree(std::vector(tensors.begin(), tensors.end()));
  }

  std::string letter;
  Tree structure;
  std::vector<std::string> names = {};
};

Ports ports_of(const DataRequest& request, const std::string& letter) {
  Ports ports = {letter, letter == "x" ? request.inputs() : request.outputs()};
  if (ports.structure.is_none()) return ports;
  const Ref<Network>& network = request.state.model->network;
  ports.names = letter == "x" ? network->input_names() : network->output_names();
  return ports;
}

std::vector<std::string> find_names(const DataRequest& request, const NamedArrays& arrays,
                                    const Ports& ports) {
  const bool is_x = ports.letter == "x";
  const std::string target = target_name(request);
  if (!is_x && !target.empty()) return {target};
  std::vector<std::string> found;
  while (arrays.contains(concat(ports.letter, found.size())))
    found.push_back(concat(ports.letter, found.size()));
  if (!found.empty()) return found;
  const auto find = [&](std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) {
      for (const std::string& name : arrays.names) {
        if (found.empty() && name != target && fold_text(name) == key) found.push_back(name);
      }
    }
  };
  find({ports.letter, ports.letter + (request.purpose == Purpose::fit ? "_train" : "_test")});
  if (!found.empty()) return found;
  std::ranges::copy_if(ports.names, std::back_inserter(found),
                       [&](const std::string& name) { return arrays.contains(name); });
  if (is_x) find({"images", "features", "data"});
  if (!is_x) find({"labels", "target"});
  if (found.empty() && is_x && arrays.names.size() == 2 && arrays.contains(target)) {
    found.push_back(arrays.names[arrays.names[0] == target ? 1 : 0]);
  }
  return found;
}

std::string joined(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text.empty() ? "nothing" : text;
}

std::vector<ArrayFile> arrays_for(const DataRequest& request, const NamedArrays& arrays,
                                  const Ports& ports) {
  const std::vector<std::string> names = find_names(request, arrays, ports);
  const bool is_x = ports.letter == "x";
  if (names.empty() && !is_x && !request.is_new()) return {};  // Its layers may add all the losses.
  const std::size_t wanted = request.is_new() ? 1 : ports.names.size();
  if (names.empty() || (wanted > 0 && names.size() != wanted) || !arrays.contains(names[0])) {
    std::vector<std::string> keys;
    do {
      keys.push_back(concat(ports.letter, keys.size()));
    } while (keys.size() < wanted);
    if (!is_x && !request.options.target.empty() && wanted <= 1) keys = names;
    throw FileError('"', request.path(), "\": expected ", joined(keys), " for the model's ",
                    is_x ? "inputs" : "outputs", ", but it holds ", joined(arrays.names),
                    is_x ? "." : ". --target names the array or the .npy file to predict.");
  }
  std::vector<ArrayFile> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(arrays.open(name));
  return found;
}

Tensor whole(const ArrayFile& array) { return array.rows(0, array.spec().shape[0]); }

/// Some of the rows at these ascending `indices`, from all over, since the array may be sorted.
Tensor some_rows(const ArrayFile& array, std::span<const std::int64_t> indices) {
  constexpr std::int64_t kPlaces = 32;
  const std::int64_t row_size = array.spec().shape.slice(1).size();
  const std::int64_t rows = std::ssize(indices);
  const bool takes_all = rows * row_size <= kValuesToMeasure || rows < kPlaces;
  const std::int64_t step = takes_all ? rows : rows / kPlaces;
  const std::int64_t count =
      takes_all ? rows : std::clamp<std::int64_t>(kValuesToMeasure / kPlaces / row_size, 1, step);
  std::vector<Tensor> parts;
  for (std::int64_t place = 0; place < (takes_all ? 1 : kPlaces); ++place) {
    const std::span run = indices.subspan(place * step, count);
    const Tensor offsets = Tensor::copy_of(std::vector(run.begin(), run.end()), {count}) - run[0];
    parts.push_back(gather(array.rows(run[0], run.back() - run[0] + 1), offsets));
  }
  return concatenate(parts);
}

/// The rows that a new model takes its statistics from.
Tensor training_rows(const DataRequest& request, const ArrayFile& array, const Findings& findings) {
  return some_rows(
      array, request.is_version1() ? all_indices(array.spec().shape[0]) : findings.split.training);
}

void describe_inputs(const DataRequest& request, const ArrayFile& x, Findings& findings) {
  const Shape sample = x.spec().shape.slice(1);
  if (sample.rank() == 0 || x.spec().shape.size() == 0) {
    throw ShapeError(
        "expected inputs with a row of values for each sample, but they have the shape ",
        x.spec().shape, '.');
  }
  findings.input = {sample, DType::float32};
  if (x.spec().dtype == DType::uint8 && (sample.rank() == 2 || sample.rank() == 3)) {
    findings.modality = Modality::images;
    findings.preprocess = scaled_pixels;
  } else {
    findings.preprocess =
        normalization_for(reshape(training_rows(request, x, findings), {-1, sample[-1]}));
  }
}

bool is_one_hot(const Tensor& rows) {
  const Tensor values = cast(rows, DType::float32);
  return all(equal(values, one_hot(argmax(values, 1), rows.dim(1)))).item<bool>();
}

/// Small whole numbers are their own ids, so that a model's outputs keep the order that users
/// expect.
Categories labels_of(const std::vector<double>& values) {
  std::map<double, std::int32_t> ids;
  for (const double value : values) {
    if (value != std::trunc(value) || std::abs(value) > 1e15)
      throw ValueError("expected whole numbers for classes, but found ", value, '.');
    ids[value];
  }
  if (ids.begin()->first >= 0 && ids.rbegin()->first < 2.0 * static_cast<double>(ids.size())) {
    for (int gap = 0; gap < ids.rbegin()->first; ++gap) ids[gap];
  }
  Categories labels;
  for (auto& [value, id] : ids) {
    id = static_cast<std::int32_t>(labels.names.size());
    labels.names.push_back(std::to_string(std::llround(value)));
  }
  for (const double value : values) labels.ids.push_back(ids[value]);
  return labels;
}

/// The last samples are held out, unless those would be whole classes.
SampleOrder order_of(const DataRequest& request, const Findings& findings) {
  const bool is_described = request.is_new() || request.was_made_for("array");
  if (request.is_version1()) return {.is_random = is_described};
  const std::vector<std::int32_t>& ids = findings.class_ids;
  std::int64_t changes = 0;
  for (std::size_t i = 1; i < ids.size(); ++i) changes += ids[i] != ids[i - 1] ? 1 : 0;
  const bool is_sorted = changes < findings.outputs && 2 * changes < std::ssize(ids);
  if (!is_sorted || request.purpose != Purpose::fit || request.options.holdout.keeps_order)
    return {};
  request.note("The samples are sorted by class, so validation takes some of each.");
  return {.classes = ids};
}

std::string sample_name(std::int64_t index) { return concat("sample ", index); }

/// The targets of a new model, or of one that was made for arrays of classes, as it takes them.
ArrayFile describe_targets(const DataRequest& request, const ArrayFile& y, Findings& findings) {
  const Shape& shape = y.spec().shape;
  if (shape.rank() > 2 || shape.size() == 0) {
    throw ShapeError(
        "expected targets with a number or a vector for each sample, but they have the shape ",
        shape, '.');
  }
  const bool is_scalar = shape.size() == shape[0];
  const bool is_open = !request.options.task;
  if (request.options.task != Task::regression &&
      (is_scalar || is_one_hot(some_rows(y, all_indices(shape[0]))))) {
    const std::vector<double> values =
        (is_scalar ? whole(y) : argmax(whole(y), 1)).to_vector<double>();
    // Integers from 0 that each come many times, as in a set of a hundred classes.
    const auto [least, most] = std::ranges::minmax(values);
    const bool are_ids =
        is_integer(y.spec().dtype) && least == 0 && 20 * most < static_cast<double>(shape[0]);
    if (!is_scalar || (is_open && are_ids) || are_classes(request, values)) {
      const auto place_of = [&](std::int64_t index) {
        return concat('"', request.path(), "\": ", sample_name(index));
      };
      return ArrayFile::of(class_targets(request, labels_of(values), place_of, findings));
    }
  }
  if (request.options.task == Task::classification || request.stored.contains("classes")) {
    throw ShapeError(
        "expected one class or a one-hot vector for each sample, but the targets have the shape ",
        shape, '.');
  }
  request.note("The target is a number to estimate.");
  return y;
}

}  // namespace

Samples read_arrays(const DataRequest& request, Findings& findings) {
  const NamedArrays arrays = open_arrays(request);
  const Ports inputs = ports_of(request, "x");
  const Ports outputs = ports_of(request, "y");
  std::vector<ArrayFile> parts = arrays_for(request, arrays, inputs);
  const std::size_t x_count = parts.size();
  std::vector<ArrayFile> y;
  if (request.purpose != Purpose::predict) y = arrays_for(request, arrays, outputs);

  const bool is_described = request.is_new() || request.was_made_for("array");
  if (is_described) findings.decisions = Config::dict({{"kind", "array"}});
  if (y.size() == 1 && (request.is_new() || (is_described && request.stored.contains("classes")))) {
    y[0] = describe_targets(request, y[0], findings);
  }
  parts.insert(parts.end(), y.begin(), y.end());
  const bool is_weighted = request.purpose != Purpose::predict && arrays.contains("sample_weight");
  if (is_weighted) parts.push_back(arrays.open("sample_weight"));

  const auto assemble = [=, y_count = y.size(), holds_images = arrays.holds_images](
                            std::int64_t first, std::int64_t count) {
    std::vector<Tensor> tensors;
    tensors.reserve(parts.size());
    for (const ArrayFile& part : parts) tensors.push_back(part.rows(first, count));
    if (holds_images) tensors[0] = shaped_for(tensors[0], inputs.structure);
    std::vector<Tree> list = {inputs.holding(std::span(tensors).first(x_count))};
    if (y_count > 0 || is_weighted)
      list.push_back(y_count > 0 ? outputs.holding(std::span(tensors).subspan(x_count, y_count))
                                 : Tree());
    if (is_weighted) list.emplace_back(tensors.back());
    return Tree::list(list);
  };
  const std::int64_t count = *ArrayFile::zip(parts).cardinality();
  findings.split = request.split(count, order_of(request, findings));
  if (request.is_new()) describe_inputs(request, parts[0], findings);
  if (request.is_new() && findings.class_ids.empty()) {
    const std::int64_t width = y[0].spec().shape.slice(1).size();
    describe_regression(reshape(training_rows(request, y[0], findings), {-1, width}), findings);
  }
  std::size_t bytes = 0;
  for (const ArrayFile& part : parts)
    bytes += part.spec().shape.size() * size_of(part.spec().dtype);
  // Predicting needs each row once and in order, so a copy of them all would gain nothing.
  const bool streams = request.purpose == Purpose::predict && arrays.storage == Storage::plain;
  if (arrays.storage == Storage::memory || (!streams && request.keeps_in_memory(bytes)))
    return samples_in_memory(assemble(0, count), sample_name);
  return samples_in_runs(count, assemble, sample_name);
}

}  // namespace cornu::detail
