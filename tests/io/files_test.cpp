#include "support/files.h"

#include <sys/resource.h>
#include <zip.h>
#include <zlib.h>

#include <csignal>
#include <vector>

#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "cornu/io/gzip.h"
#include "cornu/io/sniff.h"
#include "cornu/io/zip.h"

namespace cornu::io {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::read_file;

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

Bytes named_f(std::string content) { return Bytes::from_string("f", std::move(content)); }

// Makes writes beyond `size` fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t size) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit = {size, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit old_ = {};
};

class Files : public ::testing::Test {
 protected:
  std::string gzipped(const std::string& content) {
    gzFile file = gzopen((folder / "packed.gz").c_str(), "wb");
    gzwrite(file, content.data(), content.size());
    gzclose(file);
    return read_file(folder / "packed.gz");
  }

  std::string zipped(const std::string& content) {
    write_zip(folder / "stored.zip", std::vector<ZipMember>{{"member", {bytes_of(content)}}});
    return read_file(folder / "stored.zip");
  }

  std::string deflated(const std::string& content) {
    zip_t* archive = zip_open((folder / "deflated.zip").c_str(), ZIP_CREATE, nullptr);
    zip_file_add(archive, "member", zip_source_buffer(archive, content.data(), content.size(), 0),
                 0);
    zip_close(archive);
    return read_file(folder / "deflated.zip");
  }

  testing::TemporaryFolder folder;
};

TEST_F(Files, SmallAndMappedFilesReadAlike) {
  for (const std::size_t size : {0, 1, 5000, 5 << 20}) {
    const std::string content(size, 'x');
    const Bytes bytes = Bytes::from_file(folder.write("file", content));
    bytes.release_pages();
    EXPECT_TRUE(bytes.text() == content) << size;
  }
}

TEST_F(Files, WhatIsNoFileIsNamed) {
  EXPECT_THAT(message_of<Error>([&] { Bytes::from_file(folder / "absent"); }),
              AllOf(HasSubstr("absent"), HasSubstr("no such file")));
  EXPECT_THAT(message_of<Error>([&] { Bytes::from_file(folder.path()); }), HasSubstr("a folder"));
}

TEST_F(Files, ContentDecidesTheKind) {
  EXPECT_EQ(sniff(named_f(zipped("a"))), Content::kZip);
  EXPECT_EQ(sniff(named_f(gzipped("a"))), Content::kGzip);
  EXPECT_EQ(sniff(named_f("\xef\xbb\xbf\n {}")), Content::kJson);
  EXPECT_EQ(sniff(named_f("a,b\n1,2")), Content::kOther);
}

