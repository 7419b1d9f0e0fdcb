#include "strings/hashes.h"

#ifndef CORNU_LACKS_HASHES
#include <farmhash.h>
#include <highwayhash/sip_hash.h>
#endif

#include "cornu/framework/host_function.h"
#include "cornu/framework/ops.h"

namespace cornu::detail {
namespace {

/// What `tf.sparse.cross_hashed` starts from.
constexpr std::uint64_t kCrossKey = 0xDECAFCAFFE;

/// TensorFlow's FingerprintCat64.
std::uint64_t combine_fingerprints(std::uint64_t first, std::uint64_t second) {
  constexpr std::uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto mix = [](std::uint64_t x) { return x ^ (x >> 47); };
  return mix(mix((first ^ kFactor ^ (mix(second * kFactor) * kFactor)) * kFactor) * kFactor);
}

}  // namespace

#ifdef CORNU_LACKS_HASHES
std::uint64_t hash_of(std::string_view /*text*/, const Ints& /*salt*/) {
  throw UnsupportedError(
      "this cornu cannot hash. Build it with libfarmhash-dev and libhighwayhash-dev.");
}
#else
std::uint64_t hash_of(std::string_view text, const Ints& salt) {
  if (salt.empty()) return util::Fingerprint64(text.data(), text.size());
  const highwayhash::HH_U64 key[] = {static_cast<std::uint64_t>(salt.front()),
                                     static_cast<std::uint64_t>(salt.back())};
  return highwayhash::SipHash(key, text.data(), text.size());
}
#endif

void check_salt(const Ints& salt) {
  if (salt.size() > 2)
    throw ValueError("expected a `salt` of one or two numbers, found ", salt.size());
}

Config salt_config(const Ints& salt) {
  return salt.empty() ? Config() : Config::list({salt.front(), salt.back()});
}

std::int64_t hash_bin(std::string_view text, std::int64_t bins, const Ints& salt) {
  return bins == 1 ? 0 : static_cast<std::int64_t>(hash_of(text, salt) % bins);
}

Tensor hash_bins(const Tensor& integers, std::int64_t bins, const Ints& salt) {
  const auto hash = [=](const std::vector<Tensor>& inputs) {
    std::vector<std::int64_t> values = inputs[0].to_vector<std::int64_t>();
    for (std::int64_t& value : values) value = hash_bin(std::to_string(value), bins, salt);
    return std::vector{Tensor::copy_of(values, inputs[0].shape())};
  };
  const Tensor x = cast(integers, DType::int64);
  return host_function(hash, {x}, {x.spec()})[0];
}

Tensor cross_bins(const std::vector<Tensor>& features, std::int64_t bins) {
  const auto cross = [=](const std::vector<Tensor>& inputs) {
    std::vector<std::uint64_t> hashes(inputs[0].size(), kCrossKey);
    for (const Tensor& input : inputs) {
      const std::vector<std::int64_t> values = input.to_vector<std::int64_t>();
      for (std::size_t i = 0; i < hashes.size(); ++i)
        hashes[i] = combine_fingerprints(hashes[i], values[i]);
    }
    for (std::uint64_t& hash : hashes) hash %= bins;
    return std::vector{Tensor::copy_of(std::vector<std::int64_t>(hashes.begin(), hashes.end()),
                                       inputs[0].shape())};
  };
  return host_function(cross, features, {features[0].spec()})[0];
}

}  // namespace cornu::detail
