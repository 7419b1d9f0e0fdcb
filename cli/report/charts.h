#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cornu::cli {

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;
  std::vector<Point> points = {};  ///< Those that are not finite are left out.
};

enum class ChartKind : std::uint8_t {
  epochs,     ///< Curves over whole numbers.
  residuals,  ///< Dots around the line y = 0.
  shares,     ///< A curve from 0 to 1 on both axes, beside the diagonal.
};

/// A chart whose looks come from the report's style sheet.
struct Chart {
  std::string title;
  std::string x_label;
  std::vector<Series> series = {};  ///< At most two.
  ChartKind kind = ChartKind::epochs;
  std::optional<double> marked_x = {};
};

/// A `<figure>` with the chart as SVG.
std::string to_html(const Chart& chart);

/// With four significant digits.
std::string rounded(double value);

}  // namespace cornu::cli
