#include "cornu/features/encoder.h"

#include <algorithm>
#include <cmath>

#include "cornu/data/text.h"
#include "cornu/framework/ops/array.h"
#include "cornu/layers/internal/string_inputs.h"
#include "cornu/models/internal/origin.h"
#include "data_request.h"
#include "named/named_inputs.h"

namespace cornu {
namespace detail {
namespace {

constexpr int kFormatVersion = 2;

Config decisions_of(const Model& model) {
  const Config* const stored = model.metadata().find("data");
  if (stored == nullptr || !stored->contains("kind") || !stored->contains("version")) return {};
  if ((*stored)["version"].integer() > kFormatVersion) {
    throw UnsupportedError("a later cornu wrote how this model's data are read. Update cornu.");
  }
  return *stored;
}

ModelInterface interface_of(const Model& model) {
  return {model.layer().as<Network>(), model.get_compile_config().get("loss").to_json(),
          comes_from_keras(model)};
}

/// Such samples have no loss. The caller may count them as mistakes.
Samples without_unknown_classes(const Samples& all, const std::vector<std::int64_t>& unknown) {
  if (unknown.empty()) return all;
  std::vector<std::int64_t> known;
  for (std::int64_t i = 0; i < all.count(); ++i) {
    if (!std::ranges::binary_search(unknown, i)) known.push_back(i);
  }
  Samples samples = all.at(std::move(known));
  samples.of_unknown_classes = std::ssize(unknown);
  return samples;
}

Tensor encode_texts(const Config& stored, std::span<const Row> rows) {
  const auto ids_of = text_encoder(stored);
  std::vector<Tensor> texts;
  for (const Row& row : rows) {
    if (row.size() != 1 || row.begin()->second.number)
      throw ValueError(
          "this model reads texts, so each row must have one cell, which is a string.");
    texts.push_back(ids_of(row.begin()->second.text));
  }
  return stack(texts);
}

/// Rows as a table, so that they are read by the same rules as a file.
struct RowTable {
  RowTable(const EncoderState& state, std::span<const Row> rows)
      : cells(rows.size(), std::vector<std::string>(rows[0].size())) {
    for (const auto& [name, cell] : rows[0]) names.push_back(name);
    std::vector<bool> holds_amounts(names.size());
    for (std::size_t j = 0; j < names.size(); ++j) {
      holds_amounts[j] = std::ranges::any_of(
          state.columns, [key = fold_text(names[j])](const InputColumn& column) {
            return column.is_numeric() && column.folded_name == key;
          });
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!std::ranges::equal(rows[i], names, {}, &Row::value_type::first))
        throw ValueError("row ", i + 1,
                         " has other names than the first: give an empty cell as {}.");
      for (std::size_t j = 0; const auto& [name, cell] : rows[i]) {
        if (cell.number && holds_amounts[j]) {
          // As text, its decimal point could be taken for the training table's mark of thousands.
          numbers.try_emplace(j, rows.size(), NAN).first->second[i] = *cell.number;
        } else {
          cells[i][j] = cell.number ? label_of(*cell.number) : cell.text;
        }
        ++j;
      }
    }
  }

  std::vector<std::string> names;
  std::vector<std::vector<std::string>> cells;
  std::map<std::size_t, std::vector<double>> numbers;
};

}  // namespace

bool ModelInterface::loss_mentions(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](auto word) { return loss.find(word) != loss.npos; });
}

EncoderState::EncoderState(Config decisions, std::optional<ModelInterface> served)
    : stored(std::move(decisions)),
      model(std::move(served)),
      classes(std::make_shared<const std::vector<std::string>>(strings_of(stored.get("classes")))) {
  if (stored.contains("columns")) columns = columns_from(stored);
}

bool EncoderState::has_named_inputs() const {
  if (!model || !model->network || stored.contains("columns")) return false;
  return model->network->inputs().flatten().size() > 1 || has_one_string_input();
}

bool EncoderState::has_one_string_input() const {
  const std::vector<Tensor> inputs =
      model && model->network ? model->network->inputs().flatten() : std::vector<Tensor>();
  return inputs.size() == 1 && is_string_spec(inputs[0].spec());
}

}  // namespace detail

using detail::EncoderState;
using detail::Purpose;

Encoder::Encoder() : state_(std::make_shared<const EncoderState>(Config(), std::nullopt)) {}

Encoder::Encoder(const Model& model)
    : state_(std::make_shared<const EncoderState>(detail::decisions_of(model),
                                                  detail::interface_of(model))) {}

