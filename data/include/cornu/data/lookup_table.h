#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `LookupTable::from_text_file`.
struct TextTableOptions {
  static constexpr int whole_line = -2;   ///< As a column: the line, uncut.
  static constexpr int line_number = -1;  ///< As a column: the line's number, from 0.

  int key_column = whole_line;            ///< Counts from 0.
  int value_column = line_number;         ///< Likewise.
  std::string key_dtype = "string";       ///< Or "int64".
  std::string value_dtype = "int64";      ///< Or "int32", "float32", "float64" or "string".
  char delimiter = '\t';                  ///< Between columns.
  std::optional<std::int64_t> size = {};  ///< How many lines to read; by default all.
  Config default_value = {};  ///< For a key that is absent; by default -1, or "" for strings.
  bool keep_spaces = false;   ///< Whether spaces around a string are part of it.
};

/// A fixed map, such as a vocabulary. Cheap to copy, and safe to share between threads.
///
///     LookupTable ids = LookupTable::from_text_file("vocabulary.txt");
///     Tensor sentence = ids.lookup({"to", "be"});
class LookupTable {
 public:
  /// One entry for each line of a UTF-8 file. Throws `FileError`, with the line, for a value that
  /// is not of its dtype, a key with two values, a missing column, or fewer lines than `size`.
  static LookupTable from_text_file(const std::string& path, const TextTableOptions& options = {});

  /// The numbers under integer keys, in their shape. Works in a graph function too. Like the
  /// others, throws `TypeError` if the table's keys or values are of another kind.
  Tensor lookup(const Tensor& keys) const;
  /// The numbers under strings, as a vector.
  Tensor lookup(const std::vector<std::string>& keys) const;
  /// The strings under integer keys, in row-major order.
  std::vector<std::string> lookup_strings(const Tensor& keys) const;
  /// The strings under strings.
  std::vector<std::string> lookup_strings(const std::vector<std::string>& keys) const;

  /// The number of entries.
  std::int64_t size() const;

 private:
  struct Entries;

  explicit LookupTable(std::shared_ptr<const Entries> entries) : entries_(std::move(entries)) {}

  std::shared_ptr<const Entries> entries_;
};

}  // namespace cornu
