#include "cornu/data/csv.h"

#include <cstdlib>

#include "cornu/data/text.h"
#include "cornu/framework/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu;
  const CsvTable table = CsvTable::from_text("input", {reinterpret_cast<const char*>(data), size});
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    split_words(csv_cell(table.names()[column]));
    const Categories labels = table.categories(column);
    for (const std::int32_t id : labels.ids) {
      if (id >= std::ssize(labels.names)) std::abort();
    }
    if (table.kind(column) == ColumnKind::numbers) table.numbers(column);
    if (table.kind(column) == ColumnKind::dates) table.days(column);
  }
  table.column("a");
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
