#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// The bytes of an event file: TensorFlow's Event messages, each framed as a TFRecord.

namespace cornu::detail::saving {

/// The record that starts a file. It carries the format's version.
std::string version_record();

/// The record of one number under the tag `name`.
std::string scalar_record(std::string_view name, std::int64_t step, float value);

/// The record of a histogram. It counts the finite `values` in `buckets` equal ranges, or in one if
/// they are all the same.
std::string histogram_record(std::string_view name, std::int64_t step,
                             std::span<const double> values, int buckets);

}  // namespace cornu::detail::saving
