#include "cornu/models/plot.h"

#include <algorithm>
#include <utility>

#include "cornu/layers/internal/graph_summary.h"
#include "cornu/models/markup.h"
#include "plot/layout.h"

namespace cornu {
namespace {

using detail::concat;
using detail::LayoutPoint;
using detail::StepSummary;
using markup::escaped;
using markup::pixels;

constexpr double kMargin = 24;
constexpr double kTitleHeight = 52;
constexpr double kBoxHeight = 46;
constexpr double kRowPitch = kBoxHeight + 26;
constexpr double kPadding = 14;
constexpr double kGap = 24;
constexpr std::int64_t kLongestName = 48;

// The rules reach nothing outside the picture if it is pasted into a page.
constexpr std::string_view kStyle =
    ".cornu-plot{font:11px ui-monospace,Menlo,Consolas,monospace;fill:#5b6472}"
    ".cornu-plot .name{font-size:12.5px;font-weight:700;fill:#1b2230}"
    ".cornu-plot .title{font:700 17px system-ui,sans-serif;fill:#1b2230}"
    ".cornu-plot .end{text-anchor:end}"
    ".cornu-plot .edge{fill:none;stroke:#8d96a5;stroke-width:1.4;marker-end:url(#cornu-arrow)}"
    ".cornu-plot .box{fill-opacity:.09;stroke-opacity:.55}"
    ".cornu-plot .output{stroke-width:2.2;stroke-opacity:1}"
    ".cornu-plot .frozen{stroke-dasharray:5 3;stroke-opacity:1}";

/// By the first of these words that the name of a layer's class holds.
std::string_view colour_of(std::string_view kind) {
  static constexpr std::pair<std::string_view, std::string_view> kColours[] = {
      {"Input", "#15803d"},     {"LSTM", "#7c3aed"},   {"GRU", "#7c3aed"},
      {"RNN", "#7c3aed"},       {"Bidir", "#7c3aed"},  {"Attention", "#db2777"},
      {"Conv", "#2563eb"},      {"Dense", "#ea580c"},  {"Embedding", "#ea580c"},
      {"Pooling", "#0891b2"},   {"Normal", "#a16207"}, {"Functional", "#4338ca"},
      {"Sequential", "#4338ca"}};
  for (const auto& [word, colour] : kColours) {
    if (kind.find(word) != std::string_view::npos) return colour;
  }
  return "#64748b";
}

/// The four corners of a step's box.
struct Labels {
  explicit Labels(const StepSummary& step)
      : name(markup::shortened(step.name, kLongestName)),
        kind(step.layer ? step.layer->class_name() : "op") {
    for (const Shape& shape : step.shapes) shapes += concat(shapes.empty() ? "" : " ", shape);
    if (!step.layer || step.layer->count_params() == 0) return;
    is_frozen = !step.layer->trainable();
    weights =
        markup::with_commas(step.layer->count_params()) + (is_frozen ? " frozen" : " weights");
  }

  /// A monospaced letter is 0.6 times as wide as its font is high.
  double width() const {
    const auto letters = [](const std::string& text) {
      return 0.61 * static_cast<double>(markup::character_count(text));
    };
    const double top = 12.5 * letters(name) + 11 * letters(kind);
    return std::max(top, 11 * (letters(shapes) + letters(weights))) + 3.2 * kPadding;
  }

