#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "cornu/base/single_thread_scope.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/kernels/elementwise.h"
#include "cpu/bind/binders.h"
#include "cpu/ops.h"

namespace cornu::detail::cpu {
namespace {

/// The outputs that may overwrite an input: the body writes them only after its last read of that.
SmallVector<InPlace, 4> find_in_place(const Graph& body, const Signature& signature) {
  std::vector<int> written(body.values.size(), -1);
  std::vector<int> last_read(body.values.size(), -1);
  const int end = static_cast<int>(body.nodes.size());
  for (const ValueId output : body.outputs) last_read[output] = end;
  for (int time = end - 1; time >= 0; --time) {
    const Node& node = body.nodes[time];
    const int read = node.op->has(kView) ? last_read[node.outputs[0]] : time;
    for (const ValueId input : node.inputs) last_read[input] = std::max(last_read[input], read);
  }
  for (int time = 0; const Node& node : body.nodes) {
    for (const ValueId output : node.outputs) {
      written[output] = node.op->has(kView) ? written[node.inputs[0]] : time;
    }
    ++time;
  }
  SmallVector<InPlace, 4> pairs;
  for (int out = 0; out < std::ssize(body.outputs); ++out) {
    for (int in = 0; in < std::ssize(body.inputs); ++in) {
      const bool both_tiled = body.spec(body.outputs[out]) != signature.outputs[out] &&
                              body.spec(body.inputs[in]) != signature.inputs[in];
      if (both_tiled && byte_size(signature.outputs[out]) == byte_size(signature.inputs[in]) &&
          last_read[body.inputs[in]] < written[body.outputs[out]]) {
        pairs.push_back({out, in});
      }
    }
  }
  return pairs;
}

/// A part's tiles that no thread has started. Its owner pops from the front, and idle threads steal
/// from the back.
class WorkStealingDeque {
 public:
  explicit WorkStealingDeque(base::Range tiles)
      : ends_({static_cast<std::int32_t>(tiles.begin), static_cast<std::int32_t>(tiles.end)}) {}

  std::optional<std::int64_t> pop() {
    for (Ends ends = ends_; ends.front < ends.back;) {
      if (ends_.compare_exchange_weak(ends, {ends.front + 1, ends.back})) return ends.front;
    }
    return {};
  }

  /// Steals no tile below `lowest`.
  std::optional<std::int64_t> steal(std::int64_t lowest) {
    for (Ends ends = ends_; ends.back > std::max<std::int64_t>(ends.front, lowest);) {
      if (ends_.compare_exchange_weak(ends, {ends.front, ends.back - 1})) return ends.back - 1;
    }
    return {};
  }

  /// The tiles from this one on were stolen.
  std::int64_t back() const { return ends_.load().back; }

 private:
  struct alignas(8) Ends {
    std::int32_t front;
    std::int32_t back;
  };

  std::atomic<Ends> ends_;
};

// The kernel of `kBatchTiles`. Each part runs its share of the tiles, and then steals from the
// others, since cores differ in speed. A stolen tile's terms are set aside and added in the owner's
// order, so results do not depend on who ran a tile.
class BatchTiles {
 public:
  BatchTiles(const Signature& signature, const Graph& body, std::int64_t count)
      : count_(count), parts_(base::parts_for(count, 1)), plan_(plan_serially(body)) {
    const auto step = [&](ValueId tile, const TensorSpec& whole) {
      return body.spec(tile) == whole ? 0 : byte_size(body.spec(tile));
    };
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      input_steps_.push_back(step(body.inputs[i], signature.inputs[i]));
    }
    for (std::size_t i = 0; i < body.outputs.size(); ++i) {
      const TensorSpec& whole = signature.outputs[i];
      output_steps_.push_back(step(body.outputs[i], whole));
      if (output_steps_.back() > 0) continue;
      sums_.push_back({.output = i,
                       .add = kernels::loop_for(base::Function::add, kernel_type(whole.dtype)),
                       .count = whole.shape.size(),
                       .element_bytes = size_of(whole.dtype),
                       .offset = row_bytes_});
      row_bytes_ += whole_lines(byte_size(whole));
    }
    max_stolen_ = max_to_steal();
    deque_ = whole_lines(plan_.workspace_bytes());
    addresses_ = deque_ + whole_lines(sizeof(WorkStealingDeque));
    rows_ = addresses_ + whole_lines((body.inputs.size() + body.outputs.size()) * sizeof(void*));
    part_bytes_ = rows_ + (group_row() + (count_ > group_tiles_ ? 1 : 0)) * row_bytes_;
  }

