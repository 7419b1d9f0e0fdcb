#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "cornu/base/single_thread_scope.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/kernels/elementwise.h"
#include "cpu/bind/binders.h"
#include "cpu/ops.h"

namespace cornu::detail::cpu {
namespace {

/// The outputs that the body writes only when it has read some input for the last time.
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
      const bool both_cut = body.spec(body.outputs[out]) != signature.outputs[out] &&
                            body.spec(body.inputs[in]) != signature.inputs[in];
      if (both_cut && byte_size(signature.outputs[out]) == byte_size(signature.inputs[in]) &&
          last_read[body.inputs[in]] < written[body.outputs[out]]) {
        pairs.push_back({out, in});
      }
    }
  }
  return pairs;
}

/// The slices of one part that no thread has begun. Its own thread takes them from the front, and
/// threads that have run out of work from the back.
class Backlog {
 public:
  explicit Backlog(base::Range slices)
      : ends_({static_cast<std::int32_t>(slices.begin), static_cast<std::int32_t>(slices.end)}) {}

  std::optional<std::int64_t> take_first() {
    for (Ends ends = ends_; ends.front < ends.back;) {
      if (ends_.compare_exchange_weak(ends, {ends.front + 1, ends.back})) return ends.front;
    }
    return {};
  }

  /// Takes none below `lowest`.
  std::optional<std::int64_t> take_last(std::int64_t lowest) {
    for (Ends ends = ends_; ends.back > std::max<std::int64_t>(ends.front, lowest);) {
      if (ends_.compare_exchange_weak(ends, {ends.front, ends.back - 1})) return ends.back - 1;
    }
    return {};
  }

  /// The slices from this one on were taken from the back.
  std::int64_t back() const { return ends_.load().back; }

 private:
  struct alignas(8) Ends {
    std::int32_t front;
    std::int32_t back;
  };

  std::atomic<Ends> ends_;
};