  std::string name;
  std::string kind;
  std::string shapes;
  std::string weights;
  bool is_frozen = false;
};

double top_of(const LayoutPoint& place) { return place.row * kRowPitch; }

std::string text_at(double x, double y, std::string_view attributes, std::string_view text) {
  if (text.empty()) return {};
  return concat("<text x='", pixels(x), "' y='", pixels(y), "' ", attributes, '>', escaped(text),
                "</text>");
}

std::string box(const StepSummary& step, const LayoutPoint& place, double width) {
  const Labels labels(step);
  const std::string_view colour = colour_of(labels.kind);
  const double right = width - kPadding;
  return concat("<g transform='translate(", pixels(place.x - width / 2), ' ', pixels(top_of(place)),
                ")'><title>", escaped(step.name), "</title><rect class='box",
                step.is_output ? " output" : "", labels.is_frozen ? " frozen" : "", "' width='",
                pixels(width), "' height='", kBoxHeight, "' rx='8' fill='", colour, "' stroke='",
                colour, "'/>", text_at(kPadding, 19, "class='name'", labels.name),
                text_at(right, 19, concat("class='end' fill='", colour, "'"), labels.kind),
                text_at(kPadding, 36, "", labels.shapes),
                text_at(right, 36, "class='end'", labels.weights), "</g>\n");
}

/// Runs straight down through rows and bends between them. It meets a box a little toward its own
/// side, so that arrows stay apart.
std::string arrow(std::vector<LayoutPoint> places) {
  const auto lean = [](LayoutPoint& end, const LayoutPoint& next) {
    end.x += std::clamp((next.x - end.x) / 3, -45.0, 45.0);
  };
  const LayoutPoint source = places.front();
  lean(places.front(), places[1]);
  lean(places.back(), places.size() > 2 ? places[places.size() - 2] : source);
  std::string path = concat('M', pixels(places[0].x), ' ', pixels(top_of(places[0]) + kBoxHeight));
  for (std::size_t i = 1; i < places.size(); ++i) {
    constexpr double kHead = 6;
    const bool is_last = i + 1 == places.size();
    const double start = top_of(places[i - 1]) + kBoxHeight;
    const double end = top_of(places[i]) - (is_last ? kHead : 0);
    const std::string middle = pixels((start + end) / 2);
    const std::string x = pixels(places[i].x);
    path += concat('C', pixels(places[i - 1].x), ' ', middle, ' ', x, ' ', middle, ' ', x, ' ',
                   pixels(end));
    if (!is_last) path += concat('v', kBoxHeight);
  }
  return concat("<path class='edge' d='", path, "'/>\n");
}

/// Without a graph, a column of the layers.
std::vector<StepSummary> listed(const Layer& model) {
  std::vector<Ref<Layer>> layers = model.layers();
  // The pointer owns nothing, and nothing is changed through it.
  if (layers.empty()) {
    layers.emplace_back(
        std::shared_ptr<Layer>(std::shared_ptr<void>(), const_cast<Layer*>(&model)));
  }
  std::vector<StepSummary> steps;
  for (const Ref<Layer>& layer : layers) {
    steps.push_back({layer->name(), layer, layer->output_shapes()});
    if (steps.size() > 1) steps.back().sources = {static_cast<int>(steps.size()) - 2};
  }
  return steps;
}

}  // namespace

std::string to_svg(const Layer& model) {
  const auto* const network = dynamic_cast<const Network*>(&model);
  const bool has_graph = network != nullptr && !network->inputs().is_none();
  const std::vector<StepSummary> steps =
      has_graph ? detail::summarize_graph(*network) : listed(model);

  double box_width = 220;
  for (const StepSummary& step : steps) box_width = std::max(box_width, Labels(step).width());
  std::vector<detail::LayoutNode> nodes;
  nodes.reserve(steps.size());
  for (const StepSummary& step : steps) nodes.push_back({box_width, step.sources});
  const detail::Layout layout = detail::lay_out(nodes, kGap);

  const std::string width = pixels(layout.width + 2 * kMargin);
  const std::string height =
      pixels(2 * kMargin + kTitleHeight + (layout.rows - 1) * kRowPitch + kBoxHeight);
  std::string svg = concat(
      "<svg xmlns='http://www.w3.org/2000/svg' class='cornu-plot' width='", width, "' height='",
      height, "' viewBox='0 0 ", width, ' ', height, "'>\n<style>", kStyle, "</style>\n",
      "<marker id='cornu-arrow' markerUnits='userSpaceOnUse' markerWidth='8' markerHeight='6' "
      "refX='4' refY='0.5'><path d='M0 0h8l-4 6z' fill='#8d96a5'/></marker>\n"
      "<rect width='100%' height='100%' fill='#fff'/>\n",
      text_at(kMargin, kMargin + 14, "class='title'",
              markup::shortened(model.name(), static_cast<std::int64_t>(layout.width / 11))),
      text_at(kMargin, kMargin + 32, "", markup::with_commas(model.count_params()) + " weights"),
      "\n<g transform='translate(", kMargin, ' ', kMargin + kTitleHeight, ")'>\n");
  if (has_graph) {
    for (const std::vector<LayoutPoint>& edge : layout.edges) svg += arrow(edge);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) svg += box(steps[i], layout.nodes[i], box_width);
  return svg + "</g>\n</svg>\n";
}

}  // namespace cornu
