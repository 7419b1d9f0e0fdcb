#include "cornu/distribute/collectives.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/custom_call.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "device_communicator.h"

namespace cornu {
namespace detail {
namespace {

using Description = std::array<char, 120>;

/// Describes a tensor to the other ranks before it is sent. MPI moves only bytes, and would not
/// notice a different shape or dtype.
struct Header {
  Description description = {};
  std::int64_t bytes = 0;

  Header() = default;
  Header(std::string_view text, const TensorSpec& spec)
      : bytes(static_cast<std::int64_t>(byte_size(spec))) {
    concat(text, spec).copy(description.data(), description.size() - 1);
  }

  bool operator==(const Header&) const = default;
};

bool is_gpu(const Backend& backend) { return &backend != &cpu_backend(); }

/// Makes the kernel of a collective. It throws unless all ranks make the same `call`, and then runs
/// `run(communicator, buffers, bytes)`.
template <typename Run>
Kernel checked_collective(const Signature& signature, Backend& backend, std::string_view call,
                          Run run) {
  const Header own(concat(call, is_gpu(backend) ? "GPU " : ""), signature.inputs[0]);
  const auto all = std::make_shared<std::vector<Header>>(transport().size());
  return {.run = [=, &backend](const Buffers& at) {
    transport().all_gather(&own, sizeof own, all->data());
    const auto other = std::ranges::find_if(*all, [&](const Header& one) { return one != own; });
    if (other != all->end()) {
      throw UsageError("rank ", transport().rank(), " asks for ", own.description.data(),
                       ", but rank ", other - all->begin(), " for ", other->description.data(),
                       ". All ranks must make the same calls in the same order.");
    }
    run(world_communicator(backend), at, own.bytes);
  }};
}

void copy_input(Backend& backend, const Buffers& at, std::int64_t bytes) {
  backend.copy(at.outputs[0], at.inputs[0], bytes, Backend::Direction::within);
}

constexpr std::array<std::string_view, 3> kReductionNames = {"sum", "min", "max"};

Kernel bind_all_reduce(const Signature& signature, Backend& backend) {
  const auto reduction = custom_call_attrs<Reduction>(signature.attrs);
  const std::string call = concat("the ", kReductionNames[static_cast<int>(reduction)], " of ");
  return checked_collective(signature, backend, call,
                            [&backend, reduction, spec = signature.inputs[0]](
                                Communicator& communicator, const Buffers& at, std::int64_t bytes) {
                              copy_input(backend, at, bytes);
                              communicator.all_reduce(at.outputs[0], spec.shape.size(), spec.dtype,
                                                      reduction);
                            });
}

const Op kAllReduceSum = {
    .name = "all_reduce",
    .traits = kEffect | kLinear,
    .infer = like_first,
    .vjp = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {distribute::all_reduce(cotangents[0])};
    },
};

const Op kAllReduceMinMax = {
    .name = "all_reduce", .traits = kEffect | kNoGradient, .infer = like_first};

Kernel bind_broadcast(const Signature& signature, Backend& backend) {
  const int root = custom_call_attrs<int>(signature.attrs);
  return checked_collective(
      signature, backend, concat("rank ", root, "'s "),
      [&backend, root](Communicator& communicator, const Buffers& at, std::int64_t bytes) {
        if (transport().rank() == root) copy_input(backend, at, bytes);
        communicator.broadcast(at.outputs[0], bytes, root);
      });
}

const Op kBroadcast = {
    .name = "broadcast",
    .traits = kEffect | kLinear,
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      // Zeros rather than nothing, or this rank would skip the collectives of earlier ops.
      const Tensor total = distribute::all_reduce(cotangents[0]);
      return {distribute::rank() == custom_call_attrs<int>(call.attrs) ? total : zeros_like(total)};
    },
};

Kernel bind_all_gather(const Signature& signature, Backend& backend) {
  return checked_collective(signature, backend, "each rank's ",
                            [](Communicator& communicator, const Buffers& at, std::int64_t bytes) {
                              communicator.all_gather(at.inputs[0], bytes, at.outputs[0]);
                            });
}

const Op kAllGather = {
    .name = "all_gather",
    .traits = kEffect | kLinear,
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      return {{inputs[0].shape().inserting(0, distribute::size()), inputs[0].dtype()}};
    },
    .vjp = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {take(distribute::all_reduce(cotangents[0]), distribute::rank(), 0)};
    },
};

/// Precedes a tensor from `send`. A sender on a GPU then waits for the answer whether the tensor
/// can go straight to another GPU.
struct SendHeader {
  Header header;
  std::int64_t is_on_gpu = 0;
};

Route route(int other, Backend& backend, bool is_direct) {
  return is_direct ? route_to(other, backend) : Route{host_staged_communicator(backend), other};
}

