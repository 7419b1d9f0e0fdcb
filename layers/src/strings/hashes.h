#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"

// TensorFlow's hashes.

namespace cornu::detail {

/// FarmHash's Fingerprint64, or with a `salt` SipHash.
std::uint64_t hash_of(std::string_view text, const Ints& salt = {});

/// Throws `ValueError` unless `salt` has at most two numbers.
void check_salt(const Ints& salt);
/// The salt as Keras's config has it.
Config salt_config(const Ints& salt);

/// Which of `bins` holds `text`.
std::int64_t hash_bin(std::string_view text, std::int64_t bins, const Ints& salt);
/// The same for the decimal digits of each of the `integers`, also in a graph.
Tensor hash_bins(const Tensor& integers, std::int64_t bins, const Ints& salt);

/// Which of `bins` holds each combination of the int64 `features`, which have one shape.
Tensor cross_bins(const std::vector<Tensor>& features, std::int64_t bins);

}  // namespace cornu::detail
