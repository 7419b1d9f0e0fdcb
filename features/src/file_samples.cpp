// Samples that each have a file: pictures, texts and sounds, in a subfolder for each class.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "cornu/data/folders.h"
#include "cornu/data/text.h"
#include "cornu/framework/ops/array.h"
#include "data_request.h"
#include "named/named_inputs.h"

namespace cornu::detail {
namespace {

namespace fs = std::filesystem;

/// A new model gets pictures no larger than this, at which it trains in minutes without a GPU.
constexpr int kLongestSide = 64;
constexpr std::size_t kPicturesToMeasure = 256;

constexpr std::size_t kMostWords = 20'000;
constexpr std::int64_t kLongestText = 200;
constexpr std::int32_t kUnknownWord = 1;  // 0 is padding.
constexpr std::int32_t kFirstWord = 2;

/// In the order of `ImageRecipe`.
constexpr std::array<std::string_view, 3> kRecipeNames = {"viewer", "keras", "load_img"};

/// Data sets often come as train/CLASS/... beside test/CLASS/...
std::string part_for(const DataRequest& request) {
  const fs::path folder = request.path();
  const auto is_folder = [](const fs::directory_entry& entry) { return entry.is_directory(); };
  std::error_code error;
  if (std::ranges::none_of(fs::directory_iterator(folder / "train", error), is_folder))
    return folder;
  for (const char* name :
       {request.purpose == Purpose::fit ? "train" : "test", "val", "valid", "validation"}) {
    if (!fs::is_directory(folder / name, error)) continue;
    request.note(concat("Reading its subfolder ", name, '.'));
    return folder / name;
  }
  return folder;
}

enum class FileKind : std::uint8_t { picture, text, sound };

struct FoundFiles {
  LabelledFiles files;
  FileKind kind = FileKind::picture;
};

FoundFiles find_files(const DataRequest& request) {
  using enum FileKind;
  const std::string& path = request.path();
  std::error_code error;
  const bool is_text = request.takes_texts();
  if (!fs::is_directory(path, error)) {
    const bool is_sound = fold_text(path).ends_with(".wav");
    return {{.paths = {path}, .labels = {-1}}, is_text ? text : is_sound ? sound : picture};
  }
  const std::string folder = part_for(request);
  if (is_text) return {list_texts(folder), text};
  if (request.was_made_for("audio")) return {list_audio(folder), sound};
  LabelledFiles pictures = list_images(folder);
  // A text beside each picture is its annotation.
  if (request.was_made_for("images") || pictures.class_names.size() > 1)
    return {std::move(pictures)};
  LabelledFiles texts = list_texts(folder);
  LabelledFiles sounds = list_audio(folder);
  // A text beside each sound is its transcript.
  if (sounds.paths.size() > pictures.paths.size() &&
      (sounds.class_names.size() > 1 || sounds.paths.size() >= texts.paths.size()))
    return {std::move(sounds), sound};
  if (texts.paths.size() > pictures.paths.size()) return {std::move(texts), text};
  return {std::move(pictures)};
}

/// Leaves out the files that have no class, if one is needed.
void keep_samples(const DataRequest& request, LabelledFiles& files) {
  if (request.purpose != Purpose::predict) {
    std::vector<std::string> labelled;
    for (std::size_t i = 0; i < files.paths.size(); ++i) {
      (files.labels[i] >= 0 ? labelled : files.strays).push_back(files.paths[i]);
    }
    files.paths = std::move(labelled);
    std::erase(files.labels, -1);
  }
  if (files.paths.empty()) {
    throw FileError('"', request.path(), "\": expected PNG, JPEG, WAV or .txt files",
                    request.purpose == Purpose::predict ? "" : " in a subfolder for each class",
                    ", or .npy or IDX files, but found ",
                    files.strays.empty() ? "nothing" : listed(files.strays), '.');
  }
  if (files.strays.empty()) return;
  request.note(concat("Passed over ", counted(std::ssize(files.strays), "file"),
                      " of another kind or without a class: ", listed(files.strays), '.'));
}

ImageOptions parse_size(const std::string& text) {
  constexpr int kLargest = 8192;
  ImageOptions size;
  const char* const end = text.data() + text.size();
  const char* at = std::from_chars(text.data(), end, size.height).ptr;
  size.width = size.height;
  if (end - at > 1 && *at == 'x') at = std::from_chars(at + 1, end, size.width).ptr;
  if (at != end || std::min(size.height, size.width) < 1 ||
      std::max(size.height, size.width) > kLargest) {
    throw ValueError("--image-size must be like 64x48, with sides up to ", kLargest, ", but is \"",
                     text, '"');
  }
  return size;
}

/// The median size, shrunk if it is large, and grey if all that were looked at are.
ImageOptions usual_size(const std::vector<std::string>& paths) {
  std::vector<int> heights;
  std::vector<int> widths;
  int channels = 1;
  for (std::size_t i = 0; i < paths.size(); i += 1 + paths.size() / kPicturesToMeasure) {
    const ImageOptions picture = describe_image(paths[i]);
    heights.push_back(picture.height);
    widths.push_back(picture.width);
    channels = std::max(channels, picture.channels);
  }
  std::ranges::sort(heights);
  std::ranges::sort(widths);
  const int height = heights[heights.size() / 2];
  const int width = widths[widths.size() / 2];
  const int longest = std::max({height, width, kLongestSide});
  return {std::max(height * kLongestSide / longest, 1), std::max(width * kLongestSide / longest, 1),
          channels};
}

ImageOptions size_for(const DataRequest& request, const std::vector<std::string>& paths) {
  const std::string& given = request.options.image_size;
  const Tree inputs = request.inputs();
  if (inputs.is_none() && request.was_made_for("images")) {
    ImageOptions size = parse_size(given.empty() ? request.stored["size"].string() : given);
    const Config& channels = request.stored.get("channels");
    size.channels =
        channels.is_null() ? usual_size(paths).channels : static_cast<int>(channels.integer());
    return size;
  }
  if (inputs.is_none()) {
    ImageOptions size = usual_size(paths);
    if (!given.empty()) size = {parse_size(given).height, parse_size(given).width, size.channels};
    request.note(concat(counted(std::ssize(paths), "picture"), ", read at ", size.height, 'x',
                        size.width, size.channels == 1 ? " in grey." : " in colour."));
    return size;
  }
  Shape shape = inputs.is_tensor() ? inputs.tensor().shape() : Shape();
  if (shape.rank() == 3) shape = shape + Shape{1};
  if (shape.rank() != 4 || (shape[3] != 1 && shape[3] != 3)) {
    throw ShapeError(
        "pictures need a model that takes (height, width, 1 or 3), but this one takes ",
        describe(inputs), '.');
  }
  ImageOptions size = {static_cast<int>(shape[1]), static_cast<int>(shape[2])};
  if (!given.empty()) {
    size = parse_size(given);
  } else if (!shape.slice(1).is_known()) {
    const Config& stored = request.stored.get("size");
    size = stored.is_null() ? usual_size(paths) : parse_size(stored.string());
  }
  return {size.height, size.width, static_cast<int>(shape[3])};
}

/// The recipe that --image-recipe names, or else the one that the model was trained with.
std::string recipe_for(const DataRequest& request) {
  if (const auto given = request.options.image_recipe)
    return std::string(kRecipeNames[static_cast<int>(*given)]);
  if (request.was_made_for("images")) {  // The first release had only one recipe, and stored none.
    return request.stored.contains("recipe") ? request.stored["recipe"].string() : "viewer";
  }
  if (!request.state.model || !request.state.model->comes_from_keras) return "viewer";
  request.note(
      "Reading pictures as Keras's image_dataset_from_directory does. For those of its load_img, "
      "give --image-recipe load_img.");
  return "keras";
}

ImageRecipe recipe_named(const std::string& name) {
  const auto found = std::ranges::find(kRecipeNames, name);
  if (found != kRecipeNames.end()) return static_cast<ImageRecipe>(found - kRecipeNames.begin());
  throw FileError("the model's metadata have an unknown recipe for pictures: ", quote(name));
}

ReadFile picture_reader(const DataRequest& request, const std::vector<std::string>& paths,
                        Findings& findings) {
  if (!request.csv_options().encoding.empty())
    throw ValueError("--encoding applies only to tables and texts.");
  const std::string recipe = recipe_for(request);
  ImageOptions size = size_for(request, paths);
  size.recipe = recipe_named(recipe);
  findings.modality = Modality::images;
  findings.decisions.update(Config::dict({{"kind", "images"},
                                          {"size", concat(size.height, 'x', size.width)},
                                          {"channels", size.channels},
                                          {"recipe", recipe}}));
  findings.input = {{size.height, size.width, size.channels}, DType::float32};
  findings.preprocess = scaled_pixels;
  const bool lacks_channels = request.inputs().is_tensor() && request.inputs().tensor().rank() == 3;
  return [=](const std::string& path) {
    const Tensor pixels = load_image(path, size);
    return lacks_channels ? squeeze(pixels, 2) : pixels;
  };
}

/// The words that come more than once, and a length that holds nearly all texts.
Config measure_texts(const DataRequest& request, const std::vector<std::string>& paths,
                     const Findings& findings) {
  std::map<std::string, std::int64_t> counts;
  std::vector<std::int64_t> lengths;
  for (const std::int64_t index :
       request.is_version1() ? all_indices(std::ssize(paths)) : findings.split.training) {
    const std::vector<std::string> words =
        split_words(load_text(paths[index], request.csv_options().encoding));
    lengths.push_back(std::ssize(words));
    for (std::int64_t i = 0; i < std::min(lengths.back(), kLongestText); ++i) ++counts[words[i]];
  }
  std::ranges::sort(lengths);
  const std::int64_t length =
      std::clamp<std::int64_t>(lengths[lengths.size() * 9 / 10], 1, kLongestText);
  std::vector<std::string> vocabulary;
  for (const auto& [word, count] : counts) {
    if (count > 1) vocabulary.push_back(word);
  }
  std::ranges::stable_sort(vocabulary, std::greater(),
                           [&](const std::string& word) { return counts[word]; });
  vocabulary.resize(std::min(vocabulary.size(), kMostWords));
  request.note(concat(counted(std::ssize(paths), "text"), ", cut or padded to ",
                      counted(length, "word"), " from a vocabulary of ", vocabulary.size(), '.'));
  return Config::dict({{"kind", "text"}, {"length", length}, {"vocabulary", list_of(vocabulary)}});
}

ReadFile text_reader(const DataRequest& request, const std::vector<std::string>& paths,
                     Findings& findings) {
  if (!request.is_new() && !request.was_made_for("text")) {
    throw UnsupportedError(
        "this model holds no vocabulary, so cornu cannot number the words of texts for it. ",
        "Give it token ids in an .npz file.");
  }
  findings.modality = Modality::text;
  findings.decisions.update(request.is_new() ? measure_texts(request, paths, findings)
                                             : request.stored);
  findings.input = {{findings.decisions["length"].integer()}, DType::int32};
  findings.vocabulary_size = kFirstWord + std::ssize(findings.decisions["vocabulary"].items());
  findings.preprocess = [](const Tensor& ids) { return ids; };
  return [ids_of = text_encoder(findings.decisions), encoding = request.csv_options().encoding](
             const std::string& path) { return ids_of(load_text(path, encoding)); };
}

Samples samples_of(const DataRequest& request, const std::vector<std::string>& paths,
                   const ReadFile& read, const Tensor& y) {
  const auto name_of = [paths](std::int64_t index) { return paths[index]; };
  const auto element = [](const Tensor& x, const Tensor& target) {
    return target.defined() ? Tree{x, target} : Tree(std::vector{x});
  };
  const Tensor first = read(paths[0]);
  const std::size_t size = first.bytes().size();
  if (!request.keeps_in_memory(size * paths.size())) {
    return samples_in_files(
        std::ssize(paths),
        [=](std::int64_t index) { return element(read(paths[index]), y.defined() ? y[index] : y); },
        name_of);
  }
  const TensorSpec all = {first.shape().inserting(0, std::ssize(paths)), first.dtype()};
  const Tensor x = Tensor::written_by(all, [&](std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < paths.size(); ++i) {
      const Tensor sample = read(paths[i]);
      std::memcpy(&bytes[i * size], sample.bytes().data(), size);
    }
  });
  return samples_in_memory(element(x, y), name_of);
}

}  // namespace

