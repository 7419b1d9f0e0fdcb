#pragma once

#include <memory>
#include <string>

#include "cornu/data/csv.h"

namespace cornu {
namespace detail {
struct DataRequest;
}

/// Where samples are: a table, a file of arrays, a picture, a text, or a folder of such files.
/// Cheap to copy. A table is read once however often it is used, so it may come from a pipe.
class DataSource {
 public:
  /// What is at `path`. Of the options, texts take `encoding`, and only tables the others.
  DataSource(std::string path, CsvOptions options = {});
  /// What is at `path`.
  DataSource(const char* path) : DataSource(std::string(path)) {}
  /// A table that has been read.
  DataSource(const CsvTable& table);

  /// The path, or the table's name.
  const std::string& path() const;

 private:
  friend struct detail::DataRequest;
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace cornu
