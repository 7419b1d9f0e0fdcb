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
#include "samples/data_request.h"

namespace cornu::cli {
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
  const std::string& folder = request.arguments.path;
  std::map<std::string, std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".npy") paths[entry.path().stem()] = entry.path();
  }
  if (!paths.empty()) return in_npy_files(paths);
  const auto [images, labels] = detail::open_idx_folder(
      folder, request.purpose == Purpose::fit ? IdxPart::train : IdxPart::test);
  return {.names = {"x", "y"},
          .open = [x = images, y = labels](const std::string& name) { return name == "x" ? x : y; },
          .holds_images = true};
}

NamedArrays open_arrays(const DataRequest& request) {
  const std::string& path = request.arguments.path;
  if (fs::is_directory(path)) return open_folder(request);
  if (fold_text(path).ends_with(".npz")) {
    if (!request.arguments.is_divided && request.purpose != Purpose::predict) {
      return in_memory(load_npz(path));
    }
    return {ArrayFile::npz_names(path),
            [=](const std::string& name) { return ArrayFile::npz(path, name); }};
  }
  if (!fold_text(path).ends_with(".npy")) {
    return {ArrayFile::hdf5_names(path),
            [=](const std::string& name) { return ArrayFile::hdf5(path, name); }, Storage::hdf5};
  }
  const std::string& target = request.arguments.target;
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
  const Ref<Network> network = request.model->layer().as<Network>();
  ports.names = letter == "x" ? network->input_names() : network->output_names();
  return ports;
}

std::vector<std::string> find_names(const DataRequest& request, const NamedArrays& arrays,
                                    const Ports& ports) {
  const bool is_x = ports.letter == "x";
  const std::string& target = request.arguments.target;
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
    if (!is_x && !request.arguments.target.empty() && wanted <= 1) keys = names;
    throw FileError('"', request.arguments.path, "\": expected ", joined(keys), " for the model's ",
                    is_x ? "inputs" : "outputs", ", but it holds ", joined(arrays.names),
                    is_x ? "." : ". --target names the array or the .npy file to predict.");
  }
  std::vector<ArrayFile> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(arrays.open(name));
  return found;
}

Tensor whole(const ArrayFile& array) { return array.rows(0, array.spec().shape[0]); }

/// Rows from all over the array's training part, since it may be sorted.
Tensor some_rows(const DataRequest& request, const ArrayFile& array) {
  constexpr std::int64_t kPlaces = 32;
  const std::int64_t row_size = array.spec().shape.slice(1).size();
  const std::int64_t rows = std::ssize(request.training_indices(array.spec().shape[0], Holdout()));
  if (rows * row_size <= kValuesToMeasure || rows < kPlaces) return array.rows(0, rows);
  const std::int64_t step = rows / kPlaces;
  const std::int64_t count =
      std::clamp<std::int64_t>(kValuesToMeasure / kPlaces / row_size, 1, step);
  std::vector<Tensor> parts;
  parts.reserve(kPlaces);
  for (std::int64_t i = 0; i < kPlaces; ++i) parts.push_back(array.rows(i * step, count));
  return concatenate(parts);
}

