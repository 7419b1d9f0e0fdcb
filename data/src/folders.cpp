#include "cornu/data/folders.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "cornu/data/text.h"
#include "cornu/io/error.h"
#include "text/decoding.h"
#include "text/unicode.h"

namespace cornu {
namespace {

namespace fs = std::filesystem;

/// What systems and archivers leave in folders.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" ||
         name == "desktop.ini";
}

/// `above` holds the folders on the way here, to which a link must not lead back.
void collect(const fs::path& folder, std::set<fs::path> above, std::vector<fs::path>& files) {
  if (!above.insert(fs::canonical(folder)).second) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_hidden(entry.path().filename())) continue;
    if (entry.is_directory()) {
      collect(entry.path(), above, files);
    } else if (!entry.is_other()) {
      files.push_back(entry.path());
    }
  }
}

LabelledFiles list_files(const std::string& folder, const std::set<std::string>& endings) {
  std::vector<fs::path> files;
  try {
    collect(folder, {}, files);
  } catch (const fs::filesystem_error& error) {
    throw FileError('"', error.path1().string(),
                    "\": cannot be read as a folder: ", error.code().message(), '.');
  }
  std::ranges::sort(files);

  LabelledFiles found;
  std::vector<std::string> classes;
  std::map<std::string, std::int32_t> ids = {{"", -1}};
  for (const fs::path& file : files) {
    const bool is_sample = endings.contains(fold_text(file.extension().string()));
    (is_sample ? found.paths : found.strays).push_back(file);
    if (!is_sample) continue;
    const fs::path within = file.lexically_relative(folder);
    const std::string subfolder = within.has_parent_path() ? within.begin()->string() : "";
    const io::Bytes name = io::Bytes::from_string(file, subfolder);
    classes.push_back(detail::composed(detail::decode_text(name).utf8.text()));
    ids.try_emplace(classes.back());
  }
  for (auto& [name, id] : ids) {
    if (name.empty()) continue;
    id = static_cast<std::int32_t>(found.class_names.size());
    found.class_names.push_back(name);
  }
  for (const std::string& name : classes) found.labels.push_back(ids[name]);
  return found;
}

}  // namespace

LabelledFiles list_images(const std::string& folder) {
  return io::rethrow_as<FileError>([&] { return list_files(folder, {".png", ".jpg", ".jpeg"}); });
}

LabelledFiles list_texts(const std::string& folder) {
  return io::rethrow_as<FileError>([&] { return list_files(folder, {".txt"}); });
}

LabelledFiles list_audio(const std::string& folder) {
  return io::rethrow_as<FileError>([&] { return list_files(folder, {".wav"}); });
}

Dataset image_dataset(const LabelledFiles& files, const ImageOptions& options) {
  if (files.labels.size() != files.paths.size()) {
    throw ValueError("expected a label for each of ", files.paths.size(), " paths, found ",
                     files.labels.size());
  }
  std::vector<std::pair<std::string, std::int32_t>> samples;
  for (std::size_t i = 0; i < files.paths.size(); ++i) {
    if (files.labels[i] >= 0) samples.emplace_back(files.paths[i], files.labels[i]);
  }
  const std::int64_t count = std::ssize(samples);
  return Dataset::from_function(count, [samples = std::move(samples), options](std::int64_t index) {
    return Tree{load_image(samples[index].first, options), tensor(samples[index].second)};
  });
}

}  // namespace cornu
