#include "arrays/npz_archive.h"

#include <set>

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"

namespace cornu::detail {
namespace {

io::Bytes zip_file(const std::string& path) {
  io::Bytes file = io::Bytes::from_file(path);
  const io::Content content = io::sniff(file);
  if (content == io::Content::kZip) return file;
  throw io::Error(path, content == io::Content::kNumpy
                            ? "expected an archive of named arrays, but this is a single "
                              "array (.npy). Save it with numpy.savez."
                            : "this is not a NumPy archive (.npz).");
}

}  // namespace

NpzArchive::NpzArchive(const std::string& path) : archive_(zip_file(path)) {
  std::set<std::string> seen;
  for (const std::string& member : archive_.names()) {
    if (!member.ends_with(kMemberEnding)) continue;
    if (!seen.insert(member).second) throw io::Error(path, "it holds " + member + " twice.");
    names_.push_back(member.substr(0, member.size() - kMemberEnding.size()));
  }
  if (names_.empty() && !archive_.names().empty()) {
    throw io::Error(path, "this ZIP archive holds no NumPy arrays, but files such as " +
                              archive_.names().front() + ".");
  }
}

io::Bytes NpzArchive::npy_file(const std::string& name) const {
  return archive_.read(name + std::string(kMemberEnding));
}

}  // namespace cornu::detail
