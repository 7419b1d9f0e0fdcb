// Gather, scatter and sparse cross-entropy. A kernel cannot throw, so it reports a bad index and
// skips it.

namespace cornu {

/// Mirrors the struct in gpu/runtime.h.
struct DeviceError {
  enum Kind { none, index, label };

  int64 kind;
  int64 value;
  int64 lowest;
  int64 limit;
};

/// Wraps a negative index. If `value` is outside [lowest, limit), reports it and returns -1.
inline int64 checked(volatile DeviceError* error, DeviceError::Kind kind, int64 value, int64 lowest,
                     int64 limit) {
  if (value >= lowest && value < limit) return value < 0 ? value + limit : value;
  if (error->kind == DeviceError::none) {
    error->value = value;
    error->lowest = lowest;
    error->limit = limit;
    error->kind = kind;
  }
  return -1;
}

/// Gather and scatter, for a table of shape (batches, kOuter, kEntries, kInner). The indices have
/// the shape (batches, kIndices).
template <int64 kOuter, int64 kEntries, int64 kIndices, int64 kInner, int64 kLowest>
struct GatherShape {
  template <typename Index>
  static int64 entry(const Index* indices, int64 line, int64 position, DeviceError* error) {
    return checked(error, DeviceError::index, indices[line / kOuter * kIndices + position], kLowest,
                   kEntries);
  }

  template <typename T, typename Index>
  static void gather(int64 item, const T* table, const Index* indices, T* result,
                     DeviceError* error) {
    const int64 line = item / (kIndices * kInner);
    const int64 at = entry(indices, line, item / kInner % kIndices, error);
    result[item] = at < 0 ? T() : table[(line * kEntries + at) * kInner + item % kInner];
  }

  /// Item (line, owner, inner) applies the updates of every `kOwners`th entry. So no two threads
  /// write one element, and repeated indices apply in the same order as on the CPU.
  template <bool kAdds, uint32 kOwners, typename T, typename Index, typename Entry>
  static void scatter(int64 item, const T* updates, const Index* indices, Entry* table,
                      DeviceError* error) {
    const int64 line = item / (kOwners * kInner);
    const uint32 owner = item / kInner % kOwners;
    for (int64 position = 0; position < kIndices; ++position) {
      const int64 at = entry(indices, line, position, error);
      if (at < 0 || uint32(at) % kOwners != owner) continue;
      Entry& place = table[(line * kEntries + at) * kInner + item % kInner];
      const Entry update = updates[(line * kIndices + position) * kInner + item % kInner];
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
                                 DeviceError* error) {
  const Logits<kCount, T> logits(input, row);
  const int64 label = checked(error, DeviceError::label, labels[row], 0, kCount);
  store(losses + row, label < 0 ? 0 : -logits.log_probability(label));
}

template <int64 kCount, typename T>
void sparse_softmax_crossentropy_gradient(int64 row, const T* input, const int32* labels,
                                          const T* grads, T* output, DeviceError* error) {
  const Logits<kCount, T> logits(input, row);
  const int64 label = checked(error, DeviceError::label, labels[row], 0, kCount);
  write_row<kCount>(output + row * kCount, [&](int64 j) {
    return label < 0 ? 0 : (logits.probability(j) - (j == label ? 1 : 0)) * wide(grads[row]);
  });
}

}  // namespace cornu
