#include "cornu/saving/summary_writer.h"

#include <bit>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "cornu/framework/function.h"
#include "cornu/framework/ops.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

// Bit by bit, unlike the writer.
std::uint32_t masked_crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82f63b78U);
  }
  return std::rotr(~crc, 15) + 0xa282ead8U;
}

template <typename T>
T take(std::string_view& bytes) {
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::string describe_histogram(protozero::pbf_reader histogram) {
  std::string text;
  while (histogram.next()) {
    if (histogram.tag() <= 5) {
      text += detail::concat(' ', histogram.get_double());
      continue;
    }
    text += " |";
    for (const double value : histogram.get_packed_double()) text += detail::concat(' ', value);
  }
  return text;
}

// Each event as "step name numbers".
std::vector<std::string> events_in(const std::string& path) {
  const std::string content = read_file(path);
  std::vector<std::string> events;
  for (std::string_view rest = content; !rest.empty();) {
    const std::uint32_t length_check = masked_crc32c(rest.substr(0, 8));
    const auto length = take<std::uint64_t>(rest);
    EXPECT_EQ(take<std::uint32_t>(rest), length_check);
    const std::string_view record = rest.substr(0, length);
    rest.remove_prefix(length);
    EXPECT_EQ(take<std::uint32_t>(rest), masked_crc32c(record));

    std::string& text = events.emplace_back();
    for (protozero::pbf_reader event(record.data(), record.size()); event.next();) {
      if (event.tag() == 1)
        EXPECT_GT(event.get_double(), 0);
      else if (event.tag() == 2)
        text += std::to_string(event.get_int64());
      else if (event.tag() == 3)
        text += event.get_string();
      else {
        protozero::pbf_reader summary = event.get_message();
        summary.next(1);
        for (protozero::pbf_reader value = summary.get_message(); value.next();) {
          if (value.tag() == 1)
            text += " " + value.get_string();
          else if (value.tag() == 2)
            text += detail::concat(' ', value.get_float());
          else
            text += describe_histogram(value.get_message());
        }
      }
    }
  }
  return events;
}

TEST(SummaryWriter, WritesScalarsAndHistograms) {
  const TemporaryFolder folder;
  const SummaryWriter writer(folder / "runs/first");
  writer.scalar("loss", 0.5, 5'000'000'000);
  writer.histogram("kernel", tensor({0.0, 1.0, 1.0, 4.0, std::nan("")}), 2, 2);
  writer.histogram("bias", zeros({3}), 3);
  EXPECT_THAT(events_in(writer.path()),
              ElementsAre("brain.Event:2", "5000000000 loss 0.5", "2 kernel 0 4 4 6 18 | 2 4 | 3 1",
                          "3 bias 0 0 3 0 0 | 0 | 3"));
  EXPECT_NE(SummaryWriter(folder / "runs/first").path(), writer.path());
}

TEST(SummaryWriter, WritesAtEachCallOfAGraphFunctionUnlessSwitchedOff) {
  const TemporaryFolder folder;
  const SummaryWriter writer(folder.path());
  const Variable step(tensor(0));
  const Function log = function([&](const Tensor& x) {
    step.assign_add(1);
    writer.scalar("sum", sum(x), step);
  });
  for (const bool recording : {false, true, false, true}) {
    writer.set_recording(recording);
    log(tensor({1.0, 2.0}));
  }
  EXPECT_EQ(log.trace_count(), 1);
  EXPECT_THAT(events_in(writer.path()), ElementsAre("brain.Event:2", "2 sum 3", "4 sum 3"));
}

TEST(SummaryWriter, RefusesBadArguments) {
  const TemporaryFolder folder;
  EXPECT_THROW(SummaryWriter(folder.write("file", "") + "/runs"), FileError);
  const SummaryWriter writer(folder.path());
  EXPECT_THROW(writer.scalar("loss", ones({2}), 0), ShapeError);
  EXPECT_THROW(writer.scalar("loss", 1.0, 0.5), TypeError);
  EXPECT_THROW(writer.histogram("kernel", ones({2}), 0, 0), ValueError);
}

}  // namespace
}  // namespace cornu::testing
