// A model's outputs, as CSV or as arrays.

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
#include "samples/data_request.h"

namespace cornu::cli {
namespace {

/// Gives `use` the outputs for the first batch, and then for one or more batches at a time.
void for_each_prediction(const Model& model, const Samples& samples, std::int64_t batch_size,
                         FunctionRef<void(const Tree&)> use) {
  if (!samples.read_run) {
    const Ref<DatasetIterator> batches = samples.batches(batch_size).iterator();
    while (const std::optional<Tree> batch = batches->next()) {
      use(model.predict_on_batch((*batch)[0]));
    }
    return;
  }
  // Enough to repay a call of `predict`, and little enough to stay in the caches.
  constexpr std::size_t kRunBytes = std::size_t{1} << 20;
  std::int64_t run = batch_size;
  for (std::int64_t first = 0; first < samples.count();) {
    const std::int64_t count = std::min(run, samples.count() - first);
    const Tree inputs = samples.read_run(first, count)[0];
    const Tree outputs = model.predict(inputs, {.batch_size = batch_size});
    use(outputs);
    if (first == 0) {
      std::size_t batch_bytes = 1;
      Tree{inputs, outputs}.for_each(
          [&](const Tensor& tensor) { batch_bytes += tensor.bytes().size(); });
      run *= 1 + static_cast<std::int64_t>(kRunBytes / batch_bytes);
    }
    first += count;
  }
}

/// All of a model's outputs side by side, in one row for each sample.
Tensor as_rows(const Tree& outputs) {
  std::vector<Tensor> parts;
  outputs.for_each([&](const Tensor& output) {
    if (output.rank() == 0)
      throw ShapeError("an output is a single number for a whole batch, so it has no rows.");
    parts.push_back(
        reshape(cast(output, DType::float32), {output.dim(0), output.shape().slice(1).size()}));
  });
  return concatenate(parts, 1);
}

class PredictionTable {
 public:
  PredictionTable(const Model& model, const Samples& samples)
      : samples_(samples), format_(stored_format(model)), classes_(class_names_of(model)) {}

  /// The lines for the next batch, after the header if it is the first.
  std::string lines_for(const Tree& outputs) {
    const Tensor rows = classes_.empty() ? as_rows(outputs) : probabilities(as_rows(outputs));
    std::string text = written_ == 0 ? header(rows.dim(1)) : "";
    for (std::int64_t i = 0; i < rows.dim(0); ++i, ++written_) {
      const std::span values = rows.values<float>().subspan(i * rows.dim(1), rows.dim(1));
      for (; next_empty_ != samples_.empty_rows.end() && *next_empty_ == written_; ++next_empty_) {
        text += id_cell(/*is_empty=*/true) +
                std::string(values.size() - (classes_.empty() ? 1 : 0), ',') + '\n';
      }
      text += id_cell(/*is_empty=*/false);
      if (!classes_.empty()) text += likeliest(values) + ',';
      for (std::size_t j = 0; j < values.size(); ++j) {
        std::array<char, 32> digits = {};
        if (j > 0) text += ',';
        text.append(digits.data(),
                    std::to_chars(digits.data(), digits.data() + digits.size(), values[j]).ptr);
      }
      text += '\n';
    }
    return text;
  }

 private:
  /// The start of the next line. Rows count from 1, with the empty ones.
  std::string id_cell(bool is_empty) const {
    if (samples_.id_name.empty()) return "";
    if (samples_.id_of) return (is_empty ? "" : csv_cell(samples_.id_of(written_))) + ',';
    return concat(1 + written_ + (next_empty_ - samples_.empty_rows.begin()), ',');
  }

  Tensor probabilities(Tensor scores) const {
    const bool is_binary = scores.dim(1) == 1;
    if (format_.get("logits") == Config(true))
      scores = is_binary ? sigmoid(scores) : softmax(scores);
    if (is_binary) scores = concatenate({1 - scores, scores}, 1);
    if (scores.dim(1) == std::ssize(classes_)) return scores;
    throw ShapeError("the model names ", classes_.size(), " classes, but gives ", scores.dim(1),
                     " values for a sample.");
  }

  std::string likeliest(std::span<const float> values) const {
    if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) return "";
    return csv_cell(classes_[std::ranges::max_element(values) - values.begin()]);
  }

  std::string header(std::int64_t width) const {
    std::vector<std::string> names = strings_of(format_.get("targets"));
    if (!classes_.empty()) {
      if (names.size() != 1) names = {"class"};
      for (const std::string& name : classes_) names.push_back("P(" + name + ')');
    } else if (std::ssize(names) != width) {
      names.clear();
      for (std::int64_t i = 0; i < width; ++i) names.push_back(concat("output_", i));
    }
    std::string line = csv_cell(samples_.id_name);
    for (const std::string& name : names) line += (line.empty() ? "" : ",") + csv_cell(name);
    return line + '\n';
  }

  const Samples& samples_;
  Config format_;
  std::vector<std::string> classes_;
  std::int64_t written_ = 0;
  std::vector<std::int64_t>::const_iterator next_empty_ = samples_.empty_rows.begin();
};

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
  return line == header || line == header.substr(id_size) || line == "row," + last ||
         last.starts_with("P(") || line.starts_with("output_0") || line.starts_with("row,output_0");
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
  PredictionTable table(model, samples);
  std::string text;
  for_each_prediction(model, samples, batch_size, [&](const Tree& outputs) {
    text += table.lines_for(outputs);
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
  for_each_prediction(model, samples, batch_size, [&](const Tree& outputs) {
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
