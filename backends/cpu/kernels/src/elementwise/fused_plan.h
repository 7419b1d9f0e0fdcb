#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cornu/kernels/elementwise.h"
#include "cornu/kernels/random.h"

namespace cornu::kernels {

/// The execution plan of a `FusedKernel`: its tiling, its steps and its scratch layout.
///
/// Axes are merged where every input allows, and the shape is then cut along one axis: a tile is up
/// to `block` indices of that axis, with all the axes after it. So a tile is contiguous in the
/// outputs, and short rows have no overhead. Steps find their operands in a table of pointers, the
/// slots: first the sources, then the destinations, then the buffers.
struct FusedPlan {
  static constexpr std::size_t kAlignment = 64;
  /// How many tiles a float32 partial sum takes before it is flushed into a float64 total.
  static constexpr std::int64_t kMaxPartialTiles = 128;

  /// An input.
  struct Source {
    int argument = 0;
    std::int64_t element_size = 0;
    std::int64_t offset = 0;
    std::vector<std::int64_t> strides;
    bool repeated = false;   ///< One element serves a whole tile.
    bool dense = false;      ///< Laid out as the outputs are.
    std::size_t buffer = 0;  ///< Where in scratch its tiles are gathered; 0 to read in place.
    int last_step = -1;      ///< The last step that reads it.
  };

  /// An output of the program's shape.
  struct Destination {
    int output = 0;
    std::int64_t element_size = 0;
    int step = 0;  ///< The step that writes it.
  };

  /// A reduced output. The shape is viewed as (matrices, rows, columns), and the rows are summed.
  struct Sum {
    int output = 0;
    std::int64_t matrices = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    float scale = 1;
    /// The offset in a part's scratch of its partial sums; 0 if each tile holds whole matrices.
    std::size_t partial = 0;
    /// The offset of its float64 totals; 0 if there are so few tiles that float32 will do.
    std::size_t totals = 0;

    std::int64_t size() const { return matrices * columns; }
  };

  enum class Action : std::uint8_t { loop, random, sum };

  /// One pass over a tile.
  struct Step {
    Loop loop = nullptr;
    std::array<int, 3> operands = {};
    int result = 0;  ///< A slot, or an index into `sums`.
    unsigned repeated = 0;
    Action action = Action::loop;
    Distribution distribution = Distribution::bits;
  };

  std::vector<std::int64_t> extents;
  int cut_axis = 0;
  std::int64_t block = 1;
  std::int64_t inner = 1;   ///< Elements for each index of the cut axis.
  std::int64_t blocks = 1;  ///< Tiles along the cut axis.
  std::int64_t tiles = 1;
  int parts = 1;

  std::vector<Source> sources;
  std::vector<Destination> destinations;
  std::vector<std::size_t> buffers;  ///< Offsets into a part's scratch.
  std::vector<Sum> sums;
  std::vector<Step> steps;
  Loop add = nullptr;
  Loop multiply = nullptr;

  /// A part's scratch holds the slots, the offset last gathered for each source, then the buffers.
  std::size_t gathered_offsets = 0;
  std::size_t part_bytes = 0;

  /// How many of a sum's rows a full tile adds at once.
  std::int64_t tile_rows(const Sum& sum) const {
    return std::max<std::int64_t>(block * inner / std::max<std::int64_t>(sum.columns, 1), 1);
  }
};

}  // namespace cornu::kernels
