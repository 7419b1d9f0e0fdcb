#include "report/error_sections.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cornu/data/text.h"
#include "cornu/features/encoder.h"
#include "cornu/models/markup.h"
#include "report/charts.h"
#include "report/error_analysis.h"
#include "report/html.h"
#include "report/thumbnail.h"

namespace cornu::cli {
namespace {

using markup::escaped;
using markup::with_commas;

std::string share_of(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? percent(static_cast<double>(part) / static_cast<double>(whole)) : "–";
}

/// The curve of a threshold that falls from 1 to 0; nothing unless both classes occur.
std::string roc_chart(std::span<const ProbabilityBin> bins) {
  std::vector<Point> points = {{0, 0}};
  double area = 0;
  for (const ProbabilityBin& bin : std::vector(bins.rbegin(), bins.rend())) {
    if (bin.samples == 0) continue;
    area += (bin.samples - bin.hits) * (points.back().y + bin.hits / 2);
    points.push_back({points.back().x + bin.samples - bin.hits, points.back().y + bin.hits});
  }
  const Point all = points.back();
  if (all.x == 0 || all.y == 0) return "";
  Series curve = {concat("area ", rounded(area / all.x / all.y))};
  for (const Point& point : points) {
    const Point rates = {point.x / all.x, point.y / all.y};
    const bool is_near = !curve.points.empty() && rates.x + rates.y < 2 &&
                         rates.x + rates.y - curve.points.back().x - curve.points.back().y < 0.005;
    if (!is_near) curve.points.push_back(rates);
  }
  return to_html({"ROC: share of positives found",
                  "share of negatives taken for positive",
                  {curve},
                  ChartKind::shares});
}

/// In ten groups of about as many samples.
std::string calibration_chart(std::span<const ProbabilityBin> bins) {
  double samples = 0;
  for (const ProbabilityBin& bin : bins) samples += bin.samples;
  Series curve = {"a tenth of the samples"};
  ProbabilityBin group;
  double passed = 0;
  for (const ProbabilityBin& bin : bins) {
    group = {group.samples + bin.samples, group.hits + bin.hits,
             group.probability + bin.probability};
    passed += bin.samples;
    if (group.samples == 0 || (10 * group.samples < samples && passed < samples)) continue;
    curve.points.push_back({group.probability / group.samples, group.hits / group.samples});
    group = {};
  }
  return to_html({"Calibration: share that came true", "probability", {curve}, ChartKind::shares});
}

/// The sections that show an `ErrorAnalysis`.
class ErrorSections {
 public:
  ErrorSections(std::span<const Trial> trials, ErrorAnalysis analysis)
      : trials_(trials),
        analysis_(std::move(analysis)),
        class_names_(Encoder(*trials[0].model).classes()),
        scope_(concat("the ", with_commas(analysis_.count),
                      trials[0].data.validation ? " validation" : " training", " samples")) {}

  std::string html(const std::string& columns) const {
    return (analysis_.classifies ? confusion() + probabilities() : residuals()) + columns + worst();
  }

 private:
  static constexpr std::size_t kMostClasses = 20;

  std::string class_name(std::int64_t id) const {
    const bool is_named = id >= 0 && id < std::ssize(class_names_);
    return is_named ? escaped(markup::shortened(class_names_[id], 32)) : concat(id);
  }

  std::string shown(double value) const {
    return analysis_.classifies ? class_name(std::llround(value)) : rounded(value);
  }

  /// All classes that occur, or as many as fit of those that take part in the most mistakes.
  std::vector<std::int64_t> classes_to_show(bool& shows_all) const {
    std::map<std::int64_t, std::int64_t> mistakes;
    for (const auto& [pair, count] : analysis_.confusion) {
      for (const std::int64_t id : {pair.first, pair.second}) {
        mistakes[id] += pair.first == pair.second ? 0 : count;
      }
    }
    std::vector<std::int64_t> ids;
    ids.reserve(mistakes.size());
    for (const auto& entry : mistakes) ids.push_back(entry.first);
    shows_all = ids.size() <= kMostClasses;
    std::ranges::stable_sort(ids, std::greater(), [&](std::int64_t id) { return mistakes[id]; });
    ids.resize(std::min(ids.size(), kMostClasses));
    std::ranges::sort(ids);
    return ids;
  }

