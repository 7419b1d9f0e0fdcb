#include "cornu/saving/checkpoint.h"

#include <algorithm>
#include <filesystem>

#include "checkpoints/restoration.h"
#include "cornu/framework/config.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/operand.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/bytes.h"
#include "cornu/io/error.h"

namespace cornu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEnding = ".ckpt.h5";
constexpr const char* kCounterName = "save_counter";

// A folder's list of its checkpoints, oldest first. Neither numbers nor times give that order: a
// new run counts from 1 again, and copying a folder changes the times.
constexpr const char* kListName = "checkpoints.json";
constexpr int kListVersion = 1;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// The names of the listed files that exist.
std::vector<std::string> read_list(const fs::path& folder) {
  const std::string path = folder / kListName;
  if (!is_file(path)) return {};
  const io::Bytes file = io::rethrow_as<FileError>([&] { return io::Bytes::from_file(path); });
  std::vector<std::string> names;
  try {
    const Config list = Config::from_json(file.text());
    if (list["format_version"] != kListVersion) {
      throw ValueError("expected version ", kListVersion, ", but found ", list["format_version"]);
    }
    for (const Config& entry : list["checkpoints"].items()) {
      // A manager deletes the listed files, so an entry must never name anything but a checkpoint.
      const std::string& name = entry.string();
      if (!name.ends_with(kEnding) || name.find_first_of("/\0", 0, 2) != std::string::npos) {
        throw ValueError(entry, " is not the name of a checkpoint in this folder");
      }
      if (is_file(folder / name)) names.push_back(name);
    }
  } catch (const Error& error) {
    throw FileError('"', path, "\": cannot read this list of checkpoints: ", error.what());
  }
  return names;
}

void write_list(const fs::path& folder, const std::vector<std::string>& names) {
  const Config list = Config::dict({{"format_version", kListVersion},
                                    {"checkpoints", Config::list({names.begin(), names.end()})}});
  const std::string text = list.to_json() + '\n';
  io::rethrow_as<FileError>(
      [&] { io::replace_file(folder / kListName, std::as_bytes(std::span(text))); });
}

std::string key_list(const std::vector<std::string>& keys) {
  constexpr std::size_t kMostShown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(keys.size(), kMostShown); ++i) {
    text += detail::concat(i == 0 ? "" : ", ", keys[i]);
  }
  if (keys.size() > kMostShown) text += detail::concat(" and ", keys.size() - kMostShown, " more");
  return text;
}

}  // namespace

const detail::Restoration& RestoreStatus::restoration() const {
  if (restoration_) return *restoration_;
  throw NotFoundError("there was no checkpoint to restore. To accept that, use ",
                      "initialize_or_restore().");
}

std::vector<std::string> RestoreStatus::unmatched() const {
  return restoration_ ? restoration_->unmatched_values() : std::vector<std::string>();
}

const RestoreStatus& RestoreStatus::assert_consumed() const {
  const std::vector<std::string> keys = restoration().unmatched_values();
  if (keys.empty()) return *this;
  throw NotFoundError('"', restoration_->path(), "\": no variable has taken ", key_list(keys),
                      ". Layers and optimizers make theirs at the first call or step.");
}

const RestoreStatus& RestoreStatus::assert_existing_objects_matched() const {
  const std::vector<std::string> keys = restoration().unmatched_variables();
  if (keys.empty()) return *this;
  throw NotFoundError('"', restoration_->path(), "\" has no value for ", key_list(keys));
}

Checkpoint::Checkpoint(std::initializer_list<CheckpointItem> items) {
  const detail::Frame outside_traces;
  save_counter_ = Variable(tensor(0, DType::int64), {.name = kCounterName, .trainable = false});
  for (const CheckpointItem& item : items) add(item);
}

void Checkpoint::add(const CheckpointItem& item) {
  const std::string& name = item.name_;
  if (!item.object_ && !item.variable_.defined()) {
    throw ValueError("Checkpoint: \"", name, "\" is an empty Ref or an undefined Variable");
  }
  if (name.empty() || name == kCounterName ||
      std::ranges::count(items_, name, &CheckpointItem::name_)) {
    throw ValueError("Checkpoint: the name \"", name, "\" is empty or taken");
  }
  items_.push_back(item);
  notify_growth();
}