  std::size_t scratch_bytes() const { return parts_ * part_bytes_; }

  void run(const Buffers& buffers) const {
    for (int part = 0; part < parts_; ++part) {
      std::construct_at(deque_of(buffers, part), share_of(part));
    }
    // A profile scales up what it sees of the first part.
    const bool steals = max_stolen_ > 0 && !KernelHook::any();
    base::run_parts(parts_, [&](int part) {
      const base::SingleThreadScope serial;
      plan_.prepare(buffers.inputs, scratch_of(buffers, part));
      run_own_tiles(buffers, part);
      if (steals) steal_tiles(buffers, part);
    });
    for (const Sum& sum : sums_) reduce_parts(sum, buffers);
  }

 private:
  // An output that is summed over the tiles. A row of a part's scratch has an array for each.
  struct Sum {
    std::size_t output;
    kernels::Loop add;
    std::int64_t count;
    std::size_t element_bytes;
    std::size_t offset;  // In a row.
  };

  // The rows of a part: its total, the current tile's term, the terms of the tiles stolen from it,
  // and the total of its current group of tiles.
  static constexpr std::int64_t kTotal = 0;
  static constexpr std::int64_t kTerm = 1;
  static constexpr std::int64_t kFirstStolen = 2;
  std::int64_t group_row() const { return kFirstStolen + max_stolen_; }

  base::Range share_of(int part) const { return base::share_of(count_, part, parts_); }

  // How many tiles may be stolen from one part. A third makes up for a core of half the speed. The
  // first tile initializes the part's total, so it is never stolen.
  std::int64_t max_to_steal() const {
    constexpr std::size_t kMaxBytes = 4 << 20;
    const std::int64_t min_share = count_ / parts_;
    if (parts_ == 1 || min_share < 2) return 0;
    const auto affordable =
        static_cast<std::int64_t>(kMaxBytes / std::max<std::size_t>(row_bytes_, 1));
    return std::min((min_share + 2) / 3, affordable);
  }

  Plan plan_serially(const Graph& body) const {
    const auto watched = static_cast<double>(share_of(0).end);
    PlanOptions options{.optimize = false, .copies = static_cast<double>(count_) / watched};
    for (int i = 0; i < std::ssize(body.inputs); ++i) options.parameters.push_back({i, nullptr, 0});
    const base::SingleThreadScope serial;
    return {body, cpu_backend(), options};
  }

  std::byte* scratch_of(const Buffers& buffers, int part) const {
    return static_cast<std::byte*>(buffers.scratch) + part * part_bytes_;
  }

  WorkStealingDeque* deque_of(const Buffers& buffers, int part) const {
    return reinterpret_cast<WorkStealingDeque*>(scratch_of(buffers, part) + deque_);
  }

  std::byte* array_of(const Sum& sum, const Buffers& buffers, int part, std::int64_t row) const {
    if (part == 0 && row == kTotal) return buffers.out<std::byte>(static_cast<int>(sum.output));
    return scratch_of(buffers, part) + rows_ + row * row_bytes_ + sum.offset;
  }

  std::int64_t row_of_stolen(int part, std::int64_t tile) const {
    return kFirstStolen + share_of(part).end - 1 - tile;
  }

  // Runs a tile in the workspace of `worker`, and leaves its terms in a row of `owner`.
  void run_tile(const Buffers& buffers, std::int64_t tile, int worker, int owner,
                std::int64_t row) const {
    std::byte* const scratch = scratch_of(buffers, worker);
    auto** const inputs = reinterpret_cast<const void**>(scratch + addresses_);
    auto** const outputs = reinterpret_cast<void**>(scratch + addresses_) + input_steps_.size();
    for (int i = 0; const std::size_t step : input_steps_) {
      inputs[i] = buffers.in<std::byte>(i) + tile * step;
      ++i;
    }
    for (int i = 0; const std::size_t step : output_steps_) {
      outputs[i] = buffers.out<std::byte>(i) + tile * step;
      ++i;
    }
    for (const Sum& sum : sums_) outputs[sum.output] = array_of(sum, buffers, owner, row);
    plan_.run(inputs, outputs, scratch, worker == 0);
  }

