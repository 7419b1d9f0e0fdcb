#include "events/records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <protozero/pbf_builder.hpp>
#include <vector>

#include "cornu/framework/support/function_ref.h"

namespace cornu::detail::saving {
namespace {

using protozero::pbf_builder;

// The field numbers of event.proto, summary.proto and histogram.proto.
enum class Event : protozero::pbf_tag_type {
  wall_time = 1,
  step = 2,
  file_version = 3,
  summary = 5
};
enum class Summary : protozero::pbf_tag_type { value = 1 };
enum class Value : protozero::pbf_tag_type { tag = 1, simple_value = 2, histogram = 5 };
enum class Histogram : protozero::pbf_tag_type {
  min = 1,
  max,
  count,
  sum,
  sum_squares,
  limits,
  counts
};

// The table of CRC-32C, the checksum of a TFRecord. zlib and libdeflate have only plain CRC-32.
constexpr std::array<std::uint32_t, 256> kCastagnoliTable = [] {
  std::array<std::uint32_t, 256> table = {};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = (table[byte] >> 1) ^ (table[byte] % 2 * 0x82f63b78);
  }
  return table;
}();

template <typename Integer>
std::string little_endian_bytes(Integer value) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// `bytes`, followed by their masked CRC-32C.
std::string with_checksum(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kCastagnoliTable[(crc ^ byte) & 0xff];
  return bytes + little_endian_bytes(std::rotr(~crc, 15) + 0xa282ead8U);
}

// A TFRecord of one event, which has the current time and the fields that `fill` adds.
std::string event_record(FunctionRef<void(pbf_builder<Event>&)> fill) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::string bytes;
  pbf_builder<Event> event(bytes);
  event.add_double(Event::wall_time, now.count());
  fill(event);
  return with_checksum(little_endian_bytes<std::uint64_t>(bytes.size())) + with_checksum(bytes);
}

// The record of one summary value, to which `fill` adds the scalar or the histogram.
std::string summary_record(std::string_view name, std::int64_t step,
                           FunctionRef<void(pbf_builder<Value>&)> fill) {
  return event_record([&](pbf_builder<Event>& event) {
    event.add_int64(Event::step, step);
    pbf_builder<Summary> summary(event, Event::summary);
    pbf_builder<Value> value(summary, Summary::value);
    value.add_string(Value::tag, name.data(), name.size());
    fill(value);
  });
}

struct Moments {
  double min = 0, max = 0, count = 0, sum = 0, sum_squares = 0;
};

Moments moments_of(std::span<const double> values) {
  Moments moments;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    moments.min = moments.count == 0 ? value : std::min(moments.min, value);
    moments.max = moments.count == 0 ? value : std::max(moments.max, value);
    moments.count += 1;
    moments.sum += value;
    moments.sum_squares += value * value;
  }
  return moments;
}

}  // namespace

std::string version_record() {
  return event_record(
      [](pbf_builder<Event>& event) { event.add_string(Event::file_version, "brain.Event:2"); });
}

std::string scalar_record(std::string_view name, std::int64_t step, float value) {
  return summary_record(
      name, step, [&](pbf_builder<Value>& entry) { entry.add_float(Value::simple_value, value); });
}

std::string histogram_record(std::string_view name, std::int64_t step,
                             std::span<const double> values, int buckets) {
  const Moments moments = moments_of(values);
  const double half_range = moments.max / 2 - moments.min / 2;  // The whole could overflow.
  if (half_range == 0) buckets = 1;
  std::vector<double> limits(buckets);
  std::vector<double> counts(buckets);
  for (int i = 0; i < buckets; ++i)
    limits[i] = std::lerp(moments.min, moments.max, (i + 1.0) / buckets);
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const double fraction = half_range == 0 ? 0 : (value / 2 - moments.min / 2) / half_range;
    counts[std::min(static_cast<int>(fraction * buckets), buckets - 1)] += 1;
  }

  return summary_record(name, step, [&](pbf_builder<Value>& entry) {
    pbf_builder<Histogram> histogram(entry, Value::histogram);
    histogram.add_double(Histogram::min, moments.min);
    histogram.add_double(Histogram::max, moments.max);
    histogram.add_double(Histogram::count, moments.count);
    histogram.add_double(Histogram::sum, moments.sum);
    histogram.add_double(Histogram::sum_squares, moments.sum_squares);
    histogram.add_packed_double(Histogram::limits, limits.begin(), limits.end());
    histogram.add_packed_double(Histogram::counts, counts.begin(), counts.end());
  });
}

}  // namespace cornu::detail::saving
