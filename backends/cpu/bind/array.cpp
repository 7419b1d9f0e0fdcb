#include "ops/primitives/array.h"

#include <utility>
#include <vector>

#include "cornu/kernels/strided_copy.h"
#include "cpu/bind/binders.h"
#include "ops/primitives/bitcast.h"

namespace cornu::detail::cpu {
namespace {

using kernels::StridedCopy;

/// The kernel of an op with one output and an `Op::view`.
Kernel bind_view(const Signature& signature) {
  const auto& [shape, dtype] = signature.outputs[0];
  const StridedLayout view =
      signature.op.view(signature, {strides_of(signature.inputs[0].shape)})[0];
  StridedCopy copy(shape.dims(), size_of(dtype), {view.strides, view.offset}, {strides_of(shape)});
  return {.run = [copy = std::move(copy)](const Buffers& buffers) {
    copy.run(buffers.inputs[0], buffers.outputs[0]);
  }};
}

Kernel bind_pad(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  const Shape& whole = signature.outputs[0].shape;
  const StridedLayout grid =
      slice_layout({strides_of(whole)}, signature.attrs.as<SliceAttrs>(), shape);
  StridedCopy copy(shape.dims(), size_of(dtype), {strides_of(shape)}, {grid.strides, grid.offset});
  const auto bytes = static_cast<std::int64_t>(whole.size() * size_of(dtype));
  return {.run = [copy = std::move(copy), bytes](const Buffers& buffers) {
    kernels::zero_bytes(buffers.outputs[0], bytes);
    copy.run(buffers.inputs[0], buffers.outputs[0]);
  }};
}

Kernel bind_set_slice(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[1];
  const Shape& whole = signature.outputs[0].shape;
  const StridedLayout grid =
      slice_layout({strides_of(whole)}, signature.attrs.as<SliceAttrs>(), shape);
  StridedCopy copy(shape.dims(), size_of(dtype), {strides_of(shape)}, {grid.strides, grid.offset});
  const auto bytes = static_cast<std::int64_t>(whole.size() * size_of(dtype));
  const auto run = [copy = std::move(copy), bytes](const Buffers& buffers) {
    kernels::copy_bytes(buffers.inputs[0], buffers.outputs[0], bytes);
    copy.run(buffers.inputs[1], buffers.outputs[0]);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

/// The kernel of `concatenate` if `kJoins`, and else of `split`.
template <bool kJoins>
Kernel bind_parts(const Signature& signature) {
  const int axis = kJoins ? signature.attrs.as<int>() : signature.attrs.as<SplitAttrs>().axis;
  const auto& [shape, dtype] = (kJoins ? signature.outputs : signature.inputs)[0];
  const Ints strides = strides_of(shape);
  std::vector<std::int64_t> bytes;
  for (const TensorSpec& part : kJoins ? signature.inputs : signature.outputs)
    bytes.push_back(part.shape[axis] * strides[axis] * static_cast<std::int64_t>(size_of(dtype)));
  if (const kernels::RowParts rows(shape.slice(0, axis).size(), std::move(bytes));
      rows.is_efficient()) {
    return {.run = [rows](const Buffers& at) {
      kJoins ? rows.join(at.inputs, at.outputs[0]) : rows.split(at.inputs[0], at.outputs);
    }};
  }
  kernels::Layout within{strides};
  std::vector<StridedCopy> copies;
  for (const TensorSpec& part : kJoins ? signature.inputs : signature.outputs) {
    const Ints dense = strides_of(part.shape);
    const kernels::Layout alone{dense};
    copies.emplace_back(part.shape.dims(), size_of(dtype), kJoins ? alone : within,
                        kJoins ? within : alone);
    within.offset += part.shape[axis] * strides[axis];
  }
  return {.run = [copies = std::move(copies)](const Buffers& buffers) {
    for (std::size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(buffers.inputs[kJoins ? i : 0], buffers.outputs[kJoins ? 0 : i]);
    }
  }};
}

Kernel bind_bitcast(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  const auto bytes = static_cast<std::int64_t>(shape.size() * size_of(dtype));
  return {.run = [bytes](const Buffers& buffers) {
    kernels::copy_bytes(buffers.inputs[0], buffers.outputs[0], bytes);
  }};
}

}  // namespace

void add_array_kernels(KernelTable& table) {
  table[&kBitcast] = bind_bitcast;
  table[&kBroadcastTo] = bind_view;
  table[&kTranspose] = bind_view;
  table[&kSlice] = bind_view;
  table[&kPad] = bind_pad;
  table[&kSetSlice] = bind_set_slice;
  table[&kConcatenate] = bind_parts<true>;
  table[&kSplit] = bind_parts<false>;
}

}  // namespace cornu::detail::cpu
