// Tensors as text, laid out as NumPy's `print` does with its default options.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>
#include <string>
#include <vector>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/bits.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"

namespace cornu {
namespace {

constexpr std::size_t kLineWidth = 75;
constexpr std::int64_t kMaxElements = 1000;  // A larger tensor shows only the ends of its axes.
constexpr std::int64_t kEdgeEntries = 3;
constexpr int kMaxDecimals = 8;

using Words = std::vector<std::string>;

template <typename T, typename... Format>
std::string spelled(T value, Format... format) {
  char buffer[400];  // The largest double has 309 digits.
  return {buffer, std::to_chars(buffer, std::end(buffer), value, format...).ptr};
}

/// The shortest decimal that gives the same `dtype` number as `value`.
double shortest(double value, DType dtype) {
  if (dtype == DType::float64 || !std::isfinite(value)) return value;
  double rounded = value;
  for (int decimals = 0; decimals <= kMaxDecimals; ++decimals) {
    const std::string text = spelled(value, std::chars_format::scientific, decimals);
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    const double back = dtype == DType::float32 ? static_cast<float>(rounded)
                                                : tensor(rounded, dtype).item<double>();
    if (back == value) break;
  }
  return rounded;
}

/// A finite number in pieces: "-12", "5" and "+03" are -12.5e+03.
struct Digits {
  Digits(double value, std::chars_format format, int most_decimals) {
    split(spelled(value, format));
    if (std::ssize(fraction) <= most_decimals) return;
    split(spelled(value, format, most_decimals));
    fraction.erase(fraction.find_last_not_of('0') + 1);
  }

  void split(const std::string& text) {
    const std::size_t e = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), e);
    whole = text.substr(0, point);
    fraction = point < e ? text.substr(point + 1, e - point - 1) : "";
    exponent = e < text.size() ? text.substr(e + 1) : "";
  }

  std::string whole;
  std::string fraction;
  std::string exponent;
};

std::string not_finite(double value) {
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

/// The magnitude from which NumPy prefers an exponent, as the type holds no more digits.
double exponent_threshold(DType dtype) {
  return dtype == DType::float64 ? 1e8 : (dtype == DType::float32 ? 1e6 : 1e3);
}

std::string lone_real(double exact, DType dtype) {
  const double value = shortest(exact, dtype);
  if (!std::isfinite(value)) return not_finite(value);
  const double size = std::abs(value);
  if (size != 0 &&
      (size < 1e-4 || size >= (dtype == DType::float64 ? 1e16 : exponent_threshold(dtype)))) {
    return spelled(value, std::chars_format::scientific);
  }
  const std::string text = spelled(value, std::chars_format::fixed);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

/// Real numbers whose decimal points line up once they are aligned to the right.
Words aligned_reals(const std::vector<double>& values, DType dtype) {
  double smallest = HUGE_VAL;
  double largest = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    smallest = std::min(smallest, std::abs(shortest(value, dtype)));
    largest = std::max(largest, std::abs(value));
  }
  const bool scientific =
      largest >= exponent_threshold(dtype) || smallest < 1e-4 || largest / smallest > 1000;
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  std::size_t decimals = 0;
  std::size_t exponent = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits(shortest(value, dtype), format, kMaxDecimals);
    decimals = std::max(decimals, digits.fraction.size());
    exponent = std::max(exponent, digits.exponent.size());
  }
  Words words;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      words.push_back(not_finite(value));
      continue;
    }
    Digits digits(shortest(value, dtype), format, kMaxDecimals);
    if (scientific && digits.fraction.size() < decimals) {
      digits.split(spelled(value, format, static_cast<int>(decimals)));
    }
    digits.fraction.resize(decimals, ' ');
    if (scientific) digits.exponent.insert(1, exponent - digits.exponent.size(), '0');
    words.push_back(
        detail::concat(digits.whole, '.', digits.fraction, scientific ? "e" : "", digits.exponent));
  }
  return words;
}

/// Each element as text, all of one width.
Words words_of(const Tensor& x) {
  Words words;
  if (is_floating(x.dtype())) {
    const std::vector<double> values = x.to_vector<double>();
    words =
        x.rank() == 0 ? Words{lone_real(values[0], x.dtype())} : aligned_reals(values, x.dtype());
  } else {
    const char* const yes = x.rank() == 0 ? "True" : " True";
    for (const std::int64_t value : x.to_vector<std::int64_t>()) {
      words.push_back(x.dtype() != DType::boolean ? spelled(value) : (value != 0 ? yes : "False"));
    }
  }
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

/// Complex numbers, as "1.5-2.j". Each part lines up with those of the other numbers.
Words complex_words(const Tensor& z) {
  Words words = words_of(real(z));
  const Words sizes = words_of(abs(imag(z)));
  const std::vector<std::uint8_t> is_below = signbit(imag(z)).to_vector<std::uint8_t>();
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string part = sizes[i];
    part.insert(part.find_last_not_of(' ') + 1, "j");
    words[i] += part.insert(part.find_first_not_of(' '), is_below[i] != 0 ? "-" : "+");
  }
  return words;
}

/// Lays out words in nested brackets.
class Page {
 public:
  explicit Page(const Tensor& x) : shape_(x.shape()), abridged_(x.size() > kMaxElements) {
    Tensor shown = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!is_cut(axis)) continue;
      shown = concatenate({slice_axis(shown, axis, {.stop = kEdgeEntries}),
                           slice_axis(shown, axis, {.start = -kEdgeEntries})},
                          axis);
    }
    words_ = is_complex(x.dtype()) ? complex_words(shown) : words_of(shown);
  }

  std::string text() {
    if (shape_.rank() == 0) return words_[0];
    write(0);
    return text_;
  }

 private:
  bool is_cut(int axis) const { return abridged_ && shape_[axis] > 2 * kEdgeEntries; }

  void break_line(int breaks, int indent) { text_.append(breaks, '\n').append(indent, ' '); }

  void write_word(const std::string& word, bool is_first) {
    const int rank = shape_.rank();
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!is_first && column + 1 + word.size() + rank > kLineWidth) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      break_line(1, rank);
    } else if (!is_first) {
      text_ += ' ';
    }
    text_ += word;
  }

  void write(int axis) {
    const int below = shape_.rank() - 1 - axis;
    text_ += '[';
    for (std::int64_t i = 0; i < (is_cut(axis) ? 2 * kEdgeEntries + 1 : shape_[axis]); ++i) {
      const bool is_gap = is_cut(axis) && i == kEdgeEntries;
      if (below == 0) {
        write_word(is_gap ? "..." : words_[next_++], i == 0);
        continue;
      }
      if (i > 0) break_line(below, axis + 1);
      if (is_gap) {
        text_ += "...";
      } else {
        write(axis + 1);
      }
    }
    text_ += ']';
  }

  Shape shape_;
  bool abridged_;
  Words words_;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "<undefined tensor>";
  if (!tensor.has_values()) return detail::concat("<", tensor.spec(), " without values>");
  if (tensor.size() == 0) return "[]";
  const detail::Frame outside_traces;
  return Page(tensor).text();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

}  // namespace cornu
