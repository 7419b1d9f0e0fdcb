#include <algorithm>
#include <array>

#include "cornu/models/markup.h"
#include "cornu/models/model.h"

namespace cornu {
namespace {

using detail::concat;
using markup::character_count;
using markup::with_commas;
using Row = std::array<std::string, 3>;

std::int64_t count_elements(const std::vector<Variable>& variables, bool trainable) {
  std::int64_t count = 0;
  for (const Variable& variable : variables) {
    if (variable.trainable() == trainable) count += variable.shape().size();
  }
  return count;
}

Row row_of(const Layer& layer) {
  std::string shapes;
  for (const Shape& shape : layer.output_shapes()) {
    shapes += concat(shapes.empty() ? "" : ", ", shape);
  }
  return {concat(layer.name(), " (", layer.class_name(), layer.trainable() ? ")" : ", frozen)"),
          shapes.empty() ? "?" : shapes,
          layer.built() ? with_commas(layer.count_params()) : "unbuilt"};
}

std::string table(const std::vector<Row>& rows) {
  std::array<std::int64_t, 3> widths = {};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], character_count(row[i]));
  }
  const std::string gap = "   ";
  const std::string rule =
      std::string(widths[0] + widths[1] + widths[2] + 2 * gap.size(), '-') + '\n';
  std::string text;
  for (const Row& row : rows) {
    const auto padding = [&](std::size_t i) {
      return std::string(widths[i] - character_count(row[i]), ' ');
    };
    text += concat(row[0], padding(0), gap, row[1], padding(1), gap, padding(2), row[2], '\n');
    if (&row == &rows.front() || &row == &rows.back()) text += rule;
  }
  return text;
}

}  // namespace

std::string Model::summary() const {
  const Layer& root = *layer();
  std::vector<Row> rows = {{"Layer (type)", "Output shape", "Params"}};
  for (const Ref<Layer>& child : root.layers()) rows.push_back(row_of(*child));
  if (rows.size() == 1) {
    rows.push_back(row_of(root));
  } else {
    for (const TrackedVariable& own : root.tracked_variables()) {
      if (!own.in_keras_files) continue;
      const Shape& shape = own.variable.shape();
      rows.push_back({concat(own.name, " (weight)"), "", with_commas(shape.size())});
    }
  }
  const std::string head = concat("Model: \"", root.name(), "\"\n", table(rows));
  if (!root.built()) return head + "The weights are made at the first call.\n";
  const std::int64_t trainable = count_elements(root.weights(), true);
  const std::int64_t fixed = count_elements(root.weights(), false);
  return concat(head, "Total params: ", with_commas(trainable + fixed),
                "\nTrainable params: ", with_commas(trainable),
                "\nNon-trainable params: ", with_commas(fixed), '\n');
}

}  // namespace cornu
