// Whatever is written in one of the formats is read back exactly, and whatever is damaged is read
// or refused with one of cornu's errors. fuzz/ searches for more of the second kind.

#include <algorithm>

#include "cornu/data/array_file.h"
#include "cornu/data/csv.h"
#include "cornu/data/idx.h"
#include "cornu/data/numpy.h"
#include "cornu/models/model.h"
#include "support/files.h"
#include "support/property.h"

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using detail::concat;

int below(std::size_t count) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, static_cast<int>(count)));
}

std::string one_of(const std::vector<std::string>& choices) {
  return choices[below(choices.size())];
}

std::string damaged(std::string bytes) {
  for (int edits = 1 + below(3); edits > 0 && !bytes.empty(); --edits) {
    const std::string inserted =
        one_of({"", "\"", ",", "\n", "9", "-", "\xff", "\0"s, "99999999999"});
    bytes.replace(below(bytes.size()), below(3), inserted);
  }
  return bytes;
}

/// Any other exception, or a crash, fails the test.
void read_or_refuse(FunctionRef<void()> read) {
  try {
    read();
  } catch (const Error& error) {
    RC_ASSERT(*error.what() != '\0');
  }
}

struct SavedTable {
  SavedTable() {
    const std::string delimiter = one_of({",", ";", "\t"});
    const std::string line_end = one_of({"\n", "\r\n", "\r"});
    const std::string decimal = one_of({".", ","});
    const bool quotes_all = below(2) == 0;
    const auto cell = [&](const std::string& value) {
      if (!quotes_all && value.find_first_of(delimiter + "\"\n") == std::string::npos) return value;
      std::string escaped;
      for (const char letter : value) escaped.append(letter == '"' ? 2 : 1, letter);
      return '"' + escaped + '"';
    };
    text = one_of({"", "\ufeff"}) + one_of({"", "A title" + line_end}) + cell("size") + delimiter +
           cell("label");
    for (int rows = 2 + below(8); rows > 0; --rows) {
      const int whole = below(2000) - 1000;
      const int quarters = below(4);
      numbers.push_back(whole + (whole < 0 ? -0.25 : 0.25) * quarters);
      labels.push_back(one_of({"a", "é", "x y"}) + one_of({"", ",", ";", "\t", "\"", "\n", "|"}) +
                       'z');
      text += line_end + one_of({"", "", line_end}) + cell(concat(whole, decimal, 25 * quarters));
      text += delimiter + cell(labels.back());
    }
    text += one_of({"", line_end});
  }

  std::string text;
  std::vector<double> numbers;
  std::vector<std::string> labels;
};

TEST(CsvProperties, ATableIsReadBackInAnyDialect) {
  check_property(1000, 100, [] {
    const SavedTable saved;
    RC_LOG() << saved.text;
    const CsvTable table = CsvTable::from_text("t.csv", saved.text);
    RC_ASSERT(table.numbers(table.column("size")) == saved.numbers);
    for (std::int64_t row = 0; row < table.size(); ++row)
      RC_ASSERT(table.cell(row, 1) == saved.labels[row]);
  });
}

TEST(CsvProperties, ADamagedTableIsReadOrRefused) {
  check_property(1000, 100, [] {
    const std::string text = damaged(SavedTable().text);
    read_or_refuse([&] {
      const CsvTable table = CsvTable::from_text("t.csv", text);
      RC_ASSERT(std::ssize(table.categories(table.names().size() - 1).ids) == table.size());
      RC_ASSERT(std::ssize(table.numbers(0)) == table.size());
    });
  });
}

/// An array of three axes whose elements count upward, as 16-bit integers.
struct CountingArray {
  std::string bytes(bool big_endian, bool fortran_order) const {
    std::string all;
    for (std::int64_t i = 0; i < shape.size(); ++i) {
      const std::int64_t transposed =
          (i % shape[0] * shape[1] + i / shape[0] % shape[1]) * shape[2] + i / shape[0] / shape[1];
      const auto low = static_cast<char>(fortran_order ? transposed : i);
      all += big_endian ? "\0"s + low : low + "\0"s;
    }
    return all;
  }

