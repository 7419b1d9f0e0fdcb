#include "cornu/kernels/fft.h"

#include <algorithm>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "grain.h"

namespace cornu::kernels {
namespace {

using Complex = std::complex<double>;

/// Whether KISS FFT has a butterfly for each factor. For others it takes quadratic time, and writes
/// to its plan.
bool is_smooth(std::int64_t length) {
  for (const int radix : {2, 3, 5}) {
    while (length % radix == 0) length /= radix;
  }
  return length == 1;
}

std::int64_t next_smooth(std::int64_t length) {
  while (!is_smooth(length)) ++length;
  return length;
}

}  // namespace

/// Eigen's KISS FFT for smooth lengths. Bluestein's algorithm turns any other into a convolution of
/// a smooth length.
class Fft::Plan {
 public:
  explicit Plan(std::int64_t length)
      : size_(is_smooth(length) ? length : next_smooth(2 * length - 1)) {
    std::vector<Complex> filter(size_);
    if (size_ != length) chirp_.resize(length);
    for (std::int64_t k = 0; k < std::ssize(chirp_); ++k) {
      const double turns = static_cast<double>(k * k % (2 * length)) / static_cast<double>(length);
      chirp_[k] = std::polar(1.0, -std::numbers::pi * turns);
      filter[k] = filter[(size_ - k) % size_] = std::conj(chirp_[k]) / static_cast<double>(size_);
    }
    // The first transform also makes Eigen's twiddles, which later ones only read.
    response_.resize(size_);
    smooth_transform(filter.data(), response_.data());
    if (chirp_.empty()) response_ = std::vector<Complex>();
  }

  /// How many elements each buffer of `transform` needs.
  std::int64_t size() const { return size_; }

  /// Overwrites `input` too.
  void transform(Complex* input, Complex* output) const {
    if (chirp_.empty()) return smooth_transform(input, output);
    const std::int64_t length = std::ssize(chirp_);
    for (std::int64_t k = 0; k < length; ++k) input[k] *= chirp_[k];
    std::fill(input + length, input + size_, Complex());
    smooth_transform(input, output);
    // Between conjugates, the forward transform is the inverse one.
    for (std::int64_t k = 0; k < size_; ++k) input[k] = std::conj(output[k] * response_[k]);
    smooth_transform(input, output);
    for (std::int64_t k = 0; k < length; ++k) output[k] = std::conj(output[k]) * chirp_[k];
  }

 private:
  void smooth_transform(const Complex* input, Complex* output) const {
    if (size_ == 1) {
      output[0] = input[0];  // KISS FFT crashes on it.
    } else {
      kiss_.fwd(output, input, size_);
    }
  }

  std::int64_t size_;
  std::vector<Complex> chirp_;
  std::vector<Complex> response_;
  mutable Eigen::FFT<double> kiss_;
};

Fft::Fft(Type type, std::int64_t rows, std::int64_t length)
    : type_(type),
      rows_(rows),
      length_(length),
      parts_(static_cast<int>(
          std::clamp<std::int64_t>(rows, 1, parts_for(rows * length, kScalarStepsPerPart / 8)))),
      plan_(std::make_shared<const Plan>(length)) {}

std::size_t Fft::scratch_bytes() const { return 2 * plan_->size() * parts_ * sizeof(Complex); }

void Fft::run(const void* real, const void* imag, void* real_result, void* imag_result,
              void* scratch) const {
  const auto run_part = [&]<typename T>(T, int part) {
    Complex* const input = static_cast<Complex*>(scratch) + 2 * plan_->size() * part;
    Complex* const output = input + plan_->size();
    const Range rows = share_of(rows_, part, parts_);
    for (std::int64_t first = rows.begin * length_; first < rows.end * length_; first += length_) {
      for (std::int64_t k = 0; k < length_; ++k) {
        input[k] = {static_cast<const T*>(real)[first + k], static_cast<const T*>(imag)[first + k]};
      }
      plan_->transform(input, output);
      for (std::int64_t k = 0; k < length_; ++k) {
        static_cast<T*>(real_result)[first + k] = static_cast<T>(output[k].real());
        static_cast<T*>(imag_result)[first + k] = static_cast<T>(output[k].imag());
      }
    }
  };
  run_parts(parts_, [&](int part) {
    type_ == Type::float32 ? run_part(float{}, part) : run_part(double{}, part);
  });
}

}  // namespace cornu::kernels
