// Samples from a table: the order in which its rows and columns are decided on.

#include <algorithm>

#include "named/named_inputs.h"
#include "tables/column_choice.h"
#include "tables/identifiers.h"
#include "tables/row_times.h"
#include "tables/table_inputs.h"
#include "tables/table_layers.h"
#include "tables/table_rows.h"
#include "tables/table_targets.h"
#include "tables/windows.h"
#include "vectors.h"

namespace cornu::detail {
namespace {

template <typename T>
std::vector<T> values_at(const std::vector<T>& all, std::span<const std::int64_t> indices) {
  std::vector<T> chosen;
  chosen.reserve(indices.size());
  for (const std::int64_t index : indices) chosen.push_back(all[index]);
  return chosen;
}

class TableReader {
 public:
  TableReader(const DataRequest& request, Findings& findings)
      : request_(request), findings_(findings), table_(request), csv_(table_.csv()) {}

  Samples read() {
    findings_.decisions = Config::dict({{"kind", "table"},
                                        {"imputes", request_.imputes()},
                                        {"labels_by_value", request_.labels_by_value()}});
    target_columns_ = find_targets(table_);
    is_decided() ? recall_columns() : choose_new_columns();
    if (!target_columns_.empty()) {
      drop_totals();
      targets_.emplace(table_, target_columns_);
      if (window() == 0) targets_->drop_incomplete_rows();
    }
    if (request_.is_new() && !request_.is_version1()) allow_words(table_, fresh_columns_);
    if (request_.is_new() && window() > 0 && targets_) add_targets_as_inputs();
    check_inputs(table_, columns());
    const std::vector<std::int32_t> groups = find_groups();
    table_.throw_problems();
    if (!is_decided()) check_column_count();

    Samples samples = window() > 0 ? read_windows(groups) : read_rows(groups);
    if (!is_decided()) store_decisions();
    if (request_.purpose == Purpose::predict) add_ids(samples);
    return samples;
  }

 private:
  bool is_decided() const { return request_.was_made_for("table"); }

  const std::vector<InputColumn>& columns() const {
    return is_decided() ? request_.state.columns : fresh_columns_;
  }

  std::int64_t window() const {
    return request_.stored.contains("window") ? request_.stored["window"].integer()
                                              : request_.options.window;
  }

  void recall_columns() {
    const EncoderOptions& options = request_.options;
    const std::vector<std::size_t> ignored = table_.columns_named(options.ignore);
    for (const InputColumn& column : columns()) {
      const std::optional<std::size_t> index = table_.require_column(column.name);
      if (!index) continue;
      table_.set_format(*index, column.format);
      const bool is_target = window() == 0 && std::ranges::count(target_columns_, *index) > 0;
      if (is_target || std::ranges::count(ignored, *index) > 0) {
        throw ValueError(quote(column.name),
                         " is an input of this model, so it can be neither a target nor ignored.");
      }
    }
    require_features(options.numbers, Feature::numbers, "--numbers");
    require_features(options.categories, Feature::labels, "--categories");
    require_features(options.words, Feature::words, "--words");
  }

  /// A model that exists takes each column as it did in training.
  void require_features(const std::vector<std::string>& names, Feature feature, const char* flag) {
    for (const std::size_t index : table_.columns_named(names)) {
      const auto is_taken_otherwise = [&](const InputColumn& column) {
        return column.feature != feature && !column.is_mixed && csv_.find(column.name) == index;
      };
      if (std::ranges::none_of(columns(), is_taken_otherwise)) continue;
      throw ValueError(flag, " cannot change how this model takes ", quote(csv_.names()[index]),
                       '.');
    }
  }

  void choose_new_columns() {
    fresh_columns_ = choose_columns(table_, target_columns_);
    if (request_.is_new()) return;
    // A model from elsewhere has been given plain numbers.
    for (const InputColumn& column : fresh_columns_)
      table_.set_format(csv_.column(column.name), {.unit = ""});
  }

