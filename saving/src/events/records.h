#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// The bytes of an event file: TensorFlow's Event messages, each framed as a TFRecord.

namespace cornu::detail::saving {

/// The record that starts a file. It carries the format's version.
std::string version_record();

std::string scalar_record(std::string_view name, std::int64_t step, float value);

/// Counts the finite `values` in `buckets` equal ranges, or in one if they are all the same.
std::string histogram_record(std::string_view name, std::int64_t step,
                             std::span<const double> values, int buckets);

}  // namespace cornu::detail::saving