std::string Checkpoint::save(const std::string& prefix) {
  if (detail::is_tracing()) {
    throw UsageError("a checkpoint cannot be saved inside a graph function. Save between calls.");
  }
  const std::int64_t previous = save_counter();
  const fs::path path = detail::concat(prefix, '-', previous + 1, kEnding);
  const fs::path folder = path.parent_path();
  std::error_code ignored;  // Writing the file reports what is wrong.
  fs::create_directories(folder, ignored);
  std::vector<std::string> names = read_list(folder);
  save_counter_.assign(previous + 1);
  try {
    write(path);
  } catch (...) {
    save_counter_.assign(previous);
    throw;
  }
  std::erase(names, path.filename().string());
  names.push_back(path.filename());
  write_list(folder, names);
  return path;
}

void Checkpoint::write(const std::string& path) const {
  detail::Restoration::state_of(*this).write(path);
}

RestoreStatus Checkpoint::restore(const std::optional<std::string>& path) {
  RestoreStatus status;
  if (path) status.restoration_ = detail::Restoration::start(*path, *this);
  return status;
}

std::int64_t Checkpoint::save_counter() const { return save_counter_.value().item<std::int64_t>(); }

std::vector<TrackedVariable> Checkpoint::tracked_variables() const {
  std::vector<TrackedVariable> variables = {{kCounterName, save_counter_}};
  for (const CheckpointItem& item : items_) {
    if (!item.object_) variables.push_back({item.name_, item.variable_});
  }
  return variables;
}

std::vector<TrackedChild> Checkpoint::tracked_children() const {
  std::vector<TrackedChild> children;
  for (const CheckpointItem& item : items_) {
    if (item.object_) children.push_back({item.name_, item.object_.get()});
  }
  return children;
}

std::optional<std::string> latest_checkpoint(const std::string& folder) {
  const std::vector<std::string> names = read_list(folder);
  if (names.empty()) return std::nullopt;
  return fs::path(folder) / names.back();
}

std::vector<std::pair<std::string, Tensor>> read_checkpoint(const std::string& path) {
  return detail::Snapshot::read(path).values;
}

CheckpointManager::CheckpointManager(Checkpoint& checkpoint, std::string folder,
                                     CheckpointManagerOptions options)
    : checkpoint_(&checkpoint), folder_(std::move(folder)), options_(std::move(options)) {
  if (options_.max_to_keep.value_or(1) < 1) {
    throw ValueError("max_to_keep must be at least 1, but is ", *options_.max_to_keep);
  }
  if (options_.checkpoint_name.find('/') != std::string::npos) {
    throw ValueError("checkpoint_name must have no '/', but is \"", options_.checkpoint_name, '"');
  }
}

std::string CheckpointManager::save() {
  std::string path = checkpoint_->save(fs::path(folder_) / options_.checkpoint_name);
  const std::vector<std::string> paths = checkpoints();
  const std::size_t kept = options_.max_to_keep.value_or(std::ssize(paths));
  for (std::size_t i = 0; i + kept < paths.size(); ++i) {
    std::error_code error;
    fs::remove(paths[i], error);
    if (error) warn(detail::concat("cannot delete \"", paths[i], "\": ", error.message()));
  }
  return path;
}

std::vector<std::string> CheckpointManager::checkpoints() const {
  std::vector<std::string> paths;
  for (const std::string& name : read_list(folder_)) {
    if (name.substr(0, name.rfind('-')) == options_.checkpoint_name) {
      paths.push_back(fs::path(folder_) / name);
    }
  }
  return paths;
}

std::optional<std::string> CheckpointManager::latest_checkpoint() const {
  const std::vector<std::string> paths = checkpoints();
  return paths.empty() ? std::nullopt : std::optional(paths.back());
}

}  // namespace cornu
