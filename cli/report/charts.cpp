#include "report/charts.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "console.h"
#include "cornu/models/markup.h"

namespace cornu::cli {
namespace {

using markup::escaped;
using markup::pixels;

constexpr double kLeft = 56;
constexpr double kRight = 448;
constexpr double kTop = 10;
constexpr double kBottom = 226;

std::string with_digits(double value, int digits) {
  char text[32];
  std::snprintf(text, sizeof text, "%.*g", digits, value);
  return text;
}

bool is_drawable(const Point& point) { return std::isfinite(point.x) && std::isfinite(point.y); }

/// Maps a range of values to pixels.
class Axis {
 public:
  Axis(double first_pixel, double last_pixel) : first_(first_pixel), last_(last_pixel) {}

  void include(double value) {
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }

  /// Adds a margin, and gives about five round values that are at least `least_step` apart.
  std::vector<double> settle(double least_step = 0) {
    if (low_ > high_) include(0);
    const double size = std::max(std::abs(low_), std::abs(high_));
    const double margin =
        high_ - low_ > 1e-5 * size ? (high_ - low_) / 25 : std::max(size / 10, 0.1);
    low_ -= margin;
    high_ += margin;
    const double rough = (high_ - low_) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double factor = rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2;
    const double step = std::max(factor * power, least_step);
    std::vector<double> ticks;
    for (auto i = std::llround(std::ceil(low_ / step)); static_cast<double>(i) * step <= high_;
         ++i) {
      ticks.push_back(static_cast<double>(i) * step);
    }
    return ticks;
  }

  double operator()(double value) const {
    return first_ + (last_ - first_) * (value - low_) / (high_ - low_);
  }

 private:
  double first_;
  double last_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

std::string line(std::string_view style, Point from, Point to) {
  return concat("<path class='", style, "' d='M", pixels(from.x), ' ', pixels(from.y), 'L',
                pixels(to.x), ' ', pixels(to.y), "'/>");
}

std::string label(Point at, std::string_view anchor, std::string_view text) {
  return concat("<text x='", pixels(at.x), "' y='", pixels(at.y), "' text-anchor='", anchor, "'>",
                escaped(text), "</text>");
}

std::string drawn(const Series& series, bool is_scatter, const Axis& x, const Axis& y) {
  const bool is_dense = !is_scatter && series.points.size() > 30;
  std::string curve;
  std::string dots;
  for (const Point& point : series.points) {
    if (!is_drawable(point)) continue;
    curve += concat(pixels(x(point.x)), ',', pixels(y(point.y)), ' ');
    dots += concat("<circle cx='", pixels(x(point.x)), "' cy='", pixels(y(point.y)), "' r='",
                   is_dense ? 1.5 : 3, "'><title>", rounded(point.x), ": ", rounded(point.y),
                   "</title></circle>");
  }
  return is_scatter ? concat("<g opacity='.55'>", dots, "</g>")
                    : concat("<polyline points='", curve, "'/>", dots);
}

}  // namespace

std::string rounded(double value) {
  const bool is_long = std::abs(value) >= 1e4 && std::abs(value) < 1e12;
  return is_long ? concat(std::llround(value)) : with_digits(value, 4);
}

std::string to_html(const Chart& chart) {
  Axis x(kLeft, kRight);
  Axis y(kBottom, kTop);
  const bool is_scatter = chart.kind == ChartKind::residuals;
  if (is_scatter) y.include(0);
  for (const double end : {0, 1}) {
    if (chart.kind != ChartKind::shares) break;
    x.include(end);
    y.include(end);
  }
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) {
      if (!is_drawable(point)) continue;
      x.include(point.x);
      y.include(point.y);
    }
  }

  std::string svg;
  for (const double tick : y.settle()) {
    svg += line("grid", {kLeft, y(tick)}, {kRight, y(tick)}) +
           label({kLeft - 8, y(tick) + 4}, "end", with_digits(tick, 7));
  }
  for (const double tick : x.settle(chart.kind == ChartKind::epochs ? 1 : 0)) {
    svg += label({x(tick), kBottom + 18}, "middle", with_digits(tick, 7));
  }
  svg += label({(kLeft + kRight) / 2, kBottom + 38}, "middle", chart.x_label);
  if (is_scatter) svg += line("mark", {kLeft, y(0)}, {kRight, y(0)});
  if (chart.kind == ChartKind::shares) svg += line("mark", {x(0), y(0)}, {x(1), y(1)});
  if (const auto marked = chart.marked_x)
    svg += line("mark", {x(*marked), kTop}, {x(*marked), kBottom});

  std::string legend;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    svg += concat("<g class='series", i, "'>", drawn(series, is_scatter, x, y), "</g>");
    legend += concat("<span class='series", i, "'>● ", escaped(series.name), "</span>");
  }
  return concat("<figure><figcaption><b>", escaped(chart.title), "</b>", legend,
                "</figcaption><svg class='chart' role='img' viewBox='0 0 460 272'>", svg,
                "</svg></figure>\n");
}

}  // namespace cornu::cli