  std::string confusion_row(std::int64_t expected, const std::vector<std::int64_t>& ids) const {
    const auto count_of = [&](std::int64_t predicted) {
      const auto found = analysis_.confusion.find({expected, predicted});
      return found == analysis_.confusion.end() ? 0 : found->second;
    };
    const std::int64_t total = analysis_.actual(expected);
    std::string html = concat("<tr><th>", class_name(expected), "</th>");
    for (const std::int64_t predicted : ids) {
      const std::int64_t count = count_of(predicted);
      // The root keeps rare mistakes visible.
      const double tint = 0.55 * std::sqrt(static_cast<double>(count) /
                                           static_cast<double>(std::max<std::int64_t>(total, 1)));
      html += concat("<td class='",
                     count == 0              ? "none"
                     : predicted == expected ? "right"
                                             : "wrong",
                     "' style='--share:", percent(tint), "'>", with_commas(count), "</td>");
    }
    const std::int64_t hits = count_of(expected);
    const std::int64_t claimed = analysis_.predicted(expected);
    return concat(html, "<th>", with_commas(total), "</th><th>", share_of(hits, total), "</th><th>",
                  share_of(hits, claimed), "</th><th>", share_of(2 * hits, total + claimed),
                  "</th></tr>\n");
  }

  std::string confusion() const {
    bool shows_all = true;
    const std::vector<std::int64_t> ids = classes_to_show(shows_all);
    std::string names;
    std::string rows;
    std::size_t letters = 0;
    for (const std::int64_t id : ids) {
      names += concat("<th><span>", class_name(id), "</span></th>");
      letters += class_name(id).size();
      rows += confusion_row(id, ids);
    }
    return heading(
               "Confusion matrix",
               concat("Each row is a true class and each column a predicted one, over ", scope_,
                      shows_all ? "." : ". Only the classes with the most mistakes are shown.")) +
           block("card", concat("<table><thead><tr class='", letters > 70 ? "upright" : "",
                                "'><th></th>", names,
                                "<th>samples</th><th>recall</th><th>precision</th><th>F1</th>"
                                "</tr></thead><tbody>",
                                rows, "</tbody></table>"));
  }

  std::string probabilities() const {
    if (analysis_.bins.empty()) return "";
    const std::optional<std::int64_t> positive = analysis_.positive;
    return heading("Probabilities",
                   concat("Those of ",
                          positive ? "the class " + class_name(*positive) : "the predicted class",
                          ", over ", scope_, ". Calibrated ones follow the diagonal",
                          positive ? ", and a good ROC curve rises far above it." : ".")) +
           block("charts",
                 (positive ? roc_chart(analysis_.bins) : "") + calibration_chart(analysis_.bins));
  }

  std::string residuals() const {
    Series dots = {"samples"};
    for (const Prediction& prediction : analysis_.scatter) {
      dots.points.push_back({prediction.predicted, prediction.expected - prediction.predicted});
    }
    const bool shows_all = std::ssize(dots.points) == analysis_.count;
    return heading("Residuals", concat("How far each target is above its prediction, for ",
                                       shows_all ? "" : "an even selection of ", scope_,
                                       ". A pattern means that the model has missed something.")) +
           block("charts",
                 to_html({"target − prediction", "prediction", {dots}, ChartKind::residuals}));
  }

  static std::string excerpt_of(const Samples& samples, std::int64_t sample) {
    const std::string path = samples.name_of(sample);
    if (!samples.are_files || !path.ends_with(".txt")) return "";
    return concat("<q>", escaped(markup::shortened(load_text(path), 140)), "</q>");
  }

  static std::string picture_of(const Samples& samples, std::int64_t sample) {
    const Tree x = samples.rows.skip(sample).iterator()->next().value()[0];
    const bool is_table = samples.name_of(sample).starts_with("row ");
    const std::optional<std::string> url =
        x.is_tensor() && !is_table ? thumbnail_url(x) : std::nullopt;
    return url ? concat("<img alt='' src='", *url, "'>") : "";
  }

  std::string worst() const {
    std::string cards;
    for (const Prediction& prediction : analysis_.worst) {
      const Samples& samples = trials_[prediction.part].judged_samples();
      cards +=
          block("card",
                concat(picture_of(samples, prediction.sample), "<div><small>",
                       escaped(samples.name_of(prediction.sample)),
                       "</small>target <b class='right'>", shown(prediction.expected),
                       "</b><br>predicted <b class='wrong'>", shown(prediction.predicted), "</b> ",
                       analysis_.classifies ? concat('(', percent(prediction.error), ')') : "",
                       excerpt_of(samples, prediction.sample), "</div>"));
    }
    if (cards.empty()) return heading("Worst mistakes", concat("There are none in ", scope_, '.'));
    return heading("Worst mistakes", concat("Where the model is most wrong in ", scope_,
                                            ". Often it is the target that needs correcting.")) +
           block("mistakes", cards);
  }

  std::span<const Trial> trials_;
  ErrorAnalysis analysis_;
  std::vector<std::string> class_names_;
  std::string scope_;
};

}  // namespace

std::string error_sections(std::span<const Trial> trials, std::int64_t batch_size,
                           const std::string& columns) {
  ErrorAnalysis analysis;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!analysis.add(*trials[i].model, trials[i].judged_samples(), batch_size, i)) return columns;
  }
  return ErrorSections(trials, std::move(analysis)).html(columns);
}

}  // namespace cornu::cli