  static void add_row(const Sum& sum, std::byte* to, const std::byte* from, base::Range range) {
    const std::size_t offset = range.begin * sum.element_bytes;
    sum.add(to + offset, from + offset, nullptr, to + offset, range.end - range.begin, 0);
  }

  // Adds a `range` of a tile's term, which is in `row`. After the first group of tiles, the terms
  // reach the part's total a group at a time, which keeps a long float32 sum accurate.
  void add_term(const Sum& sum, const Buffers& buffers, int part, std::int64_t tile,
                std::int64_t row, base::Range range) const {
    const std::int64_t position = tile - share_of(part).begin;
    std::byte* const total = array_of(sum, buffers, part, kTotal);
    const std::byte* const term = array_of(sum, buffers, part, row);
    if (position < group_tiles_) return add_row(sum, total, term, range);
    std::byte* const group = array_of(sum, buffers, part, group_row());
    if (position % group_tiles_ == 0) {
      std::memset(group + range.begin * sum.element_bytes, 0,
                  (range.end - range.begin) * sum.element_bytes);
    }
    add_row(sum, group, term, range);
    if ((position + 1) % group_tiles_ == 0 || tile + 1 == share_of(part).end) {
      add_row(sum, total, group, range);
    }
  }

  void run_own_tiles(const Buffers& buffers, int part) const {
    while (const std::optional<std::int64_t> tile = deque_of(buffers, part)->pop()) {
      const bool is_first = *tile == share_of(part).begin;
      run_tile(buffers, *tile, part, part, is_first ? kTotal : kTerm);
      if (is_first) continue;
      for (const Sum& sum : sums_) add_term(sum, buffers, part, *tile, kTerm, {0, sum.count});
    }
  }

  void steal_tiles(const Buffers& buffers, int thief) const {
    for (int i = 1; i < parts_; ++i) {
      const int owner = (thief + i) % parts_;
      WorkStealingDeque& deque = *deque_of(buffers, owner);
      while (const auto tile = deque.steal(share_of(owner).end - max_stolen_)) {
        run_tile(buffers, *tile, thief, owner, row_of_stolen(owner, *tile));
      }
    }
  }

  void reduce_parts(const Sum& sum, const Buffers& buffers) const {
    constexpr std::int64_t kGrain = 1 << 14;
    base::parallel_for(sum.count, kGrain / parts_, [&](std::int64_t begin, std::int64_t end) {
      for (int part = 0; part < parts_; ++part) {
        for (auto tile = deque_of(buffers, part)->back(); tile < share_of(part).end; ++tile) {
          add_term(sum, buffers, part, tile, row_of_stolen(part, tile), {begin, end});
        }
        if (part == 0) continue;
        add_row(sum, array_of(sum, buffers, 0, kTotal), array_of(sum, buffers, part, kTotal),
                {begin, end});
      }
    });
  }

  std::int64_t count_;
  std::int64_t group_tiles_ = std::max<std::int64_t>(std::llround(std::sqrt(count_)), 64);
  int parts_;
  Plan plan_;
  std::vector<std::size_t> input_steps_;  // In bytes, from one tile to the next.
  std::vector<std::size_t> output_steps_;
  std::vector<Sum> sums_;
  std::size_t row_bytes_ = 0;
  std::int64_t max_stolen_;  // From one part.
  // A part's scratch holds its workspace, and then from these offsets on:
  std::size_t deque_;
  std::size_t addresses_;  // The pointers to one tile's arrays.
  std::size_t rows_;
  std::size_t part_bytes_;
};

Kernel bind_batch_tiles(const Signature& signature) {
  const auto& [body, count] = signature.attrs.as<BatchTilesAttrs>();
  const auto kernel = std::make_shared<const BatchTiles>(signature, *body, count);
  return {.run = [kernel](const Buffers& buffers) { kernel->run(buffers); },
          .scratch_bytes = kernel->scratch_bytes(),
          .in_place = find_in_place(*body, signature)};
}

}  // namespace

void add_batch_tile_kernel(KernelTable& table) { table[&kBatchTiles] = bind_batch_tiles; }

}  // namespace cornu::detail::cpu