std::function<Tensor(std::string_view)> text_encoder(const Config& stored) {
  const std::int64_t length = stored["length"].integer();
  if (length < 1 || length > kLongestText)
    throw FileError("the model's metadata give texts the length ", length, '.');
  const std::vector<std::string> vocabulary = strings_of(stored["vocabulary"]);
  std::unordered_map<std::string, std::int32_t> known;
  for (std::int32_t i = 0; i < std::ssize(vocabulary); ++i) known[vocabulary[i]] = kFirstWord + i;
  return [length, known = std::move(known)](std::string_view text) {
    std::vector<std::int32_t> ids;
    for (const std::string& word : split_words(text)) {
      const auto found = known.find(word);
      ids.push_back(found == known.end() ? kUnknownWord : found->second);
    }
    if (ids.empty()) ids.push_back(kUnknownWord);  // A text of padding alone would be masked away.
    ids.resize(length);
    return Tensor::copy_of(ids, {length});
  };
}

Samples read_files(const DataRequest& request, Findings& findings) {
  FoundFiles found = find_files(request);
  LabelledFiles& files = found.files;
  keep_samples(request, files);
  findings.decisions = Config::dict();
  Tensor y;
  if (request.purpose != Purpose::predict) {
    const auto place_of = [&](std::int64_t index) { return quote(files.paths[index]); };
    y = class_targets(request, {files.class_names, files.labels}, place_of, findings);
  }
  findings.split =
      request.split(std::ssize(files.paths), {.classes = findings.class_ids, .is_random = true});
  if (found.kind == FileKind::text && !request.options.image_size.empty())
    throw ValueError("--image-size applies only to folders of pictures.");
  if (found.kind == FileKind::text && request.options.image_recipe)
    throw ValueError("--image-recipe applies only to pictures.");
  constexpr std::array kReaders = {picture_reader, text_reader, sound_reader};  // By `FileKind`.
  const auto reader = kReaders[static_cast<int>(found.kind)];
  Samples samples =
      request.state.has_one_string_input()
          ? read_named_texts(request, files.paths, y, findings)
          : samples_of(request, files.paths, reader(request, files.paths, findings), y);
  samples.id_name = "file";
  samples.id_of = samples.name_of;
  samples.are_files = true;
  return samples;
}

}  // namespace cornu::detail
