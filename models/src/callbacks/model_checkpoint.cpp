#include <array>
#include <charconv>

#include "callbacks/callback_list.h"
#include "callbacks/paths.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/operand.h"
#include "cornu/models/callbacks.h"

namespace cornu {
namespace {

using detail::concat;

/// `number` in one of Python's formats: "", "d", "03d", ".2f" or ".2e".
std::string formatted(double number, std::string_view format) {
  if (format.empty()) return concat(number);
  constexpr int kMostDigits = 20;
  const char kind = format.back();
  const bool is_whole = kind == 'd' && (format[0] == '0' || format.size() == 1);
  const bool is_real = (kind == 'f' || kind == 'e') && format[0] == '.';
  int digits = 0;
  const char* const last = &format.back();
  if (!(is_whole || is_real) ||
      (format.size() > 1 && std::from_chars(&format[1], last, digits).ptr != last) || digits < 0 ||
      digits > kMostDigits) {
    throw ValueError("expected a format like 03d, .2f or .2e in `filepath`, found \"", format, '"');
  }
  std::array<char, 400> buffer{};  // The largest double has 309 digits.
  const auto style = kind == 'e' ? std::chars_format::scientific : std::chars_format::fixed;
  std::string text(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), number, style, is_real ? digits : 0).ptr);
  if (is_whole && std::ssize(text) < digits) text.insert(0, digits - text.size(), '0');
  return text;
}

/// `pattern` with each "{name}" or "{name:format}" replaced by `number_called(name)`.
std::string filled(std::string_view pattern, FunctionRef<double(std::string_view)> number_called) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) return std::string(pattern);
  const std::size_t close = pattern.find('}', open);
  if (close == std::string_view::npos) throw ValueError("`filepath` has a { without a }.");
  const std::string_view field = pattern.substr(open + 1, close - open - 1);
  const std::string_view name = field.substr(0, field.find(':'));
  const std::string_view format = field.substr(std::min(name.size() + 1, field.size()));
  return concat(pattern.substr(0, open), formatted(number_called(name), format),
                filled(pattern.substr(close + 1), number_called));
}

}  // namespace

ModelCheckpoint::ModelCheckpoint(const Options& options)
    : MonitorCallback(options.monitor, options.mode),
      options_(options),
      unsaved_batches_(add_state("unsaved_batches", tensor(0, DType::int64))) {
  const std::string example = filled(options.filepath, [](std::string_view) { return 0.0; });
  const bool fits = options.save_weights_only
                        ? example.ends_with(".weights.h5")
                        : example.ends_with(".keras") || example.ends_with(".h5");
  if (!fits) {
    throw ValueError("expected a `filepath` that ends in ",
                     options.save_weights_only ? ".weights.h5" : ".keras or .h5", ", found \"",
                     options.filepath, '"');
  }
  detail::require_positive("save_freq", static_cast<double>(options.save_freq.value_or(1)));
  if (options.save_freq && options.save_best_only && options.monitor.starts_with("val_")) {
    throw ValueError("\"", options.monitor, "\" is known only after an epoch. Leave out ",
                     "`save_freq`, or change `monitor`.");
  }
  reset_best(options.initial_value_threshold);
}

void ModelCheckpoint::on_train_begin() {
  // Finds an unwritable path now, unless the folder depends on results.
  const std::string& pattern = options_.filepath;
  if (pattern.find('/', pattern.find('{')) != std::string::npos) return;
  const std::string example = filled(pattern, [](std::string_view) { return 0.0; });
  detail::prepare_to_write(example);
  model().check_save(example);
}

void ModelCheckpoint::on_train_batch_begin(std::int64_t batch) { first_batch_ = batch; }

void ModelCheckpoint::on_train_batch_end(std::int64_t batch) {
  if (!options_.save_freq) return;
  unsaved_batches_.assign_add(batch + 1 - first_batch_);
  if (unsaved_batches_.value().item<std::int64_t>() < *options_.save_freq) return;
  unsaved_batches_.assign(0);
  Logs logs = model().get_metrics_result();
  logs.set("batch", static_cast<double>(batch + 1));
  save(logs);
}

void ModelCheckpoint::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) {
  if (!options_.save_freq) save(logs);
}

void ModelCheckpoint::save(const Logs& logs) {
  if (options_.save_best_only) {
    const std::optional<double> value = monitored(logs);
    if (!value || !is_new_best(*value)) return;
  }
  const std::int64_t epoch = params().epoch + 1;
  const std::string path = filled(options_.filepath, [&](std::string_view name) {
    return name == "epoch" ? static_cast<double>(epoch) : logs[name];
  });
  detail::prepare_to_write(path);
  model().save(path);
  if (options_.verbose > 0) detail::print_line(concat("Epoch ", epoch, ": saved ", path));
}

}  // namespace cornu
