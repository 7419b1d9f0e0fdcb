#include "keras/formats/other_frameworks.h"

#include "cornu/framework/error.h"
#include "cornu/io/error.h"

namespace cornu::detail::saving {
namespace {

// ONNX and TensorFlow write protocol buffers, which have no signature. Both start with a version as
// field 1, and go on with another of the first eight fields. Gives 0 for other content.
int leading_version(std::string_view text) {
  constexpr std::string_view kNextFields = "\x12\x1a\x22\x28\x32\x3a\x42";
  const bool fits = text.size() > 3 && text[0] == '\x08' && text[1] < 32 &&
                    kNextFields.find(text[2]) != std::string_view::npos;
  return fits ? text[1] : 0;
}

[[noreturn]] void refuse_export(const io::Bytes& bytes, std::string_view what,
                                std::string_view runtime) {
  throw io::Error(bytes.name(),
                  concat("this is ", what, ", which cornu does not read. If it was exported from ",
                         "Keras, give the .keras or .h5 file that model.save() writes. Otherwise ",
                         "run it with ", runtime, '.'));
}

}  // namespace

void refuse_saved_model(const std::string& name) {
  throw io::Error(name,
                  "this is a TensorFlow SavedModel, which cornu does not read. Load it "
                  "in tf_keras, and save it as .h5.");
}

void refuse_other_frameworks(const io::Bytes& bytes) {
  const std::string_view text = bytes.text();
  if (text.size() >= 8 && text.substr(4, 4) == "TFL3") {
    refuse_export(bytes, "a TFLite (LiteRT) model", "LiteRT");
  }
  const int version = leading_version(text);
  if (version == 1) refuse_saved_model(bytes.name());
  if (version > 1) refuse_export(bytes, "an ONNX model", "ONNX Runtime");
}

}  // namespace cornu::detail::saving
