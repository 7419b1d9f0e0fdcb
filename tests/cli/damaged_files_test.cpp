#include <hdf5.h>

#include <random>

#include "cli/program.h"
#include "cornu/io/zip.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

class DamagedFiles : public ::testing::Test {
 protected:
  // Converting reads every part of a file, and equal models give equal bytes.
  Outcome convert(const std::string& content) const {
    return run_cornu({"convert", folder_.write("damaged", content), converted_});
  }

  std::string with_a_flipped_bit(std::string content) {
    content[random_() % content.size()] ^= static_cast<char>(1 << random_() % 8);
    return content;
  }

  // One of our own files, with a weight large enough to be stored in chunks.
  std::string our_file(const std::string& name) const {
    Model model(make<Sequential>({input({70}), make<Dense>({.units = 70})}));
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.set_metadata(Config::dict({{"classes", Config::list({"no", "yes"})}}));
    model.save(folder_ / name);
    return read_file(folder_ / name);
  }

  std::string archive_with_config(const std::string& config) const {
    const io::Bytes weights =
        io::ZipReader(io::Bytes::from_file(keras_fixture("keras3.keras"))).read("model.weights.h5");
    const io::ZipMember members[] = {{"config.json", {std::as_bytes(std::span(config))}},
                                     {"model.weights.h5", {weights.span()}}};
    io::write_zip(folder_ / "made.keras", members);
    return read_file(folder_ / "made.keras");
  }

  const TemporaryFolder folder_;
  const std::string converted_ = folder_ / "converted.keras";
  std::mt19937 random_{1};
};

TEST_F(DamagedFiles, AFlippedBitInOurFilesIsRefusedOrHarmless) {
  for (const char* name : {"m.keras", "m.h5"}) {
    const std::string whole = our_file(name);
    ASSERT_EQ(convert(whole).status, 0);
    const std::string intact = read_file(converted_);
    for (int trial = 0; trial < 60; ++trial) {
      const Outcome outcome = convert(with_a_flipped_bit(whole));
      if (outcome.status == 0) {
        EXPECT_TRUE(read_file(converted_) == intact) << name << " in trial " << trial;
      } else {
        expect_refusal(outcome, {"damaged"});
      }
    }
  }
}

TEST_F(DamagedFiles, AFlippedBitInAForeignFileNeverKillsTheProgram) {
  const std::string whole = read_file(keras_fixture("keras2_sgd.h5"));
  for (int trial = 0; trial < 100; ++trial) {
    const Outcome outcome = convert(with_a_flipped_bit(with_a_flipped_bit(whole)));
    EXPECT_THAT(outcome.status, ::testing::AnyOf(0, 1)) << trial;
  }
}

TEST_F(DamagedFiles, AFalseSizeInTheHeapOfStringsIsCalledDamage) {
  std::string content = read_file(keras_fixture("keras2_sgd.h5"));
  constexpr std::size_t kFirstObjectSize = 24;
  content[content.find("GCOL") + kFirstObjectSize + 3] = '\x7f';
  const Outcome outcome = convert(content);
  EXPECT_EQ(outcome.status, 1);
  expect_refusal(outcome, {"is damaged", "again"});
}

TEST_F(DamagedFiles, ACutFileIsCalledCutOff) {
  for (const std::string& whole :
       {our_file("m.keras"), our_file("m.h5"), read_file(keras_fixture("keras2.keras")),
        read_file(keras_fixture("keras2.h5")), read_file(keras_fixture("keras2.json"))}) {
    for (const std::size_t size :
         {std::size_t{3}, std::size_t{40}, whole.size() / 2, whole.size() - 1}) {
      expect_refusal(convert(whole.substr(0, size)), {"cut off"});
    }
  }
}

TEST_F(DamagedFiles, EachPlaceholderForAModelGetsItsOwnMessage) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"},
      {"\n<!DOCTYPE html>\n<html>", "HTML page"},
      {R"({"error": "not found"})", "does not describe a Keras model"},
      {R"({"class_name": "Model", "config": {"layers": 7, "output_layers": []}})", "malformed"},
      {"plain text", "not a Keras file"},
  };
  for (const auto& [content, reason] : cases) expect_refusal(convert(content), {reason});
  expect_refusal(convert(read_file("fixtures/arrays.npz")), {"no config.json"});
}

TEST_F(DamagedFiles, NothingLeadsOutsideTheFile) {
  const std::string path = folder_.write("linked.h5", read_file(keras_fixture("keras2_sgd.h5")));
  const std::string other = folder_.write("other.h5", read_file(path));
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  H5Ldelete(file, "model_weights", H5P_DEFAULT);
  H5Lcreate_external(other.c_str(), "model_weights", file, "model_weights", H5P_DEFAULT,
                     H5P_DEFAULT);
  H5Fclose(file);
  expect_refusal(convert(read_file(path)), {"external link"});
  expect_refusal(convert(R"({"weight_map": {"/vars": "../other.h5"}})"), {"not beside its index"});
}

TEST_F(DamagedFiles, AbsurdSizesAreRefusedBeforeAllocating) {
  const Outcome wide = convert(archive_with_config(R"({"class_name": "Sequential",
    "config": {"name": "s", "layers": [
      {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 30000]}},
      {"class_name": "Dense", "config": {"name": "wide", "units": 30000}}]}})"));
  expect_refusal(wide, {"wide"});
  EXPECT_LT(wide.peak_bytes, 500 << 20);
  expect_refusal(convert(archive_with_config(R"({"a": )" + std::string(100'000, '['))), {"200"});
}

}  // namespace
}  // namespace cornu::testing