  void add_targets_as_inputs() {
    for (const std::size_t column : target_columns_) {
      fresh_columns_.emplace_back(csv_.names()[column],
                                  targets_->are_classes() ? Feature::labels : Feature::numbers);
    }
  }

  void check_column_count() const {
    if (columns().empty())
      throw ValueError(quote(request_.path()), ": no column is left to predict from.");
    const Tree inputs = request_.inputs();
    const Shape given = {Shape::unknown, std::ssize(columns())};
    if (inputs.is_none() ||
        (inputs.is_tensor() && inputs.tensor().shape().is_compatible_with(given)))
      return;
    throw ShapeError(quote(request_.path()), ": the model takes ", describe(inputs),
                     ", but the table has ", counted(std::ssize(columns()), "column"),
                     " to predict from. --ignore leaves columns out.");
  }

  void drop_totals() {
    std::vector<std::size_t> used = target_columns_;
    for (const InputColumn& input : columns()) {
      const std::optional<std::size_t> index = csv_.find(input.name);
      if (index && input.feature == Feature::numbers) used.push_back(*index);
    }
    std::vector<std::span<const double>> amounts;
    for (const std::size_t column : used) {
      if (csv_.kind(column) == ColumnKind::numbers)
        amounts.emplace_back(table_.values(column, ColumnKind::numbers).values);
    }
    const std::vector<std::int64_t> totals = find_totals(csv_, amounts, !request_.is_version1());
    if (totals.empty()) return;
    table_.drop_rows([&](std::int64_t row) { return std::ranges::binary_search(totals, row); });
    request_.note(concat(
        "Left out row ", csv_.row_number(totals[0]), ", which holds the totals of other rows",
        totals.size() > 1 ? concat(", and ", totals.size() - 1, " more such.") : "."));
  }

  std::string group_name() const {
    return request_.stored.contains("group") ? request_.stored["group"].string()
                                             : request_.options.group;
  }

  /// The group of each row that is a sample, if there are groups. Empty cells are one.
  std::vector<std::int32_t> find_groups() {
    const auto column = group_name().empty() ? std::nullopt : table_.require_column(group_name());
    if (!column) return {};
    std::vector<std::int32_t> ids = values_at(csv_.categories(*column).ids, table_.rows());
    for (std::int32_t& id : ids) ++id;
    return ids;
  }

  void split(std::int64_t count, const SampleOrder& order) {
    const Holdout& holdout = request_.options.holdout;
    findings_.is_in_time_order =
        !order.times.empty() && order.groups.empty() && !holdout.keeps_order;
    const bool may_hold_out = request_.is_new() || holdout.share > 0 || holdout.folds > 0;
    if (findings_.is_in_time_order && may_hold_out && !when_.column.empty()) {
      request_.note(concat("The rows are in the order of ", quote(when_.column),
                           ", so validation takes the latest."));
    }
    findings_.split = request_.split(count, order);
  }

  /// Learns the features from the samples at the `training` indices, and reads those of all.
  Tensor read_features(const std::vector<std::int64_t>& training) {
    if (request_.is_new()) {
      fit_columns(
          table_, fresh_columns_,
          request_.is_version1() ? all_indices(csv_.size()) : values_at(table_.rows(), training));
      request_.note(counted(std::ssize(table_.rows()), "row") + '.');
      note_features(request_, fresh_columns_);
    }
    return read_inputs(table_, columns());
  }

