#include "cornu/io/sniff.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "cornu/io/ascii.h"
#include "cornu/io/error.h"
#include "hdf5/superblock.h"

namespace cornu::io {
namespace {

struct Signature {
  std::string_view start;
  Content content;
};

constexpr std::array<Signature, 5> kSignatures = {{
    {"PK\x03\x04", Content::kZip},
    {"PK\x05\x06", Content::kZip},  // One without members.
    {"\x89HDF\r\n\x1a\n", Content::kHdf5},
    {"\x1f\x8b", Content::kGzip},
    {"\x93NUMPY", Content::kNumpy},
}};

// The first characters after any byte order mark and blank space, in lower case.
std::string opening_text(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return lower_case(std::string(text.substr(0, 64)));
}

bool is_web_page(std::string_view opening) {
  for (const char* start : {"<!doctype html", "<html", "<head", "<body", "<!--"}) {
    if (opening.starts_with(start)) return true;
  }
  return false;
}

}  // namespace

Content sniff(const Bytes& bytes) {
  const std::string_view text = bytes.text();
  if (text.empty()) {
    throw Error(bytes.name(), "the file is empty. Download or save it again.");
  }
  for (const Signature& signature : kSignatures) {
    if (text.starts_with(signature.start)) return signature.content;
    if (signature.start.starts_with(text)) throw_cut_off(bytes, "it ends within its signature");
  }
  if (hdf5::find_superblock(bytes.span())) return Content::kHdf5;  // After a user block.
  if (text.starts_with("\x89HDF")) {
    throw Error(bytes.name(),
                "this HDF5 file was damaged by being treated as text (its line ends were "
                "changed). Copy it again in binary mode.");
  }

  const std::string opening = opening_text(text);
  if (opening.starts_with("version https://git-lfs")) {
    throw Error(bytes.name(),
                "this is a Git LFS pointer, not the file it points to. Run `git lfs pull` in its "
                "repository, or download the file itself.");
  }
  if (opening.starts_with("/annex/objects/")) {
    throw Error(bytes.name(),
                "this is a git-annex pointer, not the file it points to. Run `git annex get`.");
  }
  if (is_web_page(opening)) {
    throw Error(bytes.name(),
                "this is an HTML page, probably saved in place of the file it shows. Download it "
                "again from the raw or direct link.");
  }
  return opening.starts_with('{') ? Content::kJson : Content::kOther;
}

void throw_cut_off(const Bytes& bytes, const std::string& evidence) {
  throw Error(bytes.name(), "the file is cut off after " + std::to_string(bytes.size()) +
                                " bytes: " + evidence + ". Download or copy it again.");
}

}  // namespace cornu::io
