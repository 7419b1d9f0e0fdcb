// Fourier transforms, and NumPy's functions of sampled signals.

#include "cornu/framework/ops/signal.h"

#include "cornu/framework/ops/fft.h"
#include "cornu/framework/ops/math.h"
#include "keras_ops/math/families.h"

namespace cornu::detail {
namespace {

using OptionalLength = std::optional<std::int64_t>;

SplitComplex split_complex_of(OpArguments& in) {
  const Tree& x = in["x"];
  if (!x.is_list() || x.size() != 2) {
    throw ValueError("`x` must be a tuple of a real and an imaginary part, but is ", describe(x));
  }
  return {tensor_of(x[0]), tensor_of(x[1])};
}

StftOptions stft_options_of(OpArguments& in) {
  StftOptions options{.window = {}, .center = in.setting("center", true)};
  if (in["window"].kind() == Tree::Kind::string) {
    options.window = in["window"].string();
  } else {
    options.weights = in.optional_tensor("window");
  }
  return options;
}

Tree run_stft(OpArguments& in) {
  return both(stft(in.tensor(), in.setting("sequence_length", 0), in.setting("sequence_stride", 0),
                   in.setting("fft_length", 0), stft_options_of(in)));
}

Tree run_istft(OpArguments& in) {
  return istft(split_complex_of(in), in.setting("sequence_length", 0),
               in.setting("sequence_stride", 0), in.setting("fft_length", 0), stft_options_of(in),
               in.setting<OptionalLength>("length"));
}

Tree run_trapezoid(OpArguments& in) {
  const Tensor y = in.tensor("y");
  const int axis = in.setting("axis", -1);
  if (!in["x"].is_none()) {
    in.ignore({"dx"});
    return trapezoid(y, in.tensor("x"), axis);
  }
  if (!in["dx"].is_tensor()) return trapezoid(y, in.setting("dx", 1.0), axis);
  const Tensor dx = in.tensor("dx");
  if (dx.rank() != 0) throw ShapeError("`dx` must be one number, but its shape is ", dx.shape());
  return trapezoid(y, 1, axis) * dx;
}

/// Keras takes a window's size in any dtype.
std::int64_t window_size(OpArguments& in) { return in.tensor().item<std::int64_t>(); }

}  // namespace

void add_signal_ops(OpTable& table) {
  for (const auto& [signature, window] :
       NamedFunctions<Tensor(std::int64_t, DType)>{{"bartlett(x)", bartlett},
                                                   {"blackman(x)", blackman},
                                                   {"hamming(x)", hamming},
                                                   {"hanning(x)", hanning}}) {
    table.add({{kNumpy, "", signature,
                [f = window](OpArguments& in) { return f(window_size(in), in.floatx()); }}});
  }
  table.add({
      {kNumpy, "", "kaiser(x, beta)",
       [](OpArguments& in) { return kaiser(window_size(in), in.operand("beta"), in.floatx()); }},
      {kNumpy, "Correlate", "correlate(x1, x2, mode)",
       [](OpArguments& in) {
         return correlate(in.tensor("x1"), in.tensor("x2"),
                          in.setting<std::string>("mode", "valid"));
       }},
      {kNumpy, "Trapezoid", "trapezoid(y, x, dx, axis)", run_trapezoid},
      {kMath, "ExtractSequences", "extract_sequences(x, sequence_length, sequence_stride)",
       [](OpArguments& in) {
         return extract_sequences(in.tensor(), in.setting("sequence_length", 0),
                                  in.setting("sequence_stride", 0));
       }},
      {kMath, "FFT", "fft(x)", [](OpArguments& in) { return both(fft(split_complex_of(in))); }},
      {kMath, "FFT2", "fft2(x)", [](OpArguments& in) { return both(fft2(split_complex_of(in))); }},
      {kMath, "IFFT2", "ifft2(x)",
       [](OpArguments& in) { return both(ifft2(split_complex_of(in))); }},
      {kMath, "RFFT", "rfft(x, fft_length)",
       [](OpArguments& in) {
         return both(rfft(in.tensor(), in.setting<OptionalLength>("fft_length")));
       }},
      {kMath, "IRFFT", "irfft(x, fft_length)",
       [](OpArguments& in) {
         return irfft(split_complex_of(in), in.setting<OptionalLength>("fft_length"));
       }},
      {kMath, "STFT", "stft(x, sequence_length, sequence_stride, fft_length, window, center)",
       run_stft},
      {kMath, "ISTFT",
       "istft(x, sequence_length, sequence_stride, fft_length, length, window, center)", run_istft},
  });
}

}  // namespace cornu::detail
