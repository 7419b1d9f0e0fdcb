#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "callbacks/paths.h"
#include "cornu/framework/operand.h"
#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"

namespace cornu {
namespace {

std::string quoted(std::string_view text, char separator) {
  if (text.find_first_of(std::string("\"\r\n") + separator) == std::string_view::npos) {
    return std::string(text);
  }
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

/// `name`, kept from being read as a formula by a spreadsheet.
std::string as_text(const std::string& name) {
  return name.find_first_of("=+-@\t\r") == 0 ? '\'' + name : name;
}

/// Cuts the file to `size` bytes, which drops what an interrupted run wrote after its last backup,
/// and appends `text`.
void write_from(const std::string& path, std::int64_t size, std::string_view text) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "ae"),
                                                             std::fclose);
  if (!file || ftruncate(fileno(file.get()), size) != 0 ||
      std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    throw FileError('"', path, "\": cannot write the log: ", std::strerror(errno), '.');
  }
}

}  // namespace

CSVLogger::CSVLogger(const Options& options)
    : options_(options), file_size_(add_state("file_size", tensor(0, DType::int64))) {
  if (options.filename.empty()) throw ValueError("CSVLogger needs a `filename`.");
}

void CSVLogger::on_train_begin() {
  detail::prepare_to_write(options_.filename);
  file_size_.assign(options_.append ? detail::file_size(options_.filename).value_or(0) : 0);
  columns_.clear();
}

void CSVLogger::on_epoch_end(std::int64_t epoch, Logs& logs) {
  if (columns_.empty()) {
    for (const auto& [name, value] : logs) {
      columns_.push_back(name);
      // This epoch may have had no validation.
      const std::string validation_name = "val_" + name;
      if (params().validates && model().get_metric(name) && !logs.contains(validation_name)) {
        columns_.push_back(validation_name);
      }
    }
    std::ranges::sort(columns_);
  }
  const char separator = options_.separator;
  const Config values = to_config(logs);
  std::string header = "epoch";
  std::string row = detail::concat(epoch);
  for (const std::string& name : columns_) {
    header += separator + quoted(as_text(name), separator);
    row += separator + quoted(values.contains(name) ? values[name].to_json() : "NA", separator);
  }
  // A file that has been deleted or cut meanwhile starts again.
  auto size = file_size_.value().item<std::int64_t>();
  if (size > detail::file_size(options_.filename).value_or(0)) size = 0;
  const std::string text = (size == 0 ? header + '\n' : "") + row + '\n';
  write_from(options_.filename, size, text);
  file_size_.assign(size + std::ssize(text));
}

}  // namespace cornu
