#include "named/named_inputs.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cornu/data/text.h"
#include "cornu/layers/internal/string_inputs.h"
#include "named/input_columns.h"
#include "tables/identifiers.h"
#include "tables/table_targets.h"
#include "vectors.h"

namespace cornu::detail {
namespace {

/// One cell, as its text and as the number that it spells; NaN if none.
struct NamedCell {
  std::string text;
  double number = NAN;
};

template <typename T>
std::optional<T> spelt_by(std::string_view text) {
  T value = {};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

/// The digits count first, since a double would round a long code.
std::optional<std::int64_t> integer_in(const NamedCell& cell) {
  if (const auto exact = spelt_by<std::int64_t>(cell.text)) return exact;
  const bool is_whole = std::abs(cell.number) <= 0x1p53 && cell.number == std::trunc(cell.number);
  return is_whole ? std::optional(std::llround(cell.number)) : std::nullopt;
}

/// The cells of all samples, from which it makes the inputs of any batch.
class NamedInputs {
 public:
  using CellAt = FunctionRef<NamedCell(std::int64_t sample, std::size_t column)>;
  using PlaceOf = FunctionRef<std::string(std::int64_t sample, std::size_t column)>;

  NamedInputs(Ref<Network> network, std::int64_t count,
              const std::vector<std::vector<std::size_t>>& columns, CellAt cell_at,
              PlaceOf place_of)
      : network_(std::move(network)) {
    for (std::size_t i = 0; const Tensor& declared : network_->inputs().flatten()) {
      inputs_.push_back(read(declared.spec(), count, columns[i++], cell_at, place_of));
    }
  }

  Tree operator()(const Tensor& numbers) const {
    const std::vector<std::int64_t> samples = numbers.to_vector<std::int64_t>();
    std::vector<Tensor> batch;
    for (const Input& input : inputs_) {
      if (input.numbers.defined()) {
        batch.push_back(rows_at(input.numbers, samples));
        continue;
      }
      const std::int64_t width = input.sample.size();
      std::vector<std::string_view> strings;
      for (const std::int64_t sample : samples)
        std::copy_n(input.strings.begin() + sample * width, width, std::back_inserter(strings));
      batch.push_back(encode_strings(*network_, batch.size(), strings,
                                     input.sample.inserting(0, std::ssize(samples))));
    }
    return batch.size() == 1 ? Tree(batch[0]) : Tree(batch);
  }

 private:
  struct Input {
    Shape sample;
    std::vector<std::string> strings = {};
    Tensor numbers = {};
  };

  static Input read(const TensorSpec& spec, std::int64_t count,
                    const std::vector<std::size_t>& columns, CellAt cell_at, PlaceOf place_of) {
    const Shape declared = keras_shape(spec).slice(1);
    Input input = {declared.is_known() ? declared : Shape{std::ssize(columns)}};
    std::vector<double> reals;
    std::vector<std::int64_t> integers;
    for (std::int64_t sample = 0; sample < count; ++sample) {
      for (const std::size_t column : columns) {
        NamedCell cell = cell_at(sample, column);
        if (is_string_spec(spec)) {
          input.strings.push_back(std::move(cell.text));
        } else if (is_floating(spec.dtype) && !std::isnan(cell.number)) {
          reals.push_back(cell.number);
        } else if (const std::optional<std::int64_t> integer = integer_in(cell)) {
          integers.push_back(*integer);
        } else {
          throw ValueError(place_of(sample, column), ": expected a ",
                           is_floating(spec.dtype) ? "" : "whole ", "number, but found ",
                           quote(cell.text), '.');
        }
      }
    }
    if (is_string_spec(spec)) return input;
    const Tensor values = is_floating(spec.dtype) ? vector_of(reals) : vector_of(integers);
    input.numbers = reshape(cast(values, spec.dtype), input.sample.inserting(0, count));
    return input;
  }

  Ref<Network> network_;
  std::vector<Input> inputs_;
};

Samples named_samples(NamedInputs inputs, std::int64_t count, const Tensor& y,
                      std::function<std::string(std::int64_t)> name_of) {
  const Tensor numbers = vector_of(all_indices(count));
  Samples samples = samples_in_memory(y.defined() ? Tree{numbers, y} : Tree(std::vector{numbers}),
                                      std::move(name_of));
  samples.inputs_of = [shared = std::make_shared<const NamedInputs>(std::move(inputs))](
                          const Tensor& batch) { return (*shared)(batch); };
  return samples;
}

NamedCell named_cell(const Cell& cell) {
  if (!cell.number) return {cell.text, spelt_by<double>(cell.text).value_or(NAN)};
  return {std::isnan(*cell.number) ? "" : label_of(*cell.number), *cell.number};
}

void refuse_column_options(const EncoderOptions& given) {
  if (given.categories.empty() && given.numbers.empty() && given.words.empty() &&
      given.group.empty())
    return;
  throw ValueError("--categories, --numbers, --words and --group do not apply to a model that ",
                   "takes strings or has several inputs.");
}

}  // namespace

std::vector<std::string> named_columns(const EncoderState& state) {
  std::vector<std::string> columns;
  for (const std::string& input : state.model->network->input_names()) {
    const Config& fitted = state.stored.get("inputs").get(input);
    std::ranges::copy(fitted.is_null() ? std::vector{input} : strings_of(fitted),
                      std::back_inserter(columns));
  }
  return columns;
}

Tree encode_named(const EncoderState& state, std::span<const Row> rows,
                  const EncoderOptions& options) {
  const std::vector<std::string> targets = strings_of(state.stored.get("targets"));
  std::vector<OfferedColumn> offered;
  for (const auto& [name, cell] : rows[0]) {
    if (std::ranges::count(targets, name) + std::ranges::count(options.ignore, name) == 0)
      offered.push_back({name, std::isnan(named_cell(cell).number)});
  }
  const auto place_of = [&](std::int64_t row, std::size_t column) {
    return concat("row ", row + 1, ", ", quote(offered[column].name));
  };
  const auto cell_at = [&](std::int64_t row, std::size_t column) {
    const auto found = rows[row].find(offered[column].name);
    if (found == rows[row].end())
      throw ValueError(place_of(row, column), ": there is no such cell. Give an empty one as {}.");
    return named_cell(found->second);
  };
  const auto note = [&](const std::string& text) {
    options.on_note ? options.on_note(text) : warn(text);
  };
  const NamedInputs inputs(state.model->network, std::ssize(rows),
                           match_columns(state, offered, note), cell_at, place_of);
  return inputs(vector_of(all_indices(std::ssize(rows))));
}

Samples read_named_table(const DataRequest& request, Findings& findings) {
  refuse_column_options(request.options);
  SampleTable table(request);
  const CsvTable& csv = table.csv();
  std::vector<std::size_t> passed_over = find_targets(table);
  std::optional<TableTargets> targets;
  if (!passed_over.empty()) targets.emplace(table, passed_over).drop_incomplete_rows();
  std::ranges::copy(table.columns_named(request.options.ignore), std::back_inserter(passed_over));
  for (const std::string& name : strings_of(request.stored.get("targets"))) {
    if (const std::optional<std::size_t> column = csv.find(name)) passed_over.push_back(*column);
  }
  table.throw_problems();

  std::vector<std::size_t> places;  // In the table, of those that are offered.
  std::vector<OfferedColumn> offered;
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    if (std::ranges::count(passed_over, column) > 0) continue;
    places.push_back(column);
    offered.push_back(
        {csv.names()[column], csv.kind(column) != ColumnKind::numbers, is_key(csv, column)});
  }
  auto columns =
      match_columns(request.state, offered, [&](const std::string& text) { request.note(text); });

