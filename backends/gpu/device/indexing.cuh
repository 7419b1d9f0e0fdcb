// Kernels that go by indices. They cannot throw, so they report a bad index and leave it out.

namespace cornu {

/// As in gpu_runtime.h.
struct Fault {
  enum Kind { none, index, label };

  int64 kind;
  int64 value;
  int64 lowest;
  int64 limit;
};

/// `value` as a position below `limit`, or -1 if it is outside [lowest, limit).
inline int64 checked(volatile Fault* fault, Fault::Kind kind, int64 value, int64 lowest,
                     int64 limit) {
  if (value >= lowest && value < limit) return value < 0 ? value + limit : value;
  if (fault->kind == Fault::none) {
    fault->value = value;
    fault->lowest = lowest;
    fault->limit = limit;
    fault->kind = kind;
  }
  return -1;
}

/// A table of (batches, outer, entries, inner) and indices of (batches, picks).
template <int64 kOuter, int64 kEntries, int64 kPicks, int64 kInner, int64 kLowest>
struct GatherShape {
  template <typename Index>
  static int64 entry(const Index* indices, int64 line, int64 pick, Fault* fault) {
    return checked(fault, Fault::index, indices[line / kOuter * kPicks + pick], kLowest, kEntries);
  }

  template <typename T, typename Index>
  static void gather(int64 item, const T* table, const Index* indices, T* picked, Fault* fault) {
    const int64 line = item / (kPicks * kInner);
    const int64 at = entry(indices, line, item / kInner % kPicks, fault);
    picked[item] = at < 0 ? T() : table[(line * kEntries + at) * kInner + item % kInner];
  }

  /// Item (line, owner, inner) applies the updates of every `kOwners`th entry. So no two threads
  /// meet, and repeated indices count in the order that they have on the CPU.
  template <bool kAdds, uint32 kOwners, typename T, typename Index, typename Entry>
  static void scatter(int64 item, const T* updates, const Index* indices, Entry* table,
                      Fault* fault) {
    const int64 line = item / (kOwners * kInner);
    const uint32 owner = item / kInner % kOwners;
    for (int64 pick = 0; pick < kPicks; ++pick) {
      const int64 at = entry(indices, line, pick, fault);
      if (at < 0 || uint32(at) % kOwners != owner) continue;
      Entry& place = table[(line * kEntries + at) * kInner + item % kInner];
      const Entry update = updates[(line * kPicks + pick) * kInner + item % kInner];
      if constexpr (kAdds) {
        place = scalar::add(place, update);
      } else {
        place = update;
      }
    }
  }
};

template <int64 kCount, typename T>
void sparse_softmax_crossentropy(int64 row, const T* input, const int32* labels, T* losses,
                                 Fault* fault) {
  const Logits<kCount, T> logits(input, row);
  const int64 label = checked(fault, Fault::label, labels[row], 0, kCount);
  store(losses + row, label < 0 ? 0 : -logits.log_probability(label));
}

template <int64 kCount, typename T>
void sparse_softmax_crossentropy_gradient(int64 row, const T* input, const int32* labels,
                                          const T* grads, T* output, Fault* fault) {
  const Logits<kCount, T> logits(input, row);
  const int64 label = checked(fault, Fault::label, labels[row], 0, kCount);
  write_row<kCount>(output + row * kCount, [&](int64 j) {
    return label < 0 ? 0 : (logits.probability(j) - (j == label ? 1 : 0)) * wide(grads[row]);
  });
}

}  // namespace cornu
