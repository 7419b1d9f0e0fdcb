#include "cornu/models/model.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

TEST(OtherFrameworks, TheirFilesAreNamedForWhatTheyAre) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> starts[] = {
      {"\x08\x0a\x12\x07pytorch", "an ONNX model"},
      {"\x08\x07\x3a\x20\x0a", "an ONNX model"},
      {"\x1c\0\0\0TFL3\x14\0"s, "a TFLite"},
      {"\x08\x01\x12\xf3\x01", "a TensorFlow SavedModel"},
      {"\x08\xff\x12\x07", "not a Keras file"}};
  for (const auto& start : starts) {
    EXPECT_THAT(message_of<FileError>([&] { load_model(std::as_bytes(std::span(start.first))); }),
                ::testing::HasSubstr(start.second));
  }
}

}  // namespace
}  // namespace cornu::testing
