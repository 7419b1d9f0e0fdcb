#include "cornu/layers/internal/string_inputs.h"

#include <algorithm>
#include <bit>
#include <map>

#include "core/trees.h"
#include "cornu/framework/assertions.h"
#include "cornu/framework/ops.h"
#include "network/layer_graph.h"

namespace cornu {
namespace detail {
namespace {

constexpr DType kStringDType = DType::uint32;

using Readers = std::map<std::int32_t, const StringReader*>;  // By tag.

/// For each input of `inner`, which operand of the call on `given` it is.
std::vector<Tensor> operand_numbers(const Network& inner, const Tree& given) {
  int next = 0;
  const Tree numbers = given.map([&](const Tensor&) { return tensor(next++); });
  const std::vector<std::string> names = inner.input_names();
  if (!numbers.is_dict() || !numbers.contains(names[0])) return sorted_by_key(numbers).flatten();
  std::vector<Tensor> named;
  named.reserve(names.size());
  for (const std::string& name : names) named.push_back(numbers[name]);
  return named;
}

void find_readers(const Network& network, std::size_t index, Readers& readers) {
  const LayerGraph& graph = graph_of(network);
  const int input = graph.input_sources().at(index).step;
  for (const LayerGraph::Step& step : graph.steps()) {
    const auto is_input = [&](const LayerGraph::Source& operand) { return operand.step == input; };
    if (step.call == nullptr || std::ranges::none_of(step.operands, is_input)) continue;
    if (const auto* reader = dynamic_cast<const StringReader*>(step.call->layer.get())) {
      readers.emplace(reader->tag(), reader);
    } else if (const Ref<Network> inner = step.call->layer.as<Network>()) {
      const std::vector<Tensor> numbers = operand_numbers(*inner, step.call->arguments[0]);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (is_input(step.operands[numbers[i].item<int>()])) find_readers(*inner, i, readers);
      }
    }
  }
}

}  // namespace

TensorSpec string_spec(const Shape& shape) {
  return {shape + Shape{Shape::unknown, Shape::unknown}, kStringDType};
}

bool is_string_spec(const TensorSpec& spec) {
  return spec.dtype == kStringDType && spec.shape.has_rank() && spec.shape.rank() > 2 &&
         spec.shape[-1] == Shape::unknown && spec.shape[-2] == Shape::unknown;
}

Shape keras_shape(const TensorSpec& spec) {
  return is_string_spec(spec) ? spec.shape.slice(0, spec.shape.rank() - 2) : spec.shape;
}

std::string keras_dtype(const TensorSpec& spec) {
  return is_string_spec(spec) ? "string" : to_string(spec.dtype);
}

bool holds_strings(const Tensor& tensor) {
  return tensor.dtype() == kStringDType && tensor.rank() > 2;
}

void check_string_use(const Layer& layer, const Tree& inputs) {
  inputs.for_each([&](const Tensor& input) {
    if (!is_string_spec(input.spec()) || dynamic_cast<const StringReader*>(&layer) != nullptr ||
        dynamic_cast<const Network*>(&layer) != nullptr) {
      return;
    }
    throw UnsupportedError(
        "it is given strings, which only StringLookup, TextVectorization, Hashing and "
        "HashedCrossing take. Put one of those straight after the input, and this layer after it.");
  });
}

Tensor encode_strings(const Network& network, std::size_t index,
                      std::span<const std::string_view> strings, const Shape& shape) {
  Readers readers;
  find_readers(network, index, readers);
  std::vector<std::vector<std::int32_t>> rows(strings.size() * readers.size());
  std::size_t width = 0;
  for (std::size_t place = 0; const auto& [tag, reader] : readers) {
    std::size_t longest = 0;
    for (std::size_t i = 0; i < strings.size(); ++i) {
      rows[i * readers.size() + place] = reader->read(strings[i]);
      longest = std::max(longest, rows[i * readers.size() + place].size());
    }
    if (reader->count() == StringReader::Count::longest && readers.size() > 1) {
      throw UnsupportedError("the input \"", network.input_names()[index],
                             "\" feeds a TextVectorization and another layer. Give the former an ",
                             "`output_sequence_length`, or an input of its own.");
    }
    // Each new width is compiled anew.
    if (reader->count() == StringReader::Count::pooled) longest = std::bit_ceil(longest);
    width = std::max(width, longest);
    ++place;
  }

  std::vector<std::uint32_t> codes(rows.size() * (1 + width));
  for (std::size_t row = 0; row < rows.size();) {
    for (const auto& [tag, reader] : readers) {
      const auto start = codes.begin() + static_cast<std::ptrdiff_t>(row * (1 + width));
      *start = tag;
      std::ranges::transform(rows[row++], start + 1, [](std::uint32_t id) { return id + 1; });
    }
  }
  return Tensor::copy_of(codes,
                         shape + Shape{std::ssize(readers), static_cast<std::int64_t>(1 + width)});
}

StringReader::StringReader(const Config& options)
    : tag_(1 + static_cast<std::int32_t>(std::hash<std::string>()(options.to_json()) % INT32_MAX)) {
}

Tensor StringReader::ids_in(const Tensor& strings) const {
  if (!holds_strings(strings)) {
    throw TypeError("expected strings from a string_input(), found ", strings.spec());
  }
  const std::vector<Tensor> parts = split_at(cast(strings, DType::int64), {1}, -1);
  const Tensor is_mine = equal(parts[0], tag_);
  assert_all(any(is_mine, -2), "its strings were not encoded for this model. Use Encoder(model).");
  return sum(where(is_mine, parts[1], 0), -2) - 1;
}

}  // namespace detail

Tensor string_input(const Shape& shape, std::string name) {
  const TensorSpec spec = detail::string_spec(shape);
  return input(spec.shape, {.dtype = spec.dtype, .name = std::move(name)});
}

}  // namespace cornu
