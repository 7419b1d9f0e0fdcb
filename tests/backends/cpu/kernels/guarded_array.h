#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/base/thread_pool.h"
#include "cornu/kernels/gemm.h"
#include "cornu/kernels/simd_targets.h"

namespace cornu::kernels {

/// An array that ends at a forbidden page and has only NaN before it, so that a stray access
/// crashes or shows in the result. It starts as NaN too.
template <typename T>
class GuardedArray {
 public:
  explicit GuardedArray(std::size_t size)
      : size_(size), bytes_((size * sizeof(T) / kPage + 2) * kPage) {
    pages_ = static_cast<unsigned char*>(
        mmap(nullptr, bytes_ + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::memset(pages_, 0xFF, bytes_);
    mprotect(pages_ + bytes_, kPage, PROT_NONE);
  }
  explicit GuardedArray(const std::vector<double>& values) : GuardedArray(values.size()) {
    std::copy(values.begin(), values.end(), data());
  }
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;
  ~GuardedArray() {
    EXPECT_EQ(reinterpret_cast<unsigned char*>(data())[-1], 0xFF) << "written before its start";
    munmap(pages_, bytes_ + kPage);
  }

  T* data() const { return reinterpret_cast<T*>(pages_ + bytes_) - size_; }
  std::vector<double> values() const { return {data(), data() + size_}; }

 private:
  static inline const std::size_t kPage = sysconf(_SC_PAGESIZE);

  std::size_t size_;
  std::size_t bytes_;
  unsigned char* pages_;
};

using Floats = GuardedArray<float>;
using Doubles = std::vector<double>;

/// Random multiples of 1/4 in [-2, 2]. Sums of their products are exact in float32, in any order.
inline Doubles quarters(std::int64_t count) {
  static std::uint32_t state = 1;
  Doubles values(count);
  for (double& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<double>((state >> 16) % 17) / 4 - 2;
  }
  return values;
}

/// Whether they agree within `tolerance` times (1 + |expected|), and are NaN in the same places.
inline testing::AssertionResult agree(const Doubles& actual, const Doubles& expected,
                                      double tolerance = 0) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double e = expected[i];
    if (a == e || (std::isnan(a) && std::isnan(e))) continue;
    if (std::isfinite(e) && std::abs(a - e) <= tolerance * (1 + std::abs(e))) continue;
    return testing::AssertionFailure() << "element " << i << " is " << a << ", not " << e;
  }
  return testing::AssertionSuccess();
}

/// Calls `body` for each instruction set, with one thread and with several.
inline void for_each_machine(const std::function<void()>& body) {
  for_each_simd_target([&](std::string_view target) {
    for (const int threads : {1, 2, 6}) {
      SCOPED_TRACE(std::string(target) + " on " + std::to_string(threads) + " threads");
      base::set_thread_count(threads);
      body();
    }
  });
  base::set_thread_count(0);
}

/// Random choices among -1, -1/2, 1/2 and 1: factors that keep sums exact and errors no larger.
inline Doubles small_factors(std::int64_t count) {
  Doubles values = quarters(count);
  for (double& value : values) value = std::copysign(std::abs(value) > 1 ? 1 : 0.5, value);
  return values;
}

/// An epilogue with every stage, and its float64 reference.
struct FullEpilogue {
  FullEpilogue(std::int64_t size, std::int64_t columns)
      : columns(columns),
        bias(quarters(columns)),
        scale(small_factors(columns)),
        shift(quarters(columns)),
        residual(quarters(size)),
        gate(quarters(size)) {}

  Epilogue get() const {
    return {bias.data(), residual.data(), -3, 6, gate.data(), 1.5, scale.data(), shift.data()};
  }

  Doubles apply(Doubles values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t j = i % columns;
      const double sum =
          (values[i] + bias.data()[j]) * scale.data()[j] + shift.data()[j] + residual.data()[i];
      values[i] = gate.data()[i] > 0 && gate.data()[i] < 1.5 ? std::clamp(sum, -3.0, 6.0) : 0;
    }
    return values;
  }

  std::int64_t columns;
  Floats bias;
  Floats scale;
  Floats shift;
  Floats residual;
  Floats gate;
};

/// Runs a plan in guarded memory.
template <typename T>
Doubles run_gemm(const Gemm& plan, const GuardedArray<T>& a, const GuardedArray<T>& b,
                 std::size_t size, const Epilogue& epilogue = {}) {
  const GuardedArray<T> result(size);
  const GuardedArray<char> scratch(plan.scratch_bytes());
  plan.run(a.data(), b.data(), result.data(), epilogue, scratch.data());
  return result.values();
}

}  // namespace cornu::kernels
