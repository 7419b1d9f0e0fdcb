#include "commands/predictions.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "console.h"
#include "cornu/data/array_file.h"
#include "cornu/data/numpy.h"
#include "cornu/data/text.h"
#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

std::string header_for(const Encoder& encoder, const Samples& samples, const Answer& answer) {
  const bool classifies = !encoder.classes().empty();
  std::string line = samples.id_name.empty() ? "" : csv_cell(samples.id_name) + ',';
  if (classifies)
    line += (encoder.targets().size() == 1 ? csv_cell(encoder.targets()[0]) : "class") + ',';
  for (const std::string& name : *answer.names)
    line += csv_cell(classifies ? "P(" + name + ')' : name) + ',';
  line.back() = '\n';
  return line;
}

void append_line(const Encoder& encoder, const Samples& samples, const Answer& answer,
                 std::string& text) {
  if (!samples.id_name.empty()) text += csv_cell(answer.id) + ',';
  if (!encoder.classes().empty()) text += csv_cell(answer.label) + ',';
  for (const float value : answer.values) {
    std::array<char, 32> digits = {};
    text.append(digits.data(),
                std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr) += ',';
  }
  text.append(answer.names->size() - answer.values.size(), ',').back() = '\n';
}

[[noreturn]] void refuse_to_replace(const std::string& path) {
  throw FileError("--out \"", path, "\" exists, and holds no predictions. Give another ",
                  "name, or --overwrite.");
}

bool has_content(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && std::filesystem::file_size(path) > 0;
}

/// Whether the file's header is one that this model or another gives its predictions.
bool holds_predictions(const std::string& path, std::string_view text, const Samples& samples) {
  std::string line;
  std::getline(std::ifstream(path), line);
  const std::string_view header = text.substr(0, text.find('\n'));
  const std::size_t id_size = samples.id_name.empty() ? 0 : csv_cell(samples.id_name).size() + 1;
  const std::string last = line.substr(line.rfind(',') + 1);
  const bool has_probabilities = last.starts_with("P(") && line.find(",P(") < line.rfind(",P(");
  return line == header || line == header.substr(id_size) || line == "row," + last ||
         has_probabilities || line.starts_with("output_0") || line.starts_with("row,output_0");
}

bool is_output_name(const std::string& name) {
  return name.size() > 1 && name[0] == 'y' &&
         name.find_first_not_of("0123456789", 1) == std::string::npos;
}

/// `output` with a row of NaN for each empty row of a table.
Tensor with_empty_rows(const Tensor& output, const Samples& samples) {
  if (samples.empty_rows.empty() || output.rank() == 0) return output;
  std::vector<std::int64_t> order;
  auto next_empty = samples.empty_rows.begin();
  for (std::int64_t i = 0; i < samples.count(); ++i) {
    for (; next_empty != samples.empty_rows.end() && *next_empty == i; ++next_empty) {
      order.push_back(samples.count());
    }
    order.push_back(i);
  }
  const Tensor blank = full(output.shape().with(0, 1), NAN);
  return gather(concatenate({output, blank}), Tensor::copy_of(order, {std::ssize(order)}));
}

}  // namespace

void write_predictions_csv(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite) {
  const Encoder encoder(model);
  std::string text;
  bool has_header = false;
  encoder.predict_each(model, samples, batch_size, [&](const Answer& answer) {
    if (answer.names->empty()) throw ShapeError("the model gives no values for a sample.");
    if (!std::exchange(has_header, true)) text = header_for(encoder, samples, answer);
    append_line(encoder, samples, answer, text);
    if (!path.empty()) return;
    std::fwrite(text.data(), 1, text.size(), stdout);
    text.clear();
  });
  if (path.empty()) return;
  if (!overwrite && has_content(path) && !holds_predictions(path, text, samples))
    refuse_to_replace(path);
  const bool replaces = has_content(path);
  save_text(path, text);
  if (replaces) print_note(concat("Replaced \"", path, "\"."));
}

void write_predictions_npz(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite) {
  std::vector<std::vector<Tensor>> pieces;  // For each output.
  predict_in_pieces(model, samples, batch_size, [&](const Tree& outputs) {
    std::size_t index = 0;
    outputs.for_each([&](const Tensor& output) {
      if (index == pieces.size()) pieces.emplace_back();
      // As in `Model::predict`, a single number for each batch gives a vector.
      const bool is_one_of_several = output.rank() == 0 && samples.count() > batch_size;
      pieces[index++].push_back(is_one_of_several ? reshape(output, {1}) : output);
    });
  });
  std::vector<std::pair<std::string, Tree>> arrays;
  for (std::vector<Tensor>& output : pieces) {
    arrays.emplace_back(
        concat('y', arrays.size()),
        with_empty_rows(output.size() == 1 ? output[0] : concatenate(output, 0), samples));
    output.clear();
  }
  if (!overwrite && has_content(path) &&
      !std::ranges::all_of(ArrayFile::npz_names(path), is_output_name)) {
    refuse_to_replace(path);
  }
  save_npz(path, Tree::dict(arrays));
}

}  // namespace cornu::cli