  std::string as_npy() const {
    const bool big_endian = below(2) == 0;
    const bool fortran_order = below(2) == 0;
    const std::string header =
        concat("{'descr': '", big_endian ? '>' : '<', "i2',", one_of({"", " "}),
               "'fortran_order': ", fortran_order ? "True" : "False", ", 'shape': ", shape,
               one_of({"", ", "}), "}\n");
    return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header +
           bytes(big_endian, fortran_order);
  }

  std::string as_idx() const {
    std::string header = "\0\0\x0b\x03"s;
    for (const std::int64_t size : shape) header += "\0\0\0"s + static_cast<char>(size);
    return header + bytes(true, false);
  }

  void expect_rows(const Tensor& rows, std::int64_t first) const {
    RC_ASSERT(rows.shape() == shape.with(0, shape[0] - first));
    std::int64_t expected = first * shape[1] * shape[2];
    for (const std::int32_t value : rows.values<std::int32_t>()) RC_ASSERT(value == expected++);
  }

  Shape shape = {1 + below(5), below(5), 1 + below(5)};
};

TEST(ArrayProperties, AnArrayIsReadBackInAnyLayout) {
  const TemporaryFolder folder;
  check_property(200, 100, [&] {
    const CountingArray array;
    const std::string path = folder.write("a.npy", array.as_npy());
    const std::int64_t first = below(array.shape[0]);
    array.expect_rows(load_npy(path), 0);
    array.expect_rows(ArrayFile::npy(path).rows(first, array.shape[0] - first), first);
    const std::string idx = folder.write("a.idx", array.as_idx());
    array.expect_rows(load_idx(idx), 0);
    array.expect_rows(ArrayFile::idx(idx).rows(first, array.shape[0] - first), first);
  });
}

TEST(ArrayProperties, ADamagedArrayIsReadOrRefused) {
  const TemporaryFolder folder;
  check_property(500, 100, [&] {
    const CountingArray array;
    const std::string npy = folder.write("a.npy", damaged(array.as_npy()));
    const std::string idx = folder.write("a.idx", damaged(array.as_idx()));
    read_or_refuse([&] { load_npy(npy); });
    read_or_refuse([&] { ArrayFile::npy(npy).rows(0, 1); });
    read_or_refuse([&] { load_idx(idx); });
    read_or_refuse([&] { ArrayFile::idx(idx).rows(0, 1); });
  });
}

void collect_parts(Config& config, std::vector<Config*>& parts) {
  parts.push_back(&config);
  if (config.is_list()) {
    for (Config& item : config.items()) collect_parts(item, parts);
  } else if (config.is_dict()) {
    for (const auto& [key, value] : config.entries()) collect_parts(*config.find(key), parts);
  }
}

TEST(ConfigProperties, AnArchitectureWithAWrongPartIsLoadedOrRefused) {
  set_warning_handler([](std::string_view) {});  // That there are no weights.
  for (const char* path : {"fixtures/keras/keras3.json", "fixtures/keras/keras2.json"}) {
    const Config original = Config::from_json(read_file(path));
    check_property(400, 100, [&] {
      Config config = original;
      std::vector<Config*> parts;
      collect_parts(config, parts);
      const Config wrong =
          below(2) == 0 ? *parts[below(parts.size())]
                        : Config::from_json(one_of({"null", "0", "-1", "7", "0.5", "NaN", "true",
                                                    "\"\"", "[]", "{}", "[[]]", "[null]"}));
      *parts[below(parts.size())] = wrong;
      const std::string json = config.to_json();
      RC_ASSERT(Config::from_json(json).to_json() == json);
      read_or_refuse([&] { load_model(std::as_bytes(std::span(json))).summary(); });
    });
  }
}

}  // namespace
}  // namespace cornu::testing