void describe_inputs(const DataRequest& request, const ArrayFile& x, DataDescription& description) {
  const Shape sample = x.spec().shape.slice(1);
  if (sample.rank() == 0 || x.spec().shape.size() == 0) {
    throw ShapeError(
        "expected inputs with a row of values for each sample, but they have the shape ",
        x.spec().shape, '.');
  }
  description.input = {sample, DType::float32};
  if (x.spec().dtype == DType::uint8 && (sample.rank() == 2 || sample.rank() == 3)) {
    description.modality = Modality::images;
    description.preprocess = scaled_pixels;
  } else {
    description.preprocess = normalization_for(reshape(some_rows(request, x), {-1, sample[-1]}));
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

/// The last samples are held out, which in arrays that are sorted by class may be a whole class.
void note_untrained_classes(const DataRequest& request, const Categories& labels) {
  if (request.purpose != Purpose::fit) return;
  const auto end =
      labels.ids.begin() + std::ssize(request.training_indices(std::ssize(labels.ids), Holdout()));
  const std::set<std::int32_t> trained(labels.ids.begin(), end);
  const auto untrained =
      std::find_if(end, labels.ids.end(), [&](std::int32_t id) { return !trained.contains(id); });
  if (untrained == labels.ids.end()) return;
  request.note(concat("All samples of class ", labels.names[*untrained],
                      " are among the last ones, which are held out. Shuffle the arrays first."));
}

std::string sample_name(std::int64_t index) { return concat("sample ", index); }

/// The targets of a new model, or of one that was made for arrays of classes.
ArrayFile describe_targets(const DataRequest& request, const ArrayFile& y,
                           DataDescription& description) {
  const Shape& shape = y.spec().shape;
  if (shape.rank() > 2 || shape.size() == 0) {
    throw ShapeError(
        "expected targets with a number or a vector for each sample, but they have the shape ",
        shape, '.');
  }
  const bool is_scalar = shape.size() == shape[0];
  const bool is_open = request.arguments.task.empty();
  if (request.arguments.task != "regression" && (is_scalar || is_one_hot(some_rows(request, y)))) {
    const std::vector<double> values =
        (is_scalar ? whole(y) : argmax(whole(y), 1)).to_vector<double>();
    // Integers from 0 that each come many times, as in a set of a hundred classes.
    const auto [least, most] = std::ranges::minmax(values);
    const bool are_ids =
        is_integer(y.spec().dtype) && least == 0 && 20 * most < static_cast<double>(shape[0]);
    if (!is_scalar || (is_open && are_ids) || are_classes(request, values)) {
      const auto place_of = [&](std::int64_t index) {
        return concat('"', request.arguments.path, "\": ", sample_name(index));
      };
      const Categories labels = labels_of(values);
      note_untrained_classes(request, labels);
      return ArrayFile::of(class_targets(request, labels, place_of, description));
    }
  }
  if (request.arguments.task == "classification" || request.stored.contains("classes")) {
    throw ShapeError(
        "expected one class or a one-hot vector for each sample, but the targets have the shape ",
        shape, '.');
  }
  request.note("The target is a number to estimate.");
  describe_regression(reshape(some_rows(request, y), {-1, shape.slice(1).size()}), description);
  return y;
}

}  // namespace

DescribedSamples read_arrays(const DataRequest& request) {
  const NamedArrays arrays = open_arrays(request);
  const Ports inputs = ports_of(request, "x");
  const Ports outputs = ports_of(request, "y");
  std::vector<ArrayFile> parts = arrays_for(request, arrays, inputs);
  const std::size_t x_count = parts.size();
  std::vector<ArrayFile> y;
  if (request.purpose != Purpose::predict) y = arrays_for(request, arrays, outputs);

  DataDescription description;
  const bool is_described = request.is_new() || request.was_made_for("array");
  if (is_described) description.metadata = Config::dict({{"kind", "array"}});
  if (request.is_new()) describe_inputs(request, parts[0], description);
  if (y.size() == 1 && (request.is_new() || (is_described && request.stored.contains("classes")))) {
    y[0] = describe_targets(request, y[0], description);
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
  std::size_t bytes = 0;
  for (const ArrayFile& part : parts)
    bytes += part.spec().shape.size() * size_of(part.spec().dtype);
  const auto read_one = [=](std::int64_t index) {
    return assemble(index, 1).map([](const Tensor& row) { return squeeze(row, 0); });
  };
  // Predicting needs each row once and in order, so a copy of them all would gain nothing.
  const bool streams = request.purpose == Purpose::predict && arrays.storage == Storage::plain;
  Samples samples =
      arrays.storage == Storage::memory || (!streams && request.keeps_in_memory(bytes))
          ? samples_in_memory(assemble(0, count), sample_name)
          : samples_in_files(count, read_one, sample_name);
  if (samples.in_memory.is_none()) samples.read_run = assemble;
  if (is_described && request.is_version1()) samples.holdout = Holdout{.is_random = true};
  return {std::move(samples), std::move(description)};
}

}  // namespace cornu::cli
