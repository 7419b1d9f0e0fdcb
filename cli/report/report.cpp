#include "report/report.h"

#include <algorithm>
#include <cmath>

#include "console.h"
#include "cornu/models/markup.h"
#include "cornu/models/plot.h"
#include "report/charts.h"
#include "report/error_sections.h"
#include "report/html.h"
#include "report/importance.h"

namespace cornu::cli {
namespace {

using markup::escaped;
using markup::with_commas;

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
.bars{display:grid;grid-template-columns:auto 1fr auto;gap:5px 12px;align-items:center;font-size:13px}
.bars i{height:12px;border-radius:3px;background:var(--blue)}.bars span{text-align:right}
details.card{margin-top:36px}summary{cursor:pointer;font-weight:600}
.cornu-plot{display:block;margin:12px auto;border-radius:10px}
</style>
)";

constexpr std::string_view kValidation = "val_";
constexpr std::string_view kBaseline = "baseline_";

/// The held-out figures, each beside the baseline's and the training's, or else the training's
/// alone.
std::string tiles(const Logs& logs) {
  const bool validates = logs.contains("val_loss");
  std::string html;
  for (const auto& [name, value] : logs) {
    if (value.size() != 1 || validates != name.starts_with(kValidation)) continue;
    const std::string bare = name.substr(validates ? kValidation.size() : 0);
    const auto shown = [&](const std::string& entry) {
      return bare.ends_with("accuracy") || bare.ends_with("threshold") ? percent(logs[entry])
                                                                       : rounded(logs[entry]);
    };
    const auto beside = [&](const char* label, const std::string& entry) {
      return validates && logs.contains(entry) ? concat("<small>", label, shown(entry), "</small>")
                                               : "";
    };
    html += block("card",
                  concat("<small>", validates ? "held-out " : "training ", escaped(bare),
                         "</small><b>", shown(name), "</b>",
                         beside("baseline ", concat(kBaseline, bare)), beside("training ", bare)));
  }
  return block("tiles", html);
}

std::string curves(const ReportedRun& run) {
  const History& history = run.verdict.history;
  const auto series = [&](const std::string& label, const std::string& name) {
    Series line = {label};
    for (const double value : history[name]) {
      line.points.push_back({static_cast<double>(line.points.size() + 1), value});
    }
    return line;
  };
  const bool stopped_early = run.verdict.kept_epoch + 1 < std::ssize(history.logs);
  std::string html;
  for (const auto& [name, value] : history.logs.back()) {
    if (value.size() != 1 || name.starts_with(kValidation) || name.starts_with(kBaseline)) continue;
    Chart chart = {name, "epoch", {series("training", name)}};
    if (const std::string validation_name = concat(kValidation, name);
        history.logs.back().contains(validation_name)) {
      chart.series.push_back(series("validation", validation_name));
    }
    if (stopped_early) chart.marked_x = run.verdict.kept_epoch + 1;
    html += to_html(chart);
  }
  return heading("Learning curves",
                 concat(run.trials[0].data.validation
                            ? "If the validation loss rises while the training loss "
                              "falls, the model is learning its samples by heart."
                            : "No samples were held out, so everything here flatters the "
                              "model. Add --validation-split 0.2 for a fair picture.",
                        stopped_early ? " The dashed line is the epoch that was kept." : "")) +
         block("charts", html);
}

std::string important_columns(const ReportedRun& run) {
  constexpr std::size_t kMostShown = 20;
  std::vector<Importance> ranking = permutation_importance(run.trials, run.batch_size);
  if (ranking.empty()) return "";
  const bool shows_all = ranking.size() <= kMostShown;
  ranking.resize(std::min(ranking.size(), kMostShown));
  std::string bars;
  for (const auto& [column, rise] : ranking) {
    bars += concat("<span>", escaped(markup::shortened(column, 40)),
                   "</span><i style='width:", percent(rise > 0 ? rise / ranking[0].rise : 0),
                   "'></i><span>", rise > 0 ? "+" : "", percent(rise), "</span>");
  }
  return heading("Columns that mattered",
                 concat("How much the loss rises when a column is shuffled",
                        shows_all ? "" : ", for those with the most",
                        ". Columns that say the same cover for each other. One that dwarfs the "
                        "rest may give the target away.")) +
         block("card bars", bars);
}

}  // namespace

std::string report_page(const ReportedRun& run) {
  const Layer& network = *run.model.layer();
  const std::size_t epochs = run.verdict.history.logs.size();
  std::string page =
      concat(kHead, "<title>", escaped(run.title), "</title>\n<h1>", escaped(run.title),
             "</h1>\n<p>", with_commas(network.count_params()), " weights · ",
             run.trials.size() > 1
                 ? concat("the mean of ", run.trials.size(), " folds")
                 : with_commas(run.trials[0].data.training.count()) + " training samples",
             " · batches of ", run.batch_size, " · ", epochs, epochs == 1 ? " epoch" : " epochs",
             run.trials.back().model.get() == &run.model
                 ? ""
                 : " · the saved model was then trained anew on all samples",
             "</p>\n");
  if (epochs > 0) page += tiles(run.verdict.kept()) + curves(run);
  page += error_sections(run.trials, run.batch_size, important_columns(run));
  return concat(page, "<details class='card'><summary>The network</summary>", to_svg(network),
                "</details>\n</html>\n");
}

}  // namespace cornu::cli