  const Ref<Network>& network = request.state.model->network;
  const std::vector<Tensor> declared = network->inputs().flatten();
  const std::vector<std::string> names = network->input_names();
  std::vector<bool> is_input(csv.names().size());
  std::map<std::size_t, std::span<const double>> numbers;
  Config sources = Config::dict();
  for (std::size_t i = 0; i < declared.size(); ++i) {
    std::vector<std::string> taken;
    for (std::size_t& column : columns[i]) {
      column = places[column];
      is_input[column] = true;
      taken.push_back(csv.names()[column]);
      if (is_string_spec(declared[i].spec())) continue;
      table.set_format(column, {.unit = ""});  // The model has been given plain numbers.
      numbers[column] = table.values(column, ColumnKind::numbers).values;
      if (table.is_in_doubt(column))
        table.require_values(column, ColumnKind::numbers, [](std::int64_t) { return true; }, "");
    }
    sources.set(names[i], list_of(taken));
  }
  table.throw_problems();

  const std::vector<std::int64_t>& rows = table.rows();
  const auto cell_at = [&](std::int64_t sample, std::size_t column) -> NamedCell {
    return {std::string(csv.cell(rows[sample], column)),
            numbers.contains(column) ? numbers[column][rows[sample]] : NAN};
  };
  const auto place_of = [&](std::int64_t sample, std::size_t column) {
    return csv.place(rows[sample], column);
  };
  findings.decisions = Config::dict({{"kind", "named"}, {"inputs", sources}});
  const Tensor y = targets ? targets->encode(rows, findings) : Tensor();
  findings.split =
      request.split(std::ssize(rows), {.classes = findings.class_ids, .is_random = true});
  Samples samples = named_samples({network, std::ssize(rows), columns, cell_at, place_of},
                                  std::ssize(rows), y, table.names_of(rows));
  if (request.purpose == Purpose::predict) table.add_ids(samples, is_input);
  return samples;
}

Samples read_named_texts(const DataRequest& request, const std::vector<std::string>& paths,
                         const Tensor& y, Findings& findings) {
  const auto columns =
      match_columns(request.state, {{"a file's text", true}}, [](const std::string&) {});
  const auto cell_at = [&](std::int64_t sample, std::size_t /*column*/) -> NamedCell {
    return {load_text(paths[sample], request.csv_options().encoding)};
  };
  const auto place_of = [&](std::int64_t sample, std::size_t /*column*/) {
    return quote(paths[sample]);
  };
  findings.modality = Modality::text;
  findings.decisions.set("kind", "named");
  return named_samples(
      {request.state.model->network, std::ssize(paths), columns, cell_at, place_of},
      std::ssize(paths), y, [paths](std::int64_t sample) { return paths[sample]; });
}

}  // namespace cornu::detail
