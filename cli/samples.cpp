#include "samples.h"

#include <filesystem>
#include <vector>

#include "cornu/data/idx.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops/array.h"
#include "cornu/layers/network.h"

namespace cornu::cli {
namespace {

// The inputs or the outputs of a model, as far as it knows them.
struct Ports {
  std::string letter;
  Tree structure = {};
  std::vector<std::string> names = {};
};

Ports ports_of(const Model& model, const std::string& letter) {
  const Ref<Network> network = model.layer().as<Network>();
  if (!network || network->inputs().is_none()) return {letter};
  if (letter == "x") return {letter, network->inputs(), network->input_names()};
  return {letter, network->outputs(), network->output_names()};
}

std::string joined(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text.empty() ? "nothing" : text;
}

std::vector<Tensor> find_arrays(const Tree& arrays, const Ports& ports, Purpose purpose) {
  std::vector<Tensor> found;
  while (arrays.contains(ports.letter + std::to_string(found.size()))) {
    found.push_back(arrays[ports.letter + std::to_string(found.size())]);
  }
  if (!found.empty()) return found;
  const std::string half = ports.letter + (purpose == Purpose::fit ? "_train" : "_test");
  for (const std::string& key : {ports.letter, half}) {
    if (arrays.contains(key)) return {arrays[key].tensor()};
  }
  for (const std::string& name : ports.names) {
    if (arrays.contains(name)) found.push_back(arrays[name]);
  }
  return found;
}

Tree arrays_for(const std::string& path, const Tree& arrays, const Ports& ports, Purpose purpose) {
  const std::vector<Tensor> found = find_arrays(arrays, ports, purpose);
  if (found.empty() && ports.letter == "y") return {};  // The layers may add all the losses.
  if (found.empty() || (!ports.names.empty() && found.size() != ports.names.size())) {
    std::vector<std::string> keys;
    do {
      keys.push_back(ports.letter + std::to_string(keys.size()));
    } while (keys.size() < ports.names.size());
    throw FileError('"', path, "\": expected ", joined(keys), " for the model's ",
                    ports.letter == "x" ? "inputs" : "outputs", ", but it holds ",
                    joined(arrays.keys()), '.');
  }
  if (!ports.structure.is_none()) return ports.structure.with_tensors(found);
  return found.size() == 1 ? Tree(found[0]) : Tree(found);
}

Batch read_npz(const std::string& path, const Model& model, Purpose purpose) {
  const Tree arrays = load_npz(path);
  Batch samples = {.x = arrays_for(path, arrays, ports_of(model, "x"), purpose)};
  if (purpose == Purpose::predict) return samples;
  samples.y = arrays_for(path, arrays, ports_of(model, "y"), purpose);
  if (arrays.contains("sample_weight")) samples.sample_weight = arrays["sample_weight"];
  return samples;
}

// A model may take the pixels of an image in one row, or with an axis for their one channel.
Tensor shaped_for(const Tensor& images, const Tree& inputs) {
  if (!inputs.is_tensor() || images.rank() < 2) return images;
  const Shape given = images.shape().slice(1);
  const Shape wanted = inputs.tensor().shape().slice(1);
  const bool differs_in_form = wanted == Shape{given.size()} || wanted == given + Shape{1};
  return differs_in_form ? reshape(images, Shape{images.dim(0)} + wanted) : images;
}

Batch read_idx(const std::string& folder, const Model& model, Purpose purpose) {
  const auto [images, labels] =
      load_idx_folder(folder, purpose == Purpose::fit ? IdxPart::train : IdxPart::test);
  return {.x = shaped_for(images, ports_of(model, "x").structure), .y = labels};
}

}  // namespace

void DataArguments::declare(Arguments& arguments) {
  arguments.required("--data", &path,
                     "An .npz file with x0, x1, ... and y0, y1, ..., or a folder of IDX files");
}

Batch DataArguments::read(const Model& model, Purpose purpose) const {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return read_idx(path, model, purpose);
  return read_npz(path, model, purpose);
}

}  // namespace cornu::cli