// Cores differ in speed, by design or because they are shared, so a thread that has done its part
// helps with the others. A sum's terms are still added in one order, whoever computed them.
class BatchTiles {
 public:
  BatchTiles(const Signature& signature, const Graph& body, std::int64_t count)
      : count_(count), parts_(base::parts_for(count, 1)), plan_(plan_serially(body)) {
    const auto step = [&](ValueId slice, const TensorSpec& whole) {
      return body.spec(slice) == whole ? 0 : byte_size(body.spec(slice));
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
    most_taken_ = most_to_take();
    backlog_ = whole_lines(plan_.workspace_bytes());
    addresses_ = backlog_ + whole_lines(sizeof(Backlog));
    rows_ = addresses_ + whole_lines((body.inputs.size() + body.outputs.size()) * sizeof(void*));
    part_bytes_ = rows_ + (group_row() + (count_ > group_slices_ ? 1 : 0)) * row_bytes_;
  }

  std::size_t scratch_bytes() const { return parts_ * part_bytes_; }

  void run(const Buffers& buffers) const {
    for (int part = 0; part < parts_; ++part) {
      std::construct_at(backlog_of(buffers, part), share_of(part));
    }
    // A profile scales up what it sees of the first part.
    const bool helps = most_taken_ > 0 && !KernelWatcher::any();
    base::run_parts(parts_, [&](int part) {
      const base::SingleThreadScope serial;
      plan_.prepare(buffers.inputs, scratch_of(buffers, part));
      run_own_slices(buffers, part);
      if (helps) help_others(buffers, part);
    });
    for (const Sum& sum : sums_) add_up(sum, buffers);
  }

 private:
  // An output that adds up. Each part has rows that hold one array for each of these.
  struct Sum {
    std::size_t output;
    kernels::Loop add;
    std::int64_t count;
    std::size_t element_bytes;
    std::size_t offset;  // In a row.
  };

  // The rows: a part's total, one slice's term, the terms of the slices taken from its back, and
  // the total of its current group of slices.
  static constexpr std::int64_t kTotal = 0;
  static constexpr std::int64_t kTerm = 1;
  static constexpr std::int64_t kFirstTaken = 2;
  std::int64_t group_row() const { return kFirstTaken + most_taken_; }

  base::Range share_of(int part) const { return base::share_of(count_, part, parts_); }

  // A third makes up for a core of half the speed. A part's first slice starts its total, so stays.
  std::int64_t most_to_take() const {
    constexpr std::size_t kMostBytes = 4 << 20;
    const std::int64_t least_share = count_ / parts_;
    if (parts_ == 1 || least_share < 2) return 0;
    const auto affordable =
        static_cast<std::int64_t>(kMostBytes / std::max<std::size_t>(row_bytes_, 1));
    return std::min((least_share + 2) / 3, affordable);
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

  Backlog* backlog_of(const Buffers& buffers, int part) const {
    return reinterpret_cast<Backlog*>(scratch_of(buffers, part) + backlog_);
  }

  std::byte* array_of(const Sum& sum, const Buffers& buffers, int part, std::int64_t row) const {
    if (part == 0 && row == kTotal) return buffers.out<std::byte>(static_cast<int>(sum.output));
    return scratch_of(buffers, part) + rows_ + row * row_bytes_ + sum.offset;
  }

  std::int64_t row_of_taken(int part, std::int64_t slice) const {
    return kFirstTaken + share_of(part).end - 1 - slice;
  }

  // Runs a slice in the workspace of `worker`, and leaves its terms in a row of `owner`.
  void run_slice(const Buffers& buffers, std::int64_t slice, int worker, int owner,
                 std::int64_t row) const {
    std::byte* const scratch = scratch_of(buffers, worker);
    auto** const inputs = reinterpret_cast<const void**>(scratch + addresses_);
    auto** const outputs = reinterpret_cast<void**>(scratch + addresses_) + input_steps_.size();
    for (int i = 0; const std::size_t step : input_steps_) {
      inputs[i] = buffers.in<std::byte>(i) + slice * step;
      ++i;
    }
    for (int i = 0; const std::size_t step : output_steps_) {
      outputs[i] = buffers.out<std::byte>(i) + slice * step;
      ++i;
    }
    for (const Sum& sum : sums_) outputs[sum.output] = array_of(sum, buffers, owner, row);
    plan_.run(inputs, outputs, scratch, worker == 0);
  }

  static void add_row(const Sum& sum, std::byte* to, const std::byte* from, base::Range range) {
    const std::size_t offset = range.begin * sum.element_bytes;
    sum.add(to + offset, from + offset, nullptr, to + offset, range.end - range.begin, 0);
  }

  // Adds a `range` of a slice's term, which is in `row`. After the first group of slices, the terms
  // reach the part's total a group at a time, which keeps a long float32 sum accurate.
  void add_term(const Sum& sum, const Buffers& buffers, int part, std::int64_t slice,
                std::int64_t row, base::Range range) const {
    const std::int64_t position = slice - share_of(part).begin;
    std::byte* const total = array_of(sum, buffers, part, kTotal);
    const std::byte* const term = array_of(sum, buffers, part, row);
    if (position < group_slices_) return add_row(sum, total, term, range);
    std::byte* const group = array_of(sum, buffers, part, group_row());
    if (position % group_slices_ == 0) {
      std::memset(group + range.begin * sum.element_bytes, 0,
                  (range.end - range.begin) * sum.element_bytes);
    }
    add_row(sum, group, term, range);
    if ((position + 1) % group_slices_ == 0 || slice + 1 == share_of(part).end) {
      add_row(sum, total, group, range);
    }
  }

  void run_own_slices(const Buffers& buffers, int part) const {
    while (const std::optional<std::int64_t> slice = backlog_of(buffers, part)->take_first()) {
      const bool is_first = *slice == share_of(part).begin;
      run_slice(buffers, *slice, part, part, is_first ? kTotal : kTerm);
      if (is_first) continue;
      for (const Sum& sum : sums_) add_term(sum, buffers, part, *slice, kTerm, {0, sum.count});
    }
  }

  void help_others(const Buffers& buffers, int helper) const {
    for (int i = 1; i < parts_; ++i) {
      const int owner = (helper + i) % parts_;
      Backlog& backlog = *backlog_of(buffers, owner);
      while (const auto slice = backlog.take_last(share_of(owner).end - most_taken_)) {
        run_slice(buffers, *slice, helper, owner, row_of_taken(owner, *slice));
      }
    }
  }

  void add_up(const Sum& sum, const Buffers& buffers) const {
    constexpr std::int64_t kGrain = 1 << 14;
    base::parallel_for(sum.count, kGrain / parts_, [&](std::int64_t begin, std::int64_t end) {
      for (int part = 0; part < parts_; ++part) {
        for (auto slice = backlog_of(buffers, part)->back(); slice < share_of(part).end; ++slice) {
          add_term(sum, buffers, part, slice, row_of_taken(part, slice), {begin, end});
        }
        if (part == 0) continue;
        add_row(sum, array_of(sum, buffers, 0, kTotal), array_of(sum, buffers, part, kTotal),
                {begin, end});
      }
    });
  }

  std::int64_t count_;
  std::int64_t group_slices_ = std::max<std::int64_t>(std::llround(std::sqrt(count_)), 64);
  int parts_;
  Plan plan_;
  std::vector<std::size_t> input_steps_;  // In bytes, from one slice to the next.
  std::vector<std::size_t> output_steps_;
  std::vector<Sum> sums_;
  std::size_t row_bytes_ = 0;
  std::int64_t most_taken_;  // From the back of one part.
  // A part's scratch holds its workspace, and then from these offsets on:
  std::size_t backlog_;
  std::size_t addresses_;  // Those of one slice's arrays.
  std::size_t rows_;
  std::size_t part_bytes_;
};

Kernel bind_batch_tiles(const Signature& signature) {
  const auto& [body, count] = signature.attrs.as<BatchTilesAttrs>();
  const auto sliced = std::make_shared<const BatchTiles>(signature, *body, count);
  return {.run = [sliced](const Buffers& buffers) { sliced->run(buffers); },
          .scratch_bytes = sliced->scratch_bytes(),
          .in_place = find_in_place(*body, signature)};
}

}  // namespace

void add_batch_tile_kernel(KernelTable& table) { table[&kBatchTiles] = bind_batch_tiles; }

}  // namespace cornu::detail::cpu
