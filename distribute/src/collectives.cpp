#include "cornu/distribute/collectives.h"

#include <algorithm>
#include <array>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/own_kernel.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "transport.h"

namespace cornu {
namespace detail {
namespace {

using Description = std::array<char, 120>;

/// Goes ahead of each tensor, since MPI would take the bytes of any other shape or dtype for it.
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

/// The kernel of a collective, which first sees that all ranks make the same `call`.
template <typename Run>
Kernel agreed(const Signature& signature, std::string_view call, Run run) {
  const auto ranks = static_cast<std::size_t>(transport().size());
  const auto checked = [=, own = Header(call, signature.inputs[0])](const Buffers& at) {
    auto* const all = static_cast<Header*>(at.scratch);
    transport().all_gather(&own, sizeof own, all);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      if (all[rank] == own) continue;
      throw UsageError("rank ", transport().rank(), " asks for ", own.description.data(),
                       ", but rank ", rank, " for ", all[rank].description.data(),
                       ". All ranks must make the same calls in the same order.");
    }
    run(at, own.bytes);
  };
  return {.run = checked, .scratch_bytes = ranks * sizeof(Header)};
}

void pass_on(const Buffers& at, std::int64_t bytes) {
  std::copy_n(at.in<std::byte>(0), bytes, at.out<std::byte>());
}

Specs like_input(Inputs inputs, const Attrs&) { return {inputs[0].spec()}; }

constexpr std::array<std::string_view, 3> kReductionNames = {"sum", "min", "max"};

Kernel bind_all_reduce(const Signature& signature) {
  const auto reduction = own_settings<Reduction>(signature.attrs);
  return agreed(signature, concat("the ", kReductionNames[static_cast<int>(reduction)], " of "),
                [reduction, spec = signature.inputs[0]](const Buffers& at, std::int64_t bytes) {
                  pass_on(at, bytes);
                  transport().all_reduce(at.outputs[0], spec.shape.size(), spec.dtype, reduction);
                });
}

const Op kAllSum = {
    .name = "all_reduce",
    .traits = kEffect | kLinear,
    .infer = like_input,
    .reverse = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {distribute::all_reduce(cotangents[0])};
    },
};

const Op kAllExtreme = {.name = "all_reduce", .traits = kEffect | kNoGradient, .infer = like_input};

Kernel bind_broadcast(const Signature& signature) {
  const int root = own_settings<int>(signature.attrs);
  return agreed(signature, concat("rank ", root, "'s "),
                [root](const Buffers& at, std::int64_t bytes) {
                  if (transport().rank() == root) pass_on(at, bytes);
                  transport().broadcast(at.outputs[0], bytes, root);
                });
}

const Op kBroadcast = {
    .name = "broadcast",
    .traits = kEffect | kLinear,
    .infer = like_input,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      // Zeros rather than nothing, or this rank would skip the collectives of earlier ops.
      const Tensor total = distribute::all_reduce(cotangents[0]);
      return {distribute::rank() == own_settings<int>(call.attrs) ? total : zeros_like(total)};
    },
};

Kernel bind_all_gather(const Signature& signature) {
  return agreed(signature, "each rank's ", [](const Buffers& at, std::int64_t bytes) {
    transport().all_gather(at.inputs[0], bytes, at.outputs[0]);
  });
}

const Op kAllGather = {
    .name = "all_gather",
    .traits = kEffect | kLinear,
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      return {{inputs[0].shape().inserting(0, distribute::size()), inputs[0].dtype()}};
    },
    .reverse = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {take(distribute::all_reduce(cotangents[0]), distribute::rank(), 0)};
    },
};

Kernel bind_send(const Signature& signature) {
  return {.run = [header = Header("", signature.inputs[0]),
                  to = own_settings<int>(signature.attrs)](const Buffers& at) {
    transport().send(&header, sizeof header, to);
    transport().send(at.inputs[0], header.bytes, to);
  }};
}

const Op kSend = {
    .name = "send",
    .traits = kEffect | kNoGradient,
    .infer = [](Inputs, const Attrs&) { return Specs(); },
};

struct Expected {
  TensorSpec spec;
  int from;

  bool operator==(const Expected&) const = default;
};

Kernel bind_receive(const Signature& signature) {
  return {.run = [expected = Header("", signature.outputs[0]),
                  from = own_settings<Expected>(signature.attrs).from](const Buffers& at) {
    Header sent;
    transport().receive(&sent, sizeof sent, from);
    if (sent == expected) return transport().receive(at.outputs[0], sent.bytes, from);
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
      return {own_settings<Expected>(attrs).spec};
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

using detail::OwnKernel;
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
  const DType wide = promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : DType::int32);
  const Tensor all = detail::apply(kind == Reduction::sum ? detail::kAllSum : detail::kAllExtreme,
                                   {cast(x, wide)}, OwnKernel{detail::bind_all_reduce, kind});
  if (reduction != "mean") return cast(all, x.dtype());
  return is_floating(wide) ? cast(all / size(), x.dtype()) : all / size();
}

Tensor broadcast(const Tensor& x, int root) {
  detail::require_rank("broadcast", root);
  return detail::apply(detail::kBroadcast, {x}, OwnKernel{detail::bind_broadcast, root});
}

Tensor all_gather(const Tensor& x) {
  return detail::apply(detail::kAllGather, {x}, OwnKernel{detail::bind_all_gather});
}

void send(const Tensor& x, int to) {
  detail::require_other_rank("send", to);
  detail::apply_all(detail::kSend, {&x, 1}, OwnKernel{detail::bind_send, to});
}

Tensor receive(const TensorSpec& spec, int from) {
  detail::require_other_rank("receive", from);
  if (!spec.shape.is_known()) {
    throw ShapeError("receive: expected known sizes, but the shape is ", spec.shape, '.');
  }
  return detail::apply(detail::kReceive, {},
                       OwnKernel{detail::bind_receive, detail::Expected{spec, from}});
}

}  // namespace distribute
}  // namespace cornu
