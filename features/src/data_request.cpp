#include "data_request.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "cornu/data/folders.h"
#include "cornu/data/text.h"

namespace cornu {

struct DataSource::State {
  std::string path;
  CsvOptions options;
  std::mutex mutex;
  std::optional<CsvTable> table;
};

DataSource::DataSource(std::string path, CsvOptions options) : state_(std::make_shared<State>()) {
  state_->path = std::move(path);
  state_->options = std::move(options);
}

DataSource::DataSource(const CsvTable& table) : DataSource(table.file()) { state_->table = table; }

const std::string& DataSource::path() const { return state_->path; }

namespace detail {
namespace {

namespace fs = std::filesystem;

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

using Reader = Samples (*)(const DataRequest&, Findings&);

Reader reader_for(const DataRequest& request) {
  const std::string& path = request.path();
  if (request.has_table()) return read_table;
  std::error_code error;
  if (fs::is_directory(path, error)) {
    const bool has_arrays = std::ranges::any_of(fs::directory_iterator(path, error), holds_arrays);
    // An array beside subfolders of pictures, texts or sounds is a stray.
    const bool is_stray = has_arrays && (list_images(path).class_names.size() > 1 ||
                                         list_texts(path).class_names.size() > 1 ||
                                         list_audio(path).class_names.size() > 1);
    return has_arrays && !is_stray ? read_arrays : read_files;
  }
  if (is_array_file(path)) return read_arrays;
  const bool is_one_sample = ends_with_one_of(path, {".png", ".jpg", ".jpeg", ".wav"}) ||
                             (request.takes_texts() && ends_with_one_of(path, {".txt"}));
  return is_one_sample ? read_files : read_table;
}

void refuse_if(bool is_given, const char* flag, const char* where) {
  if (is_given) throw ValueError(flag, " applies only ", where, '.');
}

void check_options(const DataRequest& request, Reader reader) {
  const EncoderOptions& given = request.options;
  const CsvOptions& csv = request.csv_options();
  if (reader != read_table) {
    const std::pair<bool, const char*> of_tables[] = {{!given.ignore.empty(), "--ignore"},
                                                      {!given.categories.empty(), "--categories"},
                                                      {!given.numbers.empty(), "--numbers"},
                                                      {!given.words.empty(), "--words"},
                                                      {given.na_is_label.has_value(), "--na"},
                                                      {!given.group.empty(), "--group"},
                                                      {given.window != 0, "--window"},
                                                      {given.horizon.has_value(), "--horizon"},
                                                      {csv.delimiter.has_value(), "--delimiter"},
                                                      {csv.decimal.has_value(), "--decimal"},
                                                      {csv.header.has_value(), "--header"},
                                                      {!csv.date_format.empty(), "--date-format"},
                                                      {!csv.sheet.empty(), "--sheet"}};
    for (const auto& [is_given, flag] : of_tables) refuse_if(is_given, flag, "to tables");
    refuse_if(reader == read_arrays && !csv.encoding.empty(), "--encoding", "to tables and texts");
    refuse_if(given.target.size() > 1, "more than one --target", "to tables");
  }
  if (reader == read_files) {
    refuse_if(!given.target.empty(), "--target",
              "to tables and arrays. A file's class is its subfolder");
    refuse_if(given.task == Task::regression, "--task regression", "to tables and arrays");
  } else {
    refuse_if(!given.image_size.empty(), "--image-size", "to folders of pictures");
    refuse_if(given.image_recipe.has_value(), "--image-recipe", "to pictures");
  }
  const bool is_kept = !request.is_new() && request.stored.get("window") != Config(given.window);
  refuse_if(given.window != 0 && is_kept, "--window", "to a new model");
  if (!request.is_new()) {
    refuse_if(given.horizon && request.stored.get("horizon") != Config(*given.horizon), "--horizon",
              "to a new model");
  } else if (given.window < 0 || given.horizon.value_or(1) < 1) {
    throw ValueError("--window and --horizon must be at least 1.");
  } else {
    refuse_if(given.horizon && given.window == 0, "--horizon", "with --window");
  }
}

}  // namespace

Samples read_samples(const DataRequest& request, Findings& findings) {
  const Reader reader = reader_for(request);
  check_options(request, reader);
  Samples samples = reader(request, findings);
  if (samples.count() == 0) throw FileError(quote(request.path()), ": it holds no samples.");
  return samples;
}

const CsvOptions& DataRequest::csv_options() const { return source.state_->options; }

bool DataRequest::has_table() const {
  const std::scoped_lock lock(source.state_->mutex);
  return source.state_->table.has_value();
}

CsvTable DataRequest::table() const {
  const std::scoped_lock lock(source.state_->mutex);
  std::optional<CsvTable>& table = source.state_->table;
  if (!table) {
    CsvOptions known = csv_options();
    known.skips_bad_rows = true;  // They are reported with the table's other problems.
    if (stored.contains("encoding")) known.legacy_encoding = stored["encoding"].string();
    if (stored.get("version") == Config(1) || is_version1()) known.legacy_encoding = "WINDOWS-1252";
    table = CsvTable::from_file(path(), known);
  }
  return *table;
}

void DataRequest::note(const std::string& text) const {
  const std::string line = concat(path(), ": ", text);
  options.on_note ? options.on_note(line) : warn(line);
}

SplitIndices DataRequest::split(std::int64_t count, const SampleOrder& order) const {
  if (purpose != Purpose::fit) return {all_indices(count)};
  if (is_version1())
    return split_indices(count, {.share = options.holdout.share}, {.is_random = order.is_random});
  return split_indices(count, options.holdout, order);
}

Tree DataRequest::inputs() const {
  return state.model && state.model->network ? state.model->network->inputs() : Tree();
}

Tree DataRequest::outputs() const {
  return state.model && state.model->network ? state.model->network->outputs() : Tree();
}

}  // namespace detail
}  // namespace cornu
