#include "commands/training/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>

#include "console.h"
#include "cornu/data/text.h"

namespace cornu::cli {
namespace {

namespace fs = std::filesystem;

// Version 1 had the same settings, but chose samples, columns and metrics by other rules.
constexpr int kSettingsVersion = 2;

Config read_record(const std::string& path) {
  try {
    Config saved = Config::from_json(load_text(path));
    if (saved["format_version"] != 1 && saved["format_version"] != kSettingsVersion) {
      throw FileError("expected a format version up to ", kSettingsVersion, ", but it has version ",
                      saved["format_version"]);
    }
    return saved;
  } catch (Error& error) {
    error.add_context(concat("cannot resume without \"", path, '"'));
    error.add_note("Delete the folder to start afresh, or give another.");
    throw;
  }
}

std::string shown(const Config& value) {
  return value.is_null() || value == "" ? "none" : to_string(value);
}

}  // namespace

RunFolder::RunFolder(std::string path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (!error) descriptor_ = ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    throw FileError("--checkpoint-dir \"", path_, "\" cannot be used as a folder: ",
                    error ? error.message() : std::generic_category().message(errno), '.');
  }
  // The lock ends with the process, however that ends. A file system may have no locks at all.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw FileError("--checkpoint-dir \"", path_, "\" is in use by a run that is still going.");
  }
  // A process that was killed while it wrote has left a part of a file.
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".cornu-") && name.ends_with(".tmp")) fs::remove(entry, error);
  }
}

RunFolder::~RunFolder() { ::close(descriptor_); }

std::string RunFolder::trial_path(const std::string& path, std::size_t trial) {
  return path.empty() ? "" : concat(path, "/trial", trial + 1);
}

bool RunFolder::has_backup() const {
  return fs::exists(path_ + "/backup.ckpt.h5") ||
         fs::exists(trial_path(path_, 0) + "/backup.ckpt.h5");
}

std::int64_t RunFolder::version() const {
  return has_backup() ? read_record(path_ + "/run.json")["format_version"].integer()
                      : kSettingsVersion;
}

void RunFolder::claim(const Config& settings, bool is_extensible) const {
  const std::string path = path_ + "/run.json";
  const Config earlier = has_backup() ? Config(read_record(path)["settings"]) : settings;
  for (const auto& [name, value] : settings.entries()) {
    const Config& old = earlier.get(name);
    if (old == value) continue;
    if (name == "--epochs" && is_extensible && value.integer() > old.integer()) continue;
    throw ValueError('"', path_, "\" holds another run: ", name, " was ", shown(old),
                     " and is now ", shown(value),
                     ". Repeat the earlier command to resume it, or give another ",
                     "--checkpoint-dir.");
  }
  save_text(path, Config::dict({{"format_version", version()}, {"settings", settings}}).to_json());
}

std::uint32_t checksum(const std::vector<Tensor>& tensors, std::uint32_t earlier) {
  for (const Tensor& tensor : tensors) {
    const Tensor on_cpu = tensor.to({});
    const std::span<const std::byte> bytes = on_cpu.bytes();
    if (bytes.empty()) continue;
    earlier = crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return earlier;
}

std::uint32_t checksum(const Dataset& batches) {
  std::uint32_t sum = 0;
  const Ref<DatasetIterator> iterator = batches.iterator();
  while (const std::optional<Tree> batch = iterator->next()) sum = checksum(batch->flatten(), sum);
  return sum;
}

}  // namespace cornu::cli
