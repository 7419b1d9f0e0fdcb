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

void KernelBuilder::launch(std::int64_t items, ThreadGroup threads, const Arrays& arrays,
                           const std::string& body) {
  if (items == 0) return;
  const int lanes = static_cast<int>(threads);
  const std::int64_t blocks = (items - 1) / (kBlockThreads / lanes) + 1;
  if (blocks > std::numeric_limits<int>::max()) {
    throw ShapeError(signature_.op.name, ": ", items, " elements are too many for a GPU.");
  }
  std::string text = concat(", ", arrays.size(), ") {\n");
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const bool is_error = arrays[i].kind == Array::Kind::device_error;
    text +=
        concat("  const auto p", i, " = (", is_error ? "DeviceError" : to_string(arrays[i].dtype),
               "*)addresses.at[", i, "];\n");
  }
  // The count stays out of the text, so that a plain elementwise kernel serves every shape.
  text += concat("  run_item<", lanes, ">(items, [&](int64 item) {\n", body, "  });\n}\n");
  add([&gpu = gpu_, kernel = gpu_.jit_kernel(std::move(text)), blocks, items,
       arrays](const Buffers& buffers) {
    SmallVector<void*, 16> addresses;
    for (const Array& array : arrays) {
      addresses.push_back(array.kind == Array::Kind::device_error ? gpu.device_error()
                                                                  : array.in(buffers));
    }
    gpu.launch(*kernel, static_cast<unsigned>(blocks), {addresses.data(), addresses.size()}, items);
  });
}

void KernelBuilder::call(std::int64_t items, ThreadGroup threads, const Arrays& arrays,
                         std::string opening) {
  for (std::size_t i = 0; i < arrays.size(); ++i) opening += concat(", p", i);
  launch(items, threads, arrays, concat("    ", opening, ");\n"));
}

void KernelBuilder::copy_input_to_output() {
  add([&gpu = gpu_, bytes = byte_size(signature_.inputs[0])](const Buffers& buffers) {
    gpu.copy(buffers.outputs[0], buffers.inputs[0], bytes, Backend::Direction::within);
  });
  allow_in_place({0, 0});
}

KernelBuilder::Step KernelBuilder::pop_step() {
  Step last = std::move(steps_.back());
  steps_.pop_back();
  return last;
}

Kernel KernelBuilder::build() && {
  kernel_.run = [steps = std::move(steps_)](const Buffers& buffers) {
    for (const Step& step : steps) step(buffers);
  };
  return std::move(kernel_);
}

std::string comma_separated(std::initializer_list<std::int64_t> numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += concat(text.empty() ? "" : ", ", number);
  return text;
}

}  // namespace cornu::detail::gpu