  Samples read_rows(std::span<const std::int32_t> groups) {
    const Tensor y = targets_ ? targets_->encode(table_.rows(), findings_) : Tensor();
    const bool needs_times = request_.purpose == Purpose::fit && !request_.is_version1() &&
                             !request_.options.holdout.ignores_time;
    if (needs_times) when_ = find_time_order(table_, target_columns_);
    split(std::ssize(table_.rows()),
          {groups, when_.times, findings_.class_ids, /*is_random=*/true});

    const std::vector<std::int64_t>& training = findings_.split.training;
    const Tensor x = read_features(training);
    findings_.modality = Modality::table;
    findings_.input = {x.shape().without(0), DType::float32};
    if (request_.is_new()) {
      const bool takes_all = request_.is_version1() || findings_.split.validation.empty();
      const Tensor rows = takes_all ? x : rows_at(x, training);
      const Tensor targets = takes_all ? y : rows_at(y, training);
      findings_.preprocess = request_.is_version1() ? version1_preprocessing(columns(), rows)
                                                    : table_preprocessing(columns(), rows, targets);
      if (!targets_->are_classes()) describe_regression(targets, findings_);
    }

    return samples_in_memory(y.defined() ? Tree{x, y} : Tree(std::vector{x}),
                             table_.names_of(table_.rows()));
  }

  Samples read_windows(std::span<const std::int32_t> groups) {
    const std::int64_t horizon =
        is_decided() ? request_.stored["horizon"].integer() : request_.options.horizon.value_or(1);
    std::vector<std::size_t> passed_over = table_.columns_named(request_.options.ignore);
    passed_over.insert(passed_over.end(), target_columns_.begin(), target_columns_.end());
    when_ = find_series_times(table_, passed_over);
    const Windows windows(table_, window(), horizon, groups, when_,
                          targets_ ? &*targets_ : nullptr);
    const Tensor y = targets_ ? targets_->encode(windows.target_rows(), findings_) : Tensor();
    split(windows.count(), {.times = windows.target_times()});

    const std::vector<std::int64_t> training = request_.is_new()
                                                   ? windows.rows_within(findings_.split.training)
                                                   : std::vector<std::int64_t>();
    const Tensor x = read_features(training);
    Samples samples = windows.samples(x, y);
    if (!request_.is_new()) return samples;
    findings_.input = {{window(), x.dim(1)}, DType::float32};
    describe_forecast(columns(), rows_at(x, training), samples, findings_);
    findings_.decisions.set("window", window()).set("horizon", horizon);
    if (!when_.column.empty()) findings_.decisions.set("time", when_.column);
    if (!group_name().empty()) findings_.decisions.set("group", group_name());
    return samples;
  }

  /// With the formats of the columns, for later tables that do not show them.
  void store_decisions() const {
    Config formats = Config::list();
    const auto add_format = [&](std::size_t column) {
      formats.items().push_back(to_config(csv_.format(column)).set("name", csv_.names()[column]));
    };
    // A forecast's targets are among its inputs.
    if (window() == 0) std::ranges::for_each(target_columns_, add_format);
    for (const InputColumn& input : columns()) {
      if (input.feature <= Feature::dates) add_format(csv_.column(input.name));
    }
    findings_.decisions.set("columns", to_config(columns())).set("formats", formats);
    for (std::size_t column = 0; request_.is_new() && column < csv_.names().size(); ++column) {
      const std::string& name = csv_.names()[column];
      const bool is_used = std::ranges::count(columns(), name, &InputColumn::name) +
                               std::ranges::count(target_columns_, column) >
                           0;
      if (is_used || name.empty() || !is_identifier(csv_, column) || !is_unique(csv_, column))
        continue;
      findings_.decisions.set("id", name);
      break;
    }
    if (!csv_.encoding().starts_with("UTF")) findings_.decisions.set("encoding", csv_.encoding());
  }

  void add_ids(Samples& samples) const {
    std::vector<bool> is_input(csv_.names().size());
    for (const InputColumn& input : columns()) is_input[csv_.column(input.name)] = true;
    table_.add_ids(samples, is_input);
  }

  const DataRequest& request_;
  Findings& findings_;
  SampleTable table_;
  const CsvTable& csv_;
  std::vector<std::size_t> target_columns_;
  std::optional<TableTargets> targets_;
  std::vector<InputColumn> fresh_columns_;  // Unless the encoder has its own.
  RowTimes when_;
};

}  // namespace

Samples read_table(const DataRequest& request, Findings& findings) {
  if (request.state.has_named_inputs()) return read_named_table(request, findings);
  return TableReader(request, findings).read();
}

}  // namespace cornu::detail
