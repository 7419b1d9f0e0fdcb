#include "samples/data_arguments.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "cornu/data/folders.h"
#include "cornu/data/internal/rows.h"
#include "cornu/data/text.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/layers/network.h"
#include "samples/data_request.h"

namespace cornu::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 2;

bool ends_with_one_of(const std::string& path, std::initializer_list<std::string_view> endings) {
  const std::string folded = fold_text(path);
  return std::ranges::any_of(endings, [&](auto ending) { return folded.ends_with(ending); });
}

bool is_array_file(const std::string& path) {
  return ends_with_one_of(path, {".npy", ".npz", ".h5", ".hdf5", ".hdf"});
}

bool holds_arrays(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  const bool is_idx =
      name.find("idx") != std::string::npos && name.find("images") != std::string::npos;
  return is_idx || name.ends_with(".npy");
}

void require_one_of(const char* flag, const std::string& value, const char* one,
                    const char* other) {
  if (value.empty() || value == one || value == other) return;
  throw ValueError(flag, " must be ", one, " or ", other, ", but is \"", value, '"');
}

void refuse_if_given(const char* flag, const std::string& value, const char* where) {
  if (!value.empty()) throw ValueError(flag, " applies only ", where, '.');
}

using Reader = DescribedSamples (*)(const DataRequest&);

Reader reader_for(const DataRequest& request) {
  const std::string& path = request.arguments.path;
  std::error_code error;
  if (fs::is_directory(path, error)) {
    const bool has_arrays = std::ranges::any_of(fs::directory_iterator(path, error), holds_arrays);
    // An array beside subfolders of pictures or texts is a stray.
    const bool is_stray = has_arrays && (list_images(path).class_names.size() > 1 ||
                                         list_texts(path).class_names.size() > 1);
    return has_arrays && !is_stray ? read_arrays : read_files;
  }
  if (is_array_file(path)) return read_arrays;
  const bool is_one_sample = ends_with_one_of(path, {".png", ".jpg", ".jpeg"}) ||
                             (request.was_made_for("text") && ends_with_one_of(path, {".txt"}));
  return is_one_sample ? read_files : read_table;
}

Samples chosen(const Samples& all, std::vector<std::int64_t> indices) {
  Samples part = all;
  part.read_run = nullptr;
  if (all.in_memory.is_none()) {
    part.read = [read = all.read, indices](std::int64_t index) { return read(indices[index]); };
    part.rows = Dataset::from_function(std::ssize(indices), part.read);
  } else {
    const Tensor which = Tensor::copy_of(indices, {std::ssize(indices)});
    part.in_memory = all.in_memory.map([&](const Tensor& rows) { return gather(rows, which); });
    part.rows = Dataset::from_tensor_slices(part.in_memory);
  }
  part.name_of = [name_of = all.name_of, indices = std::move(indices)](std::int64_t index) {
    return name_of(indices[index]);
  };
  return part;
}

/// Such samples have no loss. `evaluate` counts them as mistakes.
void leave_out_unknown_classes(DescribedSamples& data) {
  const std::vector<std::int64_t>& unknown = data.description.of_unknown_classes;
  if (unknown.empty()) return;
  std::vector<std::int64_t> known;
  for (std::int64_t i = 0; i < data.samples.count(); ++i) {
    if (!std::ranges::binary_search(unknown, i)) known.push_back(i);
  }
  data.samples = chosen(data.samples, known);
  data.samples.of_unknown_classes = std::ssize(unknown);
}

DescribedSamples read(const DataRequest& request) {
  const DataArguments& given = request.arguments;
  require_one_of("--task", given.task, "classification", "regression");
  require_one_of("--decimal", given.decimal, "point", "comma");
  require_one_of("--header", given.header, "yes", "no");
  require_one_of("--na", given.na, "label", "missing");
  const Reader reader = reader_for(request);
  if (reader != read_table) {
    refuse_if_given("--ignore", given.ignore, "to tables");
    refuse_if_given("--categories", given.categories, "to tables");
    refuse_if_given("--numbers", given.numbers, "to tables");
    refuse_if_given("--na", given.na, "to tables");
    refuse_if_given("--decimal", given.decimal, "to tables");
    refuse_if_given("--header", given.header, "to tables");
  }
  if (reader == read_files) {
    refuse_if_given("--target", given.target,
                    "to tables and arrays. A file's class is its subfolder");
    if (given.task == "regression")
      refuse_if_given("--task regression", given.task, "to tables and arrays");
  } else {
    refuse_if_given("--image-size", given.image_size, "to folders of pictures");
    refuse_if_given("--image-recipe", given.image_recipe, "to pictures");
  }
  DescribedSamples result = reader(request);
  if (result.samples.count() == 0) throw FileError('"', given.path, "\": it holds no samples.");
  leave_out_unknown_classes(result);
  if (given.keeps_order && !given.resumes_version1) result.samples.holdout = Holdout();
  if (result.description.metadata.is_dict())
    result.description.metadata.set("version", kFormatVersion);
  return result;
}

Ref<Network> network_of(const Model* model) {
  return model != nullptr ? model->layer().as<Network>() : Ref<Network>();
}

}  // namespace

