#include "callbacks/backup.h"

#include <algorithm>
#include <cstdio>

#include "callbacks/paths.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/array.h"
#include "cornu/saving/checkpoint.h"
#include "cornu/saving/internal/deferred_state.h"

namespace cornu::detail {
namespace {

constexpr int kFormatVersion = 1;

Tensor tensor_of(const Config& numbers) {
  if (!numbers.is_list()) return tensor(numbers.real(), DType::float64);
  std::vector<Tensor> rows;
  for (const Config& row : numbers.items()) rows.push_back(tensor_of(row));
  return rows.empty() ? zeros({0}) : stack(rows);
}

Config config_of(const Progress& progress) {
  return Config::dict({{"format_version", kFormatVersion},
                       {"epoch", progress.epoch},
                       {"step", progress.step},
                       {"has_all_steps", progress.has_all_steps},
                       {"finished_epochs", to_config(progress.history.epoch)},
                       {"logs", to_config(progress.history.logs)}});
}

Progress progress_of(const Config& config) {
  Progress progress = {.epoch = config["epoch"].integer(),
                       .step = config["step"].integer(),
                       .has_all_steps = config["has_all_steps"].boolean()};
  from_config(config["finished_epochs"], progress.history.epoch);
  for (const Config& entries : config["logs"].items()) {
    Logs& logs = progress.history.logs.emplace_back();
    for (const auto& [name, numbers] : entries.entries()) logs.set(name, tensor_of(numbers));
  }
  return progress;
}

// The progress is JSON, kept as a vector of bytes.
Variable variable_holding(std::string_view text) {
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  return Variable(Tensor::copy_of(bytes, {std::ssize(bytes)}), {.trainable = false});
}

std::string progress_text_in(const std::string& path) {
  for (const auto& [key, value] : read_checkpoint(path)) {
    if (key != "progress") continue;
    const std::span<const std::uint8_t> bytes = value.values<std::uint8_t>();
    return {bytes.begin(), bytes.end()};
  }
  throw FileError("it is a checkpoint, but not one of a run of fit");
}

}  // namespace

Backup::Backup(BackupAndRestoreOptions options, Model& model, Ref<DatasetIterator> data,
               std::vector<Ref<Callback>> callbacks, std::optional<std::int64_t> steps)
    : options_(std::move(options)),
      path_(options_.backup_dir + "/backup.ckpt.h5"),
      model_(model),
      data_(std::move(data)),
      callbacks_(std::move(callbacks)),
      steps_(steps ? Config(*steps) : Config()) {
  if (is_chief()) prepare_to_write(path_);
}

void Backup::add_objects(Checkpoint& checkpoint) const {
  checkpoint.add({"model", model_});
  checkpoint.add({"data", data_});
  // By class, so that adding a callback without state, such as a report, changes no key.
  std::vector<std::string> classes;
  for (const Ref<Callback>& callback : callbacks_) {
    if (!callback) continue;
    const Callback& object = *callback;
    const std::string& name = classes.emplace_back(class_name_of(typeid(object)));
    checkpoint.add({concat(name, '_', std::ranges::count(classes, name)), callback});
  }
}

std::optional<Progress> Backup::read_progress() {
  on_any_replica(false);  // Waits until rank 0 has done with the file of an earlier run.
  const std::optional<std::int64_t> size = file_size(path_);
  if (!replicas_agree(size.value_or(-1))) {
    throw FileError("the ranks do not see the same \"", path_, "\". Put the folder on a file ",
                    "system that they share.");
  }
  if (!size) return std::nullopt;
  try {
    saved_text_ = progress_text_in(path_);
    const Config saved = Config::from_json(saved_text_);
    if (saved["format_version"] != kFormatVersion) {
      throw FileError("expected format version ", kFormatVersion, ", but it has version ",
                      saved["format_version"]);
    }
    if (saved["steps_in_epoch"] != steps_) {
      throw FileError("its run had ", saved["steps_in_epoch"],
                      " steps in an epoch, but this one has ", steps_);
    }
    return progress_of(saved);
  } catch (Error& error) {
    explain(error);
    throw;
  }
}

void Backup::restore_variables() const {
  try {
    Checkpoint checkpoint{{"progress", variable_holding(saved_text_)}};
    add_objects(checkpoint);
    const RestoreStatus status = checkpoint.restore(path_);
    // Values that were still deferred when the backup was written may stay so.
    const Config deferred = Config::from_json(saved_text_).get("waiting");
    for (const std::string& key : status.unmatched()) {
      if (!deferred.is_list() || std::ranges::count(deferred.items(), Config(key)) == 0) {
        status.assert_consumed();
      }
    }
    on_any_replica(false);  // Rank 0 may replace the file only after all have read it.
  } catch (Error& error) {
    explain(error);
    throw;
  }
}

void Backup::explain(Error& error) const {
  error.add_context(concat("cannot resume from \"", path_, '"'));
  error.add_note("Repeat the earlier run's model, data and options, or use another folder.");
}

bool Backup::is_due_after(std::int64_t steps) {
  unsaved_steps_ += steps;
  if (options_.save_freq && unsaved_steps_ >= *options_.save_freq) return true;
  return options_.save_seconds && std::chrono::steady_clock::now() - saved_at_ >=
                                      std::chrono::duration<double>(*options_.save_seconds);
}

void Backup::save(const Progress& progress) {
  if (!is_chief()) return;
  Checkpoint checkpoint;
  add_objects(checkpoint);
  Config described = config_of(progress).set("steps_in_epoch", steps_);
  described.set("waiting", to_config(deferred_keys(checkpoint)));
  checkpoint.add({"progress", variable_holding(described.to_json())});
  checkpoint.write(path_);
  unsaved_steps_ = 0;
  saved_at_ = std::chrono::steady_clock::now();
}

void Backup::finish() const {
  if (options_.delete_checkpoint && is_chief()) std::remove(path_.c_str());
}

}  // namespace cornu::detail

namespace cornu {

BackupAndRestore::BackupAndRestore(const Options& options) : options_(options) {
  if (options.backup_dir.empty()) throw ValueError("BackupAndRestore needs a `backup_dir`.");
  detail::require_positive("save_freq", static_cast<double>(options.save_freq.value_or(1)));
  detail::require_non_negative("save_seconds", options.save_seconds.value_or(0));
}

}  // namespace cornu
