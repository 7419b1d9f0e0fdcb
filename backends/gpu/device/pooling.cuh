// Pooling with any padding, and its gradients. Max pooling breaks ties as the CPU does.

namespace cornu {

struct Span {
  int64 first;
  int64 last;

  int64 size() const { return last - first; }
};

struct PoolingAxis {
  int64 input;
  int64 output;
  int64 size;
  int64 stride;
  int64 padding;

  Span taps_of(int64 window) const {
    const int64 start = window * stride - padding;
    return {scalar::maximum(start, 0LL), scalar::minimum(start + size, input)};
  }

  Span windows_with(int64 tap) const {
    const int64 padded = tap + padding;
    return {padded < size ? 0 : (padded - size) / stride + 1,
            scalar::minimum(padded / stride + 1, output)};
  }
};

/// Each of the last four functions computes one element of the `base::PoolingPass` of its name.
struct Pooling {
  PoolingAxis z;
  PoolingAxis y;
  PoolingAxis x;
  int64 channels;

  Images inputs() const { return {z.input, y.input, x.input, channels}; }
  Images outputs() const { return {z.output, y.output, x.output, channels}; }

  template <typename Visit>
  static void visit_box(Position at, Span deep, Span high, Span across, Visit visit) {
    for (at.z = deep.first; at.z < deep.last; ++at.z) {
      for (at.y = high.first; at.y < high.last; ++at.y) {
        for (at.x = across.first; at.x < across.last; ++at.x) visit(at);
      }
    }
  }

  template <typename Visit>
  void visit_taps(const Position& window, Visit visit) const {
    visit_box(window, z.taps_of(window.z), y.taps_of(window.y), x.taps_of(window.x),
              [&](const Position& tap) { visit(inputs().index(tap)); });
  }

  template <typename Visit>
  void visit_windows(int64 index, Visit visit) const {
    const Position tap = inputs().position(index);
    visit_box(tap, z.windows_with(tap.z), y.windows_with(tap.y), x.windows_with(tap.x), visit);
  }

  int64 tap_count(const Position& window) const {
    return z.taps_of(window.z).size() * y.taps_of(window.y).size() * x.taps_of(window.x).size();
  }

  template <typename T>
  int64 argmax(const Position& window, const T* keys) const {
    int64 best = -1;
    auto top = wide(T());
    visit_taps(window, [&](int64 tap) {
      const auto key = wide(keys[tap]);
      if (best >= 0 && (top != top || key <= top)) return;
      best = tap;
      top = key;
    });
    return best;
  }

  template <typename T>
  void max_pool(int64 item, const T* keys, const T* values, T* result) const {
    result[item] = values[argmax(outputs().position(item), keys)];
  }

  template <typename T>
  void max_pool_gradient(int64 item, const T* keys, const T* values, T* result) const {
    auto total = to_accumulator(wide(T()));
    visit_windows(item, [&](const Position& window) {
      if (argmax(window, keys) == item) total += wide(values[outputs().index(window)]);
    });
    store(result + item, total);
  }

  template <typename T>
  void average_pool(int64 item, const T* values, T* result) const {
    const Position window = outputs().position(item);
    auto total = to_accumulator(wide(T()));
    visit_taps(window, [&](int64 tap) { total += wide(values[tap]); });
    store(result + item, total / tap_count(window));
  }

  template <typename T>
  void average_pool_gradient(int64 item, const T* values, T* result) const {
    auto total = to_accumulator(wide(T()));
    visit_windows(item, [&](const Position& window) {
      total += wide(values[outputs().index(window)]) / tap_count(window);
    });
    store(result + item, total);
  }
};

}  // namespace cornu