Dataset Samples::batches(std::int64_t size, bool shuffle) const {
  const Dataset batched = (shuffle ? rows.shuffle() : rows).batch(size);
  return in_memory.is_none() ? batched.prefetch() : batched;
}

Batch Samples::first(std::int64_t count) const {
  const Tree parts = !in_memory.is_none() && count >= this->count()
                         ? in_memory
                         : rows.batch(count).iterator()->next().value();
  const auto part = [&](std::size_t index) { return index < parts.size() ? parts[index] : Tree(); };
  return {part(0), part(1), part(2)};
}

std::pair<Samples, Samples> Samples::split(double share) const {
  const auto [training, validation] = split_indices(count(), share, holdout);
  return {chosen(*this, training), chosen(*this, validation)};
}

void DataArguments::declare(Arguments& arguments, Purpose purpose) {
  arguments.required(
      "--data", &path,
      "A CSV, TSV, .npy, .npz or HDF5 file, or a folder of pictures, texts or IDX files");
  if (purpose != Purpose::predict) {
    arguments.optional("--target", &target,
                       "The column, array or .npy file with the values to predict");
  }
  arguments.optional("--ignore", &ignore, "Columns to leave out, between commas");
  if (purpose == Purpose::fit) {
    arguments.optional("--categories", &categories,
                       "Columns to read as labels though they hold numbers");
    arguments.optional("--numbers", &numbers, "Columns to learn from though they look like ids");
    arguments.optional("--na", &na, "label or missing: what a target that says NA is");
    arguments.optional("--task", &task,
                       "classification or regression, for targets that could be either");
    arguments.optional("--image-size", &image_size, "HEIGHTxWIDTH to resize pictures to");
  }
  arguments.optional("--image-recipe", &image_recipe,
                     "keras (bilinear), load_img (nearest neighbour) or viewer (antialiased)");
  arguments.optional("--decimal", &decimal, "point or comma, for a table that could have either");
  arguments.optional("--header", &header, "yes or no: whether a table's first row holds names");
}

Samples DataArguments::read_for(Model& model, Purpose purpose) const {
  const DataRequest request = {*this, purpose, &model, stored_format(model)};
  auto [samples, description] = read(request);
  Config metadata = model.metadata().is_null() ? Config::dict() : model.metadata();
  if (purpose == Purpose::fit && request.stored.is_null() && description.metadata.is_dict() &&
      metadata.is_dict()) {
    description.metadata.set("logits", gives_logits(model));
    model.set_metadata(metadata.set("data", description.metadata));
  } else if (purpose == Purpose::fit && !image_recipe.empty() && request.was_made_for("images")) {
    Config stored = request.stored;
    model.set_metadata(metadata.set("data", stored.set("recipe", image_recipe)));
  }
  return samples;
}

DescribedSamples DataArguments::read_and_describe() const {
  DescribedSamples result = read({*this});
  result.description.metadata = Config::dict({{"data", result.description.metadata}});
  return result;
}

Config stored_format(const Model& model) {
  const Config* const format = model.metadata().find("data");
  if (format == nullptr || !format->contains("kind") || !format->contains("version")) return {};
  if ((*format)["version"].integer() > kFormatVersion) {
    throw UnsupportedError("a later cornu wrote how this model's data are read. Update cornu.");
  }
  return *format;
}

std::vector<std::string> class_names_of(const Model& model) {
  return strings_of(stored_format(model).get("classes"));
}

void DataRequest::note(const std::string& text) const {
  if (!arguments.quiet) std::fprintf(stderr, "%s: %s\n", arguments.path.c_str(), text.c_str());
}

std::vector<std::int64_t> DataRequest::training_indices(std::int64_t count,
                                                        const Holdout& holdout) const {
  return split_indices(count, arguments.resumes_version1 ? 0 : arguments.validation_split,
                       arguments.keeps_order ? Holdout() : holdout)
      .training;
}

Tree DataRequest::inputs() const {
  const Ref<Network> network = network_of(model);
  return network ? network->inputs() : Tree();
}

Tree DataRequest::outputs() const {
  const Ref<Network> network = network_of(model);
  return network ? network->outputs() : Tree();
}

Samples samples_in_memory(const Tree& tensors, std::function<std::string(std::int64_t)> name_of) {
  return {.rows = Dataset::from_tensor_slices(tensors),
          .name_of = std::move(name_of),
          .in_memory = tensors,
          .read_run = [all = std::make_shared<const Tree>(tensors)](std::int64_t first,
                                                                    std::int64_t count) {
            return detail::row_range(*all, first, count, all);
          }};
}

Samples samples_in_files(std::int64_t count, const std::function<Tree(std::int64_t)>& read,
                         std::function<std::string(std::int64_t)> name_of) {
  return {.rows = Dataset::from_function(count, read), .name_of = std::move(name_of), .read = read};
}

std::string listed(std::span<const std::string> names) {
  constexpr std::size_t kMost = 10;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), kMost))) {
    text += (text.empty() ? "\"" : ", \"") + name + '"';
  }
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return names.size() > kMost ? concat(text, " and ", names.size() - kMost, " more") : text;
}

std::string counted(std::int64_t count, const std::string& noun) {
  return concat(count, ' ', noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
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

}  // namespace cornu::cli
