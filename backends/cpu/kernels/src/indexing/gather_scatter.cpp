#include <algorithm>
#include <cstring>

#include "cornu/kernels/base.h"
#include "cornu/kernels/elementwise.h"
#include "cornu/kernels/indexing.h"
#include "grain.h"

namespace cornu::kernels {
namespace {

std::int64_t index_at(const GatherShape& sizes, const void* indices, std::int64_t position) {
  return sizes.index_type == Type::int32 ? static_cast<const std::int32_t*>(indices)[position]
                                         : static_cast<const std::int64_t*>(indices)[position];
}

/// Calls `visit(lookup, entry, index)` for a range of lookups. `lookup` and `entry` are flat
/// positions in the gathered values and in the table, and `index` is along the indexed axis.
template <typename Visit>
void for_each_lookup(const GatherShape& sizes, const void* indices, Range lookups,
                     const Visit& visit) {
  for (std::int64_t lookup = lookups.begin; lookup < lookups.end;) {
    const std::int64_t line = lookup / sizes.lookups;
    const std::int64_t shift = (line / sizes.outer - line) * sizes.lookups;
    for (const std::int64_t end = std::min(lookups.end, (line + 1) * sizes.lookups); lookup < end;
         ++lookup) {
      std::int64_t index = index_at(sizes, indices, lookup + shift);
      if (index < 0) index += sizes.entries;
      visit(lookup, line * sizes.entries + index, index);
    }
  }
}

void copy_entry(const std::byte* from, std::byte* to, std::int64_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);  // A constant size needs no call.
  } else {
    std::memcpy(to, from, bytes);
  }
}

int parts_to_move(std::int64_t lookups, std::int64_t entry_bytes) {
  constexpr std::int64_t kLookupBytes = 32;  // What finding an entry costs, in bytes copied.
  return parts_for(lookups * (entry_bytes + kLookupBytes), kBytesPerPart);
}

/// Keeps a scatter-add accurate where one entry gets so many updates that a float32 sum would
/// drift, as a histogram's bin or the embedding of the padding does. Each such entry gets a slot of
/// float64 totals. The work grows with the number of indices, not with the table.
class FrequentEntries {
 public:
  static std::size_t scratch_bytes(const GatherShape& sizes) {
    if (slot_count(sizes) == 0) return 0;
    return total_count(sizes) * sizeof(double) +
           sizes.batches * slot_count(sizes) * sizeof(std::int64_t) +
           sizes.batches * sizes.entries * sizeof(std::int32_t);
  }

  /// Finds the frequent entries. Needs `scratch_bytes(sizes)` > 0.
  FrequentEntries(const GatherShape& sizes, const void* indices, void* scratch)
      : sizes_(sizes),
        slots_(slot_count(sizes)),
        totals_(static_cast<double*>(scratch)),
        entries_(reinterpret_cast<std::int64_t*>(totals_ + total_count(sizes))),
        marks_(reinterpret_cast<std::int32_t*>(entries_ + sizes.batches * slots_)) {
    std::fill_n(entries_, sizes.batches * slots_, kUnused);
    for (std::int64_t batch = 0; batch < sizes.batches; ++batch) find(batch, indices);
  }

  /// For each indexed entry of a line of the table: ~slot if it is frequent, and else its number of
  /// updates.
  std::int32_t* marks_of(std::int64_t line) const {
    return marks_ + line / sizes_.outer * sizes_.entries;
  }

  double* totals_of(std::int64_t line, std::int64_t slot) const {
    return totals_ + (line * slots_ + slot) * sizes_.inner;
  }