TrainingData Encoder::fit(const DataSource& data, const EncoderOptions& options) {
  const detail::DataRequest request = {data, options, Purpose::fit, *state_};
  detail::Findings findings;
  const Samples all = read_samples(request, findings);
  if (!findings.class_ids.empty()) describe_classes(request, findings);

  Config decisions = state_->stored;
  if (decisions.is_null() && findings.decisions.is_dict()) {
    decisions = findings.decisions.set("version", detail::kFormatVersion);
    if (state_->model)
      decisions.set("logits", state_->model->loss_mentions({"\"from_logits\": true"}));
  } else if (options.image_recipe && request.was_made_for("images")) {
    decisions.set("recipe", findings.decisions["recipe"]);
  }
  TrainingData result = {all, {}, static_cast<const DataDescription&>(findings)};
  if (!findings.split.validation.empty()) {
    result.training = all.at(std::move(findings.split.training));
    result.validation = all.at(std::move(findings.split.validation));
  }
  state_ = std::make_shared<const EncoderState>(std::move(decisions), state_->model);
  return result;
}

void Encoder::store_in(Model& model) const {
  if (state_->stored.is_null()) return;
  Config metadata = model.metadata().is_null() ? Config::dict() : model.metadata();
  if (!metadata.is_dict())
    throw UsageError("the model's metadata are no dictionary, so an encoder has no place in them.");
  model.set_metadata(metadata.set("data", state_->stored));
}

namespace {

Samples read_as_decided(const detail::DataRequest& request) {
  if (request.is_new()) throw UsageError("this encoder has decided nothing yet. Call fit first.");
  detail::Findings findings;
  const Samples samples = read_samples(request, findings);
  return detail::without_unknown_classes(samples, findings.of_unknown_classes);
}

}  // namespace

Samples Encoder::read(const DataSource& data, const EncoderOptions& options) const {
  return read_as_decided({data, options, Purpose::evaluate, *state_});
}

Samples Encoder::read_inputs(const DataSource& data, const EncoderOptions& options) const {
  return read_as_decided({data, options, Purpose::predict, *state_});
}

Tensor Encoder::encode(std::span<const Row> rows, const EncoderOptions& options) const {
  const Tree inputs = encode_inputs(rows, options);
  if (!inputs.is_tensor())
    throw UsageError("encode: this model has several inputs. Call encode_inputs.");
  return inputs;
}

Tree Encoder::encode_inputs(std::span<const Row> rows, const EncoderOptions& options) const {
  if (rows.empty()) throw ValueError("encode: there are no rows.");
  if (state_->has_named_inputs()) return detail::encode_named(*state_, rows, options);
  const Config& stored = state_->stored;
  if (stored.get("kind") == Config("text")) return detail::encode_texts(stored, rows);
  if (state_->columns.empty())
    throw UsageError("encode: this encoder was not fitted to a table, so it knows no columns.");
  detail::RowTable table(*state_, rows);
  CsvOptions dialect;
  for (const detail::InputColumn& column : state_->columns) {
    if (column.is_numeric()) dialect.delimiter = column.format.delimiter;
  }
  const DataSource source = CsvTable::from_cells("rows", table.names, table.cells, dialect);
  const Samples samples = read_as_decided({.source = source,
                                           .options = options,
                                           .purpose = Purpose::predict,
                                           .state = *state_,
                                           .given_numbers = std::move(table.numbers)});
  return samples.first(samples.count()).x;
}

const std::vector<std::string>& Encoder::classes() const { return *state_->classes; }

std::vector<std::string> Encoder::targets() const {
  std::vector<std::string> names = detail::strings_of(state_->stored.get("targets"));
  if (const Config* const horizon = state_->stored.find("horizon")) {
    for (std::string& name : names) name += detail::concat('+', horizon->integer());
  }
  return names;
}

std::vector<EncodedColumn> Encoder::columns() const {
  std::vector<EncodedColumn> columns;
  if (state_->has_named_inputs()) {
    for (const std::string& name : detail::named_columns(*state_)) columns.push_back({name, {}});
  }
  std::map<std::string, std::size_t> places;
  std::int64_t position = 0;
  for (const detail::InputColumn& input : state_->columns) {
    const auto [place, is_first] = places.emplace(input.name, columns.size());
    if (is_first) columns.push_back({input.name, {}});
    for (std::int64_t i = 0; i < input.width; ++i)
      columns[place->second].positions.push_back(position++);
  }
  return columns;
}

std::optional<Threshold> Encoder::threshold() const {
  const Config* const stored = state_->stored.find("threshold");
  if (stored == nullptr) return std::nullopt;
  return Threshold{(*stored)["positive"].string(), (*stored)["probability"].real()};
}

void Encoder::set_threshold(const Threshold& threshold) {
  if (classes().size() != 2)
    throw ValueError("--threshold needs a model of two named classes, but this has ",
                     classes().size(), '.');
  if (!(threshold.probability >= 0 && threshold.probability <= 1))
    throw ValueError("--threshold must be from 0 to 1, but is ", threshold.probability);
  const auto positive =
      std::ranges::find(classes(), category_key(threshold.positive), category_key);
  if (positive == classes().end()) {
    throw ValueError("--positive must be one of ", detail::listed(classes()), ", but is ",
                     detail::quote(threshold.positive));
  }
  Config decisions = state_->stored;
  decisions.set("threshold",
                Config::dict({{"positive", *positive}, {"probability", threshold.probability}}));
  state_ = std::make_shared<const EncoderState>(std::move(decisions), state_->model);
}

}  // namespace cornu
