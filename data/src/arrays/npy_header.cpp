#include "arrays/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <set>

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"

namespace cornu::detail {
namespace {

using io::Element;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxRank = 64;    // NumPy's own limit.
constexpr std::size_t kAlignment = 64;  // Of the values after the header.

constexpr std::array<std::pair<std::string_view, Element>, 13> kTypeCodes = {{
    {"b1", Element::kBool},
    {"i1", Element::kInt8},
    {"i2", Element::kInt16},
    {"i4", Element::kInt32},
    {"i8", Element::kInt64},
    {"u1", Element::kUint8},
    {"u2", Element::kUint16},
    {"u4", Element::kUint32},
    {"u8", Element::kUint64},
    {"f2", Element::kFloat16},
    {"f4", Element::kFloat32},
    {"f8", Element::kFloat64},
    {"c8", Element::kComplex64},
}};

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }.
class HeaderParser {
 public:
  HeaderParser(const std::string& file, std::string_view text) : file_(file), rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_type();
      } else if (key == "shape") {
        read_shape();
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
      } else {
        fail("'descr', 'fortran_order' or 'shape'");
      }
      if (!keys.insert(key).second) fail("each key once");
      accept(",");
    }
    if (keys.size() != 3) fail("'descr', 'fortran_order' and 'shape'");
    return header_;
  }

 private:
  void read_type() {
    if (accept("[")) refuse_type("named fields");
    const std::string_view type = quoted();
    const bool has_order = type.find_first_of("<>|=") == 0;
    const std::string_view code = type.substr(has_order ? 1 : 0);
    for (const auto& [known, element] : kTypeCodes) {
      if (code != known) continue;
      header_.array.info.element = element;
      header_.array.big_endian = type.starts_with('>');
      return;
    }
    if (code.starts_with('O')) refuse_type("pickled Python objects");
    if (code.starts_with('U') || code.starts_with('S')) refuse_type("text");
    refuse_type(concat("the NumPy type '", type.substr(0, 20), "'"));
  }

  void read_shape() {
    std::vector<std::int64_t>& shape = header_.array.info.shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || shape.size() == kMaxRank) fail("a size");
      rest_.remove_prefix(end - rest_.data());
      shape.push_back(size);
      accept("L");  // Python 2's mark of a long integer.
      accept(",");
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (!quote || end == std::string_view::npos) fail("a quoted word");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw io::Error(file_, concat("its NumPy header is damaged: expected ", expected, "."));
  }

  [[noreturn]] void refuse_type(std::string_view found) const {
    throw io::Error(file_, concat("expected an array of bools, integers or floats, but it holds ",
                                  found, ". Save it as numbers, as with astype(\"float32\")."));
  }

  const std::string& file_;
  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(const io::Bytes& file) {
  const io::Content content = io::sniff(file);
  if (content != io::Content::kNumpy) {
    throw io::Error(file.name(), content == io::Content::kZip
                                     ? "expected one NumPy array, but this is an archive (.npz)."
                                     : "this is not a NumPy array (.npy).");
  }
  const std::string_view text = file.text();
  if (text.size() < kMagic.size() + 6) io::throw_cut_off(file, "it ends within its NumPy header");
  const int version = static_cast<unsigned char>(text[kMagic.size()]);
  if (version < 1 || version > 3) {
    throw io::Error(file.name(), concat("expected NumPy format 1 to 3, but found ", version, "."));
  }
  const std::size_t length_size = version == 1 ? 2 : 4;
  const std::size_t start = kMagic.size() + 2 + length_size;
  std::size_t length = 0;
  std::memcpy(&length, &text[start - length_size], length_size);
  if (length > text.size() - start) io::throw_cut_off(file, "it ends within its NumPy header");

  NpyHeader header = HeaderParser(file.name(), text.substr(start, length)).parse();
  header.array.offset = start + length;
  return header;
}

std::string format_npy_header(const TensorSpec& spec) {
  const Element element = *io::element_named(to_string(spec.dtype));
  const auto* type = std::find_if(kTypeCodes.begin(), kTypeCodes.end(),
                                  [&](const auto& entry) { return entry.second == element; });
  std::string literal = concat("{'descr': '", size_of(spec.dtype) == 1 ? '|' : '<', type->first,
                               "', 'fortran_order': False, 'shape': (");
  for (const std::int64_t size : spec.shape) literal += concat(size, ", ");
  literal += ")}";

  const std::size_t unpadded = kMagic.size() + 4 + literal.size() + 1;
  literal.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ') += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(literal.size() % 256),
                                          static_cast<char>(literal.size() / 256)};
  return std::string(kMagic) + version_and_length + literal;
}

}  // namespace cornu::detail