TEST_F(Files, EachPlaceholderFileHasItsOwnMessage) {
  const auto message = [](const char* text) {
    return message_of<Error>([&] { sniff(named_f(text)); });
  };
  EXPECT_THAT(message(""), HasSubstr("empty"));
  EXPECT_THAT(message("\x89HD"), HasSubstr("cut off"));
  EXPECT_THAT(message("\x89HDF\n\x1a\n...."), HasSubstr("binary mode"));
  EXPECT_THAT(message("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("git lfs pull"));
  EXPECT_THAT(message("\n\n<!DOCTYPE html>\n<html>"), HasSubstr("HTML page"));
}

TEST_F(Files, ReplacingKeepsPermissionsAndLinks) {
  namespace fs = std::filesystem;
  const std::string path = folder.write("model", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder / "link");
  replace_file(folder / "link", bytes_of("new"));
  EXPECT_EQ(read_file(path), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(folder.file_count(), 2);
}

TEST_F(Files, AFullDiskLeavesTheOldFileWhole) {
  const std::string path = folder.write("model", "old");
  const std::string large(100'000, 'x');
  const std::vector<ZipMember> members = {{"member", {bytes_of(large)}}};
  std::string messages[2];
  {
    const FileSizeLimit limit(1000);
    messages[0] = message_of<Error>([&] { replace_file(path, bytes_of(large)); });
    messages[1] = message_of<Error>([&] { write_zip(path, members); });
  }
  EXPECT_THAT(messages, ::testing::Each(AllOf(HasSubstr(path), HasSubstr("too large"))));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST_F(Files, WritabilityIsCheckedWithoutATrace) {
  check_writable(folder / "new");
  EXPECT_EQ(folder.file_count(), 0);
  EXPECT_THAT(message_of<Error>([&] { check_writable(folder / "a/b"); }), HasSubstr("no folder"));
  EXPECT_THAT(message_of<Error>([&] { check_writable(folder.path()); }), HasSubstr("a folder"));
}

TEST_F(Files, GzipStreamsAreJoined) {
  const std::string zeros(1 << 20, '\0');
  EXPECT_TRUE(gunzip(named_f(gzipped(zeros) + gzipped("end") + '\0')).text() == zeros + "end");
  EXPECT_EQ(gunzip(named_f(gzipped(""))).size(), 0);
}

TEST_F(Files, BadGzipIsRefused) {
  std::string packed = gzipped(std::string(5000, 'x'));
  EXPECT_THAT(message_of<Error>([&] { gunzip(named_f(packed), 4999); }), HasSubstr("limit"));
  EXPECT_THAT(message_of<Error>([&] { gunzip(named_f(packed.substr(0, 30))); }),
              HasSubstr("cut off"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(message_of<Error>([&] { gunzip(named_f(packed)); }), HasSubstr("damaged"));
}

TEST_F(Files, StoredMembersAreReadInPlace) {
  const std::string large(300'000, 'x');
  const std::vector<ZipMember> members = {
      {"joined", {bytes_of("ab"), bytes_of(""), bytes_of("cd")}},
      {"empty", {}},
      {"large", {bytes_of(large)}}};
  write_zip(folder / "a.zip", members);

  const Bytes archive = Bytes::from_file(folder / "a.zip");
  const ZipReader zip(archive);
  EXPECT_THAT(zip.names(), ElementsAre("joined", "empty", "large"));
  EXPECT_EQ(zip.read("joined").text(), "abcd");
  EXPECT_EQ(zip.read("empty").text(), "");
  EXPECT_TRUE(zip.read("large").text() == large);
  EXPECT_EQ(zip.read("large").data(), archive.data() + archive.text().find("xxxx"));
  EXPECT_THAT(message_of<Error>([&] { zip.read("other"); }), HasSubstr("no member \"other\""));
}

TEST_F(Files, AnArchiveMayBeEmpty) {
  write_zip(folder / "a.zip", {});
  EXPECT_TRUE(ZipReader(Bytes::from_file(folder / "a.zip")).names().empty());
}

TEST_F(Files, DeflatedMembersAreLimited) {
  const std::string content(100'000, 'x');
  const ZipReader zip(named_f(deflated(content)));
  EXPECT_TRUE(zip.read("member").text() == content);
  EXPECT_THAT(message_of<Error>([&] { zip.read("member", 1000); }), HasSubstr("limit of 1000"));
}

TEST_F(Files, NoFlippedBitOrCutChangesAMember) {
  const std::string content = "the weights, the weights, the weights, the weights";
  for (const std::string& archive : {zipped(content), deflated(content)}) {
    for (std::size_t size = 1; size < archive.size(); ++size) {
      EXPECT_THAT(message_of<Error>([&] { ZipReader(named_f(archive.substr(0, size))); }),
                  HasSubstr("cut off"));
    }
    for (std::size_t bit = 0; bit < 8 * archive.size(); ++bit) {
      std::string damaged = archive;
      damaged[bit / 8] ^= 1 << bit % 8;
      try {
        EXPECT_EQ(ZipReader(named_f(damaged)).read("member").text(), content) << bit;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("\"f"));
      }
    }
  }
}

}  // namespace
}  // namespace cornu::io
