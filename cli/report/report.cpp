#include "report/report.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "console.h"
#include "cornu/data/text.h"
#include "cornu/models/internal/markup.h"
#include "cornu/models/plot.h"
#include "report/charts.h"
#include "report/error_analysis.h"
#include "report/thumbnail.h"

namespace cornu::cli {
namespace {

using detail::escaped;
using detail::with_commas;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none';style-src 'unsafe-inline';img-src data:">
<style>
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--faint:#626b7a;
  --line:#e3e6eb;--blue:#2563eb;--orange:#d9480f}
@media(prefers-color-scheme:dark){:root{--page:#12151b;--card:#1b2029;--ink:#e8ebf0;--faint:#98a2b3;
  --line:#2c3340;--blue:#6ea0ff;--orange:#ff9256}}
body{max-width:1040px;margin:auto;padding:32px 20px 64px;background:var(--page);color:var(--ink);
  font:15px/1.5 system-ui,sans-serif;font-variant-numeric:tabular-nums}
h1{margin:0;font-size:26px;overflow-wrap:anywhere}h2{margin:36px 0 2px;font-size:18px}
p,small{color:var(--faint)}p{margin:0 0 14px}small{display:block;overflow-wrap:anywhere}
figure,.card{margin:0;padding:14px 16px;background:var(--card);border:1px solid var(--line);
  border-radius:10px;overflow-x:auto}
.tiles,.charts,.mistakes{display:grid;gap:12px}
.tiles{grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}.tiles b{font-size:25px}
.charts{grid-template-columns:repeat(auto-fill,minmax(min(380px,100%),1fr))}
.mistakes{grid-template-columns:repeat(auto-fill,minmax(245px,1fr))}
.mistakes .card{display:flex;gap:14px;align-items:start;font-size:14px;overflow-wrap:anywhere}
q{display:block;margin-top:6px;font-size:13px;color:var(--faint)}
.mistakes img{width:72px;border-radius:6px;image-rendering:pixelated}
figcaption{display:flex;gap:14px;margin-bottom:6px}figcaption b{flex:1}figcaption span{font-size:13px}
.chart text{fill:var(--faint);font-size:11px}.grid{stroke:var(--line)}
.mark{stroke:var(--faint);stroke-dasharray:4 4}
.series0,.right{color:var(--blue)}.series1,.wrong{color:var(--orange)}
.chart circle{fill:currentColor}.chart polyline{fill:none;stroke:currentColor;stroke-width:2}
table{margin:auto;border-spacing:3px;font-size:13px}
th{padding:4px 8px;color:var(--faint);font-weight:500;white-space:nowrap}tbody th{text-align:right}
thead th{vertical-align:bottom}.upright span{writing-mode:vertical-rl;rotate:180deg}
td{min-width:46px;height:34px;text-align:center;border-radius:5px}
td.right,td.wrong{color:var(--ink)}td.none{color:var(--line)}
td.right{background:color-mix(in srgb,var(--blue) var(--share),transparent)}
td.wrong{background:color-mix(in srgb,var(--orange) var(--share),transparent)}
details.card{margin-top:36px}summary{cursor:pointer;font-weight:600}
.cornu-plot{display:block;margin:12px auto;border-radius:10px}
</style>
)";

constexpr std::string_view kValidation = "val_";

std::string percent(double fraction) { return concat(std::round(1000 * fraction) / 10, '%'); }

std::string heading(std::string_view title, std::string_view explanation) {
  return concat("<h2>", title, "</h2><p>", explanation, "</p>\n");
}

std::string block(std::string_view style, std::string_view content) {
  return concat("<div class='", style, "'>", content, "</div>\n");
}

std::string tiles(const Logs& logs) {
  std::string html;
  for (const auto& [name, value] : logs) {
    if (value.size() != 1) continue;
    const bool is_held_out = name.starts_with(kValidation);
    html += block(
        "card",
        concat("<small>", is_held_out ? "validation " : "training ",
               escaped(name.substr(is_held_out ? kValidation.size() : 0)), "</small><b>",
               name.ends_with("accuracy") ? percent(logs[name]) : rounded(logs[name]), "</b>"));
  }
  return block("tiles", html);
}

std::string curves(const ReportedRun& run) {
  const History& history = run.history;
  const auto series = [&](const std::string& label, const std::string& name) {
    Series line = {label};
    for (const double value : history[name]) {
      line.points.push_back({static_cast<double>(line.points.size() + 1), value});
    }
    return line;
  };
  const bool stopped_early = run.kept_epoch + 1 < std::ssize(history.logs);
  std::string html;
  for (const auto& [name, value] : history.logs.back()) {
    if (value.size() != 1 || name.starts_with(kValidation)) continue;
    Chart chart = {name, "epoch", {series("training", name)}};
    if (const std::string validation_name = concat(kValidation, name);
        history.logs.back().contains(validation_name)) {
      chart.series.push_back(series("validation", validation_name));
    }
    if (stopped_early) chart.marked_x = run.kept_epoch + 1;
    html += to_html(chart);
  }
  return heading(
             "Learning curves",
             concat(run.validation ? "If the validation loss rises while the training loss "
                                     "falls, the model is learning its samples by heart."
                                   : "No samples were held out, so everything here flatters the "
                                     "model. Add --validation-split 0.2 for a fair picture.",
                    stopped_early ? " The dashed line is the epoch that was kept." : "")) +
         block("charts", html);
}

/// The sections that show an `ErrorAnalysis`: the confusion matrix or the residuals, and the worst
/// mistakes.
class ErrorSections {
 public:
  ErrorSections(const ReportedRun& run, Samples samples, ErrorAnalysis analysis)
      : samples_(std::move(samples)),
        analysis_(std::move(analysis)),
        class_names_(class_names_of(run.model)),
        scope_(concat("the ", with_commas(samples_.count()),
                      run.validation ? " validation" : " training", " samples")) {}

  std::string html() const { return (analysis_.classifies ? confusion() : residuals()) + worst(); }

 private:
  static constexpr std::size_t kMostClasses = 20;

  std::string class_name(std::int64_t id) const {
    const bool is_named = id >= 0 && id < std::ssize(class_names_);
    return is_named ? escaped(detail::shortened(class_names_[id], 32)) : concat(id);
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
    double total = 0;
    for (const auto& [pair, count] : analysis_.confusion) {
      if (pair.first == expected) total += static_cast<double>(count);
    }
    std::string html = concat("<tr><th>", class_name(expected), "</th>");
    for (const std::int64_t predicted : ids) {
      const std::int64_t count = count_of(predicted);
      // The root keeps rare mistakes visible.
      const double tint = 0.55 * std::sqrt(static_cast<double>(count) / std::max(total, 1.0));
      html += concat("<td class='",
                     count == 0              ? "none"
                     : predicted == expected ? "right"
                                             : "wrong",
                     "' style='--share:", percent(tint), "'>", with_commas(count), "</td>");
    }
    return concat(html, "<th>",
                  total > 0 ? percent(static_cast<double>(count_of(expected)) / total) : "",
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
           block("card",
                 concat("<table><thead><tr class='", letters > 70 ? "upright" : "", "'><th></th>",
                        names, "<th>correct</th></tr></thead><tbody>", rows, "</tbody></table>"));
  }

  std::string residuals() const {
    Series dots = {"samples"};
    for (const Prediction& prediction : analysis_.scatter) {
      dots.points.push_back({prediction.predicted, prediction.expected - prediction.predicted});
    }
    const bool shows_all = std::ssize(dots.points) == samples_.count();
    return heading("Residuals", concat("How far each target is above its prediction, for ",
                                       shows_all ? "" : "an even selection of ", scope_,
                                       ". A pattern means that the model has missed something.")) +
           block("charts", to_html({"target − prediction", "prediction", {dots}, true}));
  }

  std::string excerpt_of(std::int64_t sample) const {
    const std::string path = samples_.name_of(sample);
    if (!samples_.are_files || !path.ends_with(".txt")) return "";
    return concat("<q>", escaped(detail::shortened(load_text(path), 140)), "</q>");
  }

  std::string picture_of(std::int64_t sample) const {
    const Tree x = samples_.rows.skip(sample).iterator()->next().value()[0];
    const std::optional<std::string> url = x.is_tensor() ? thumbnail_url(x) : std::nullopt;
    return url ? concat("<img alt='' src='", *url, "'>") : "";
  }

  std::string worst() const {
    std::string cards;
    for (const Prediction& prediction : analysis_.worst) {
      cards +=
          block("card",
                concat(picture_of(prediction.sample), "<div><small>",
                       escaped(samples_.name_of(prediction.sample)),
                       "</small>target <b class='right'>", shown(prediction.expected),
                       "</b><br>predicted <b class='wrong'>", shown(prediction.predicted), "</b> ",
                       analysis_.classifies ? concat('(', percent(prediction.error), ')') : "",
                       excerpt_of(prediction.sample), "</div>"));
    }
    if (cards.empty()) return heading("Worst mistakes", concat("There are none in ", scope_, '.'));
    return heading("Worst mistakes", concat("Where the model is most wrong in ", scope_,
                                            ". Often it is the target that needs correcting.")) +
           block("mistakes", cards);
  }

  Samples samples_;
  ErrorAnalysis analysis_;
  std::vector<std::string> class_names_;
  std::string scope_;
};

}  // namespace

std::string report_page(const ReportedRun& run) {
  const Layer& network = *run.model.layer();
  const std::size_t epochs = run.history.logs.size();
  std::string page =
      concat(kHead, "<title>", escaped(run.title), "</title>\n<h1>", escaped(run.title),
             "</h1>\n<p>", with_commas(network.count_params()), " weights · ",
             with_commas(run.training.count()), " training samples in batches of ", run.batch_size,
             " · ", epochs, epochs == 1 ? " epoch" : " epochs", "</p>\n");
  if (epochs > 0) page += tiles(run.history.logs[run.kept_epoch]) + curves(run);
  const Samples samples = run.validation.value_or(run.training);
  if (std::optional<ErrorAnalysis> analysis = analyze_errors(run.model, samples, run.batch_size)) {
    page += ErrorSections(run, samples, *std::move(analysis)).html();
  }
  return concat(page, "<details class='card'><summary>The network</summary>", to_svg(network),
                "</details>\n</html>\n");
}

}  // namespace cornu::cli
