#include "cornu/kernels/random.h"

#include "cpu/bind/binders.h"
#include "ops/primitives/random.h"

namespace cornu::detail::cpu {
namespace {

using base::Distribution;

kernels::RandomStream stream_of(const Buffers& buffers) {
  return {buffers.in<std::uint64_t>(0)[0], buffers.in<std::uint64_t>(0)[1]};
}

Kernel bind_random(const Signature& signature) {
  const Distribution distribution = signature.attrs.as<RandomAttrs>().distribution;
  const int words = distribution == Distribution::bits ? 2 : 1;
  const std::int64_t count = signature.outputs[0].shape.size();
  return {.run = [count, distribution, words](const Buffers& buffers) {
    kernels::draw(distribution, stream_of(buffers), words * *buffers.in<std::uint64_t>(1),
                  words * count, buffers.outputs[0]);
  }};
}

Kernel bind_permutation(const Signature& signature) {
  return {.run = [count = signature.outputs[0].shape.size()](const Buffers& buffers) {
    kernels::draw_permutation(stream_of(buffers), count, buffers.out<std::int64_t>());
  }};
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table[&kRandom] = bind_random;
  table[&kPermutation] = bind_permutation;
}

}  // namespace cornu::detail::cpu
