#include "cornu/kernels/special.h"

#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "grain.h"

namespace cornu::kernels {
namespace {

namespace numext = Eigen::numext;

template <typename Body, typename... Void>
void map_reals(Type type, std::int64_t count, const Body& body, void* result,
               const Void*... inputs) {
  parallel_for(count, kScalarStepsPerPart / 16, [&](std::int64_t begin, std::int64_t end) {
    const auto run = [&]<typename T>(T* results) {
      for (std::int64_t i = begin; i < end; ++i) {
        results[i] = static_cast<T>(body(static_cast<const T*>(inputs)[i]...));
      }
    };
    type == Type::float32 ? run(static_cast<float*>(result)) : run(static_cast<double*>(result));
  });
}

/// Beyond this, Eigen's 2000 terms are too few where x is near a.
constexpr double kLargestSeriesShape = 5e4;

/// Wilson and Hilferty's normal approximation, which is within 0.006 / a.
double large_gammainc(int order, double a, double x) {
  const double root = std::cbrt(x / a);
  const double scale = 3 * std::sqrt(a);
  const double z = scale * (root - 1 + 1 / (9 * a));
  if (order == 0) return std::erfc(-z / std::numbers::sqrt2) / 2;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  return density == 0 ? 0 : density * (z / 2 - scale * (root / 3 + 1 / (9 * a))) / a;
}

}  // namespace

void lgamma_derivative(Type type, std::int64_t count, int order, const void* x, void* result) {
  const auto body = [order](double x) {
    return order == 0 ? numext::lgamma(x) : numext::polygamma<double>(order - 1, x);
  };
  map_reals(type, count, body, result, x);
}

void bessel_i(Type type, std::int64_t count, int order, const void* x, void* result) {
  const auto body = [order](double x) {
    if (std::isinf(x)) return order == 0 ? std::abs(x) : x;
    return order == 0 ? numext::bessel_i0(x) : numext::bessel_i1(x);
  };
  map_reals(type, count, body, result, x);
}

void gammainc(Type type, std::int64_t count, int order, const void* a, const void* x,
              void* result) {
  const auto body = [order](double a, double x) {
    if (a > kLargestSeriesShape && x > 0) return large_gammainc(order, a, x);
    return order == 0 ? numext::igamma(a, x) : numext::igamma_der_a(a, x);
  };
  map_reals(type, count, body, result, a, x);
}

}  // namespace cornu::kernels