Kernel bind_send(const Signature& signature, Backend& backend) {
  return {.run = [&backend, preamble = SendHeader{Header("", signature.inputs[0]), is_gpu(backend)},
                  to = custom_call_attrs<int>(signature.attrs)](const Buffers& at) {
    transport().send(&preamble, sizeof preamble, to);
    bool is_direct = false;
    if (preamble.is_on_gpu != 0) transport().receive(&is_direct, sizeof is_direct, to);
    const auto [communicator, peer] = route(to, backend, is_direct);
    communicator.send(at.inputs[0], preamble.header.bytes, peer);
  }};
}

const Op kSend = {
    .name = "send",
    .traits = kEffect | kNoGradient,
    .infer = [](Inputs, const Attrs&) { return Specs(); },
};

struct ReceiveAttrs {
  TensorSpec spec;
  int from;

  bool operator==(const ReceiveAttrs&) const = default;
};

Kernel bind_receive(const Signature& signature, Backend& backend) {
  return {.run = [&backend, expected = Header("", signature.outputs[0]),
                  from = custom_call_attrs<ReceiveAttrs>(signature.attrs).from](const Buffers& at) {
    SendHeader preamble;
    transport().receive(&preamble, sizeof preamble, from);
    const Header& sent = preamble.header;
    const bool is_direct = preamble.is_on_gpu != 0 && is_gpu(backend) && sent == expected;
    if (preamble.is_on_gpu != 0) transport().send(&is_direct, sizeof is_direct, from);
    if (sent == expected) {
      const auto [communicator, peer] = route(from, backend, is_direct);
      return communicator.receive(at.outputs[0], sent.bytes, peer);
    }
    std::vector<std::byte> unwanted(sent.bytes);
    transport().receive(unwanted.data(), sent.bytes, from);
    throw TypeError("expected ", expected.description.data(), ", but rank ", from, " sent ",
                    sent.description.data(), '.');
  }};
}

const Op kReceive = {
    .name = "receive",
    .traits = kEffect | kNoGradient,
    .infer = [](Inputs, const Attrs& attrs) -> Specs {
      return {custom_call_attrs<ReceiveAttrs>(attrs).spec};
    },
};

void require_rank(std::string_view name, int rank) {
  if (rank >= 0 && rank < distribute::size()) return;
  throw ValueError(name, ": there is no rank ", rank, " among ", distribute::size(),
                   ". They count from 0.");
}

void require_other_rank(std::string_view name, int rank) {
  require_rank(name, rank);
  if (rank == distribute::rank()) {
    throw ValueError(name, ": expected another rank, but ", rank, " is this one.");
  }
}

}  // namespace
}  // namespace detail

namespace distribute {

using detail::CustomCall;
using detail::Reduction;

Tensor all_reduce(const Tensor& x, std::string_view reduction) {
  detail::require_one_of("reduction", reduction, {"sum", "mean", "min", "max"});
  if (x.dtype() == DType::boolean) {
    throw TypeError("all_reduce: expected numbers, but got ", x.spec(), ". Cast it to int32.");
  }
  const Reduction kind = reduction == "min"   ? Reduction::min
                         : reduction == "max" ? Reduction::max
                                              : Reduction::sum;
  // MPI has no 16-bit floats, and its sums of bytes may or may not wrap around.
  const DType whole = x.dtype() == DType::uint32 ? DType::int64 : DType::int32;
  const DType wide = promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : whole);
  const Tensor all =
      detail::apply(kind == Reduction::sum ? detail::kAllReduceSum : detail::kAllReduceMinMax,
                    {cast(x, wide)}, CustomCall{detail::bind_all_reduce, kind});
  if (reduction != "mean") return cast(all, x.dtype());
  return is_floating(wide) ? cast(all / size(), x.dtype()) : all / size();
}

Tensor broadcast(const Tensor& x, int root) {
  detail::require_rank("broadcast", root);
  return detail::apply(detail::kBroadcast, {x}, CustomCall{detail::bind_broadcast, root});
}

Tensor all_gather(const Tensor& x) {
  return detail::apply(detail::kAllGather, {x}, CustomCall{detail::bind_all_gather});
}

void send(const Tensor& x, int to) {
  detail::require_other_rank("send", to);
  detail::apply_all(detail::kSend, {&x, 1}, CustomCall{detail::bind_send, to});
}

Tensor receive(const TensorSpec& spec, int from) {
  detail::require_other_rank("receive", from);
  if (!spec.shape.is_known()) {
    throw ShapeError("receive: expected known sizes, but the shape is ", spec.shape, '.');
  }
  return detail::apply(detail::kReceive, {},
                       CustomCall{detail::bind_receive, detail::ReceiveAttrs{spec, from}});
}

}  // namespace distribute
}  // namespace cornu
