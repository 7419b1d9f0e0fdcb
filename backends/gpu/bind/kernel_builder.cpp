#include "gpu/bind/kernel_builder.h"

#include <limits>
#include <utility>

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail::gpu {

void* Array::in(const Buffers& buffers) const {
  if (kind == Kind::scratch) return static_cast<std::byte*>(buffers.scratch) + index;
  return kind == Kind::input ? const_cast<void*>(buffers.inputs[index]) : buffers.outputs[index];
}

Array KernelBuilder::input(std::size_t index) const {
  return {Array::Kind::input, index, signature_.inputs[index].dtype};
}

Array KernelBuilder::output(std::size_t index) const {
  return {Array::Kind::output, index, signature_.outputs[index].dtype};
}

Arrays KernelBuilder::inputs() const {
  Arrays all;
  while (all.size() < signature_.inputs.size()) all.push_back(input(all.size()));
  return all;
}

Array KernelBuilder::scratch(std::int64_t count, DType dtype) {
  constexpr std::size_t kAlignment = 64;  // That of the scratch memory itself.
  const std::size_t offset = (kernel_.scratch_bytes + kAlignment - 1) / kAlignment * kAlignment;
  kernel_.scratch_bytes = offset + byte_size({{count}, dtype});
  return {Array::Kind::scratch, offset, dtype};
}

void KernelBuilder::launch(std::int64_t items, Team team, const Arrays& arrays,
                           const std::string& body) {
  if (items == 0) return;
  const int lanes = static_cast<int>(team);
  const std::int64_t blocks = (items - 1) / (kBlockThreads / lanes) + 1;
  if (blocks > std::numeric_limits<int>::max()) {
    throw ShapeError(signature_.op.name, ": ", items, " elements are too many for a GPU.");
  }
  std::string text = concat(", ", arrays.size(), ") {\n");
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const bool is_fault = arrays[i].kind == Array::Kind::fault;
    text += concat("  const auto p", i, " = (", is_fault ? "Fault" : to_string(arrays[i].dtype),
                   "*)addresses.at[", i, "];\n");
  }
  // The count stays out of the text, so that a plain elementwise kernel serves every shape.
  text += concat("  run_item<", lanes, ">(items, [&](int64 item) {\n", body, "  });\n}\n");
  add([&gpu = gpu_, code = gpu_.code(std::move(text)), blocks, items,
       arrays](const Buffers& buffers) {
    SmallVector<void*, 16> addresses;
    for (const Array& array : arrays) {
      addresses.push_back(array.kind == Array::Kind::fault ? gpu.fault() : array.in(buffers));
    }
    gpu.launch(*code, static_cast<unsigned>(blocks), {addresses.data(), addresses.size()}, items);
  });
}

void KernelBuilder::call(std::int64_t items, Team team, const Arrays& arrays, std::string opening) {
  for (std::size_t i = 0; i < arrays.size(); ++i) opening += concat(", p", i);
  launch(items, team, arrays, concat("    ", opening, ");\n"));
}

void KernelBuilder::start_from_input() {
  add([&gpu = gpu_, bytes = byte_size(signature_.inputs[0])](const Buffers& buffers) {
    gpu.copy(buffers.outputs[0], buffers.inputs[0], bytes, Backend::Direction::within);
  });
  permit({0, 0});
}

KernelBuilder::Step KernelBuilder::take_last() {
  Step last = std::move(steps_.back());
  steps_.pop_back();
  return last;
}

Kernel KernelBuilder::kernel() && {
  kernel_.run = [steps = std::move(steps_)](const Buffers& buffers) {
    for (const Step& step : steps) step(buffers);
  };
  return std::move(kernel_);
}

std::string listed(std::initializer_list<std::int64_t> numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += concat(text.empty() ? "" : ", ", number);
  return text;
}

}  // namespace cornu::detail::gpu