  /// Adds the totals to the table.
  void add_to(float* table) const {
    for (std::int64_t line = 0; line < sizes_.batches * sizes_.outer; ++line) {
      const std::int64_t* const entries = entries_ + line / sizes_.outer * slots_;
      for (std::int64_t slot = 0; slot < slots_ && entries[slot] != kUnused; ++slot) {
        const double* const totals = totals_of(line, slot);
        float* const entry = table + (line * sizes_.entries + entries[slot]) * sizes_.inner;
        for (std::int64_t i = 0; i < sizes_.inner; ++i) {
          entry[i] = static_cast<float>(entry[i] + totals[i]);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t kUnused = -1;

  static std::int64_t slot_count(const GatherShape& sizes) {
    if (sizes.type != Type::float32 || sizes.outer == 0) return 0;
    return std::min(sizes.entries, sizes.lookups / (kMaxFloat32Updates + 1));
  }

  static std::int64_t total_count(const GatherShape& sizes) {
    return sizes.batches * sizes.outer * slot_count(sizes) * sizes.inner;
  }

  void find(std::int64_t batch, const void* indices) {
    const std::int64_t line = batch * sizes_.outer;
    const Range lookups{line * sizes_.lookups, (line + 1) * sizes_.lookups};
    std::int32_t* const marks = marks_of(line);
    for_each_lookup(sizes_, indices, lookups,
                    [&](std::int64_t, std::int64_t, std::int64_t index) { marks[index] = 0; });
    std::int32_t slot = 0;
    for_each_lookup(sizes_, indices, lookups, [&](std::int64_t, std::int64_t, std::int64_t index) {
      if (marks[index] < 0) return;
      if (++marks[index] <= kMaxFloat32Updates) return;
      entries_[batch * slots_ + slot] = index;
      for (std::int64_t outer = 0; outer < sizes_.outer; ++outer) {
        std::fill_n(totals_of(line + outer, slot), sizes_.inner, 0.0);
      }
      marks[index] = ~slot++;
    });
  }

  const GatherShape& sizes_;
  std::int64_t slots_;     // The most frequent entries that one batch can have.
  double* totals_;         // (batches, outer, slots, inner).
  std::int64_t* entries_;  // (batches, slots): the entry in each slot.
  std::int32_t* marks_;    // (batches, entries).
};

}  // namespace

std::optional<std::int64_t> find_bad_index(const GatherShape& sizes, const void* indices,
                                           std::int64_t lowest) {
  for (std::int64_t position = 0; position < sizes.batches * sizes.lookups; ++position) {
    const std::int64_t index = index_at(sizes, indices, position);
    if (index < lowest || index >= sizes.entries) return index;
  }
  return {};
}

void gather(const GatherShape& sizes, const void* table, const void* indices, void* gathered) {
  const auto bytes = static_cast<std::int64_t>(sizes.inner * size_of(sizes.type));
  const std::int64_t lookups = sizes.batches * sizes.outer * sizes.lookups;
  const int parts = parts_to_move(lookups, bytes);
  run_parts(parts, [&](int part) {
    for_each_lookup(sizes, indices, share_of(lookups, part, parts),
                    [=](std::int64_t lookup, std::int64_t entry, std::int64_t) {
                      copy_entry(static_cast<const std::byte*>(table) + entry * bytes,
                                 static_cast<std::byte*>(gathered) + lookup * bytes, bytes);
                    });
  });
}

std::size_t scatter_add_scratch_bytes(const GatherShape& sizes) {
  return FrequentEntries::scratch_bytes(sizes);
}

void scatter(const GatherShape& sizes, const void* updates, const void* indices, bool add,
             void* table, void* scratch) {
  std::optional<FrequentEntries> frequent;
  if (add && FrequentEntries::scratch_bytes(sizes) > 0) frequent.emplace(sizes, indices, scratch);
  const auto bytes = static_cast<std::int64_t>(sizes.inner * size_of(sizes.type));
  const Loop sum = add ? loop_for(Function::add, sizes.type) : nullptr;
  const std::int64_t lines = sizes.batches * sizes.outer;
  const int parts = parts_to_move(lines * sizes.lookups, bytes);
  // Each entry belongs to one part, so the order of its updates is that of the indices.
  run_parts(parts, [&](int part) {
    const Range own_lines = lines >= parts ? share_of(lines, part, parts) : Range{0, lines};
    const Range own =
        lines >= parts ? Range{0, sizes.entries} : share_of(sizes.entries, part, parts);
    for (std::int64_t line = own_lines.begin; line < own_lines.end; ++line) {
      const std::int32_t* const marks = frequent ? frequent->marks_of(line) : nullptr;
      for_each_lookup(sizes, indices, {line * sizes.lookups, (line + 1) * sizes.lookups},
                      [&](std::int64_t lookup, std::int64_t entry, std::int64_t index) {
                        if (index < own.begin || index >= own.end) return;
                        const std::byte* from =
                            static_cast<const std::byte*>(updates) + lookup * bytes;
                        std::byte* to = static_cast<std::byte*>(table) + entry * bytes;
                        if (!add) return copy_entry(from, to, bytes);
                        if (marks == nullptr || marks[index] >= 0)
                          return sum(to, from, from, to, sizes.inner, 0);
                        double* const totals = frequent->totals_of(line, ~marks[index]);
                        const auto* const terms = reinterpret_cast<const float*>(from);
                        for (std::int64_t i = 0; i < sizes.inner; ++i) totals[i] += terms[i];
                      });
    }
  });
  if (frequent) frequent->add_to(static_cast<float*>(table));
}

}  // namespace cornu::kernels
