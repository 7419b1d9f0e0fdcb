#include <mutex>
#include <set>
#include <utility>

#include "cornu/base/fork_guard.h"
#include "cornu/io/error.h"
#include "cornu/io/hdf5.h"
#include "hdf5/attributes.h"
#include "hdf5/checksums.h"
#include "hdf5/dataset.h"
#include "hdf5/links.h"

namespace cornu::io {

/// Everything in a file, by path.
struct Hdf5Listing {
  std::map<std::string, Hdf5Reader::Kind> kinds;
  std::map<std::string, hdf5::Address> addresses;
  std::set<std::string> symbolic_links;
  std::map<std::string, std::string> damaged;  ///< With the cause. Each is listed as a dataset.
};

namespace {

using hdf5::Address;
using Kind = Hdf5Reader::Kind;

// Paths repeat the names of their groups, so together they may be longer than the file.
constexpr std::size_t kSpareForPaths = std::size_t{16} << 20;

// A few damaged objects spoil only themselves, so that an optimizer's do not block the weights.
constexpr std::size_t kMostDamagedObjects = 16;

[[noreturn]] void throw_damaged(const std::string& file, const std::string& place,
                                const std::string& cause) {
  throw Error(file, "the HDF5 file is damaged" + (place.empty() ? "" : " at \"" + place + '"') +
                        " (" + cause + "). Download or copy it again.");
}

// Runs `work`, and adds to its errors where they happened.
template <class Work>
auto reading(const std::string& file, const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const hdf5::CorruptionError& damage) {
    throw_damaged(file, place, damage.what());
  } catch (const hdf5::UnsupportedFeatureError& refusal) {
    throw Error(file, "the dataset \"" + place + "\" " + refusal.what());
  }
}

class Lister {
 public:
  Lister(const std::string& file, const hdf5::Superblock& superblock)
      : file_(file), walk_(superblock), room_for_paths_(walk_.file_size() + kSpareForPaths) {}

  Hdf5Listing list() && {
    visit("", walk_.superblock().root, 0);
    if (seen_[walk_.superblock().root] != Kind::kGroup) throw_damaged(file_, "", "it has no root");
    return std::move(listing_);
  }

 private:
  // An object with several paths is listed under each, but a group is entered only once.
  void visit(const std::string& path, Address address, std::size_t depth) {
    if (depth > kMaxHdf5Depth) {
      throw Error(file_, "its groups nest deeper than the limit of " +
                             std::to_string(kMaxHdf5Depth) + " levels.");
    }
    std::vector<hdf5::Link> links;
    try {
      if (!seen_.contains(address)) links = enter(address);
    } catch (const hdf5::CorruptionError& damage) {
      if (path.empty() || listing_.damaged.size() == kMostDamagedObjects)
        throw_damaged(file_, path, damage.what());
      seen_.erase(address);
      listing_.damaged.emplace(path, damage.what());
      listing_.kinds.emplace(path, Kind::kDataset);
      return;
    }
    if (const std::optional<Kind> kind = seen_[address]) {
      listing_.kinds.emplace(path, *kind);
      listing_.addresses.emplace(path, address);
    }
    for (const auto& [name, target] : links) {
      const std::string child = (path.empty() ? "" : path + '/') + std::string(name);
      if (child.size() > room_for_paths_) throw_damaged(file_, "", "its paths are too long");
      room_for_paths_ -= child.size();
      if (target) {
        visit(child, *target, depth + 1);
      } else {
        listing_.symbolic_links.insert(child);
      }
    }
  }

  std::vector<hdf5::Link> enter(Address address) {
    const hdf5::Object object(walk_, address);
    if (object.is_group()) {
      seen_[address] = Kind::kGroup;
      return links_of(object);
    }
    hdf5::require(object.has(hdf5::MessageType::kDatatype), "an object is of no known kind");
    seen_[address] = object.is_dataset() ? std::optional(Kind::kDataset) : std::nullopt;
    return {};
  }

  const std::string& file_;
  hdf5::Walk walk_;
  std::size_t room_for_paths_;
  std::map<Address, std::optional<Kind>> seen_;  // A named datatype has no kind.
  Hdf5Listing listing_;
};

}  // namespace

struct Hdf5Reader::File {
  const std::string& name() const { return content.bytes().name(); }

  /// Empty if there is no such object. Throws if a link or damage is in the way.
  std::optional<Address> find(const std::string& path) const {
    const auto found = listing.addresses.find(path);
    if (found != listing.addresses.end()) return found->second;
    const auto leads_through = [&](const std::string& place) {
      return path == place || path.starts_with(place + '/');
    };
    for (const auto& [place, cause] : listing.damaged) {
      if (leads_through(place)) throw_damaged(name(), place, cause);
    }
    for (const std::string& link : listing.symbolic_links) {
      if (!leads_through(link)) continue;
      throw Error(name(), '"' + link +
                              "\" is a soft or external link, which is refused since it can lead "
                              "outside the file. Save a copy that holds the data itself.");
    }
    return std::nullopt;
  }

  hdf5::Dataset open(const std::string& path) {
    const std::optional<Address> address = find(path);
    hdf5::Walk walk(superblock);
    if (address) {
      const hdf5::Object object(walk, *address);
      if (!object.is_group()) return {content, object};
    }
    throw Error(name(), "there is no dataset \"" + path + "\".");
  }

  hdf5::StreamedFile content;
  hdf5::Superblock superblock;
  Hdf5Listing listing;
  std::mutex reading_values = {};  // Guards `content`'s count and `open_for_rows`.
  std::map<std::string, hdf5::Dataset> open_for_rows = {};
};

Hdf5Reader::Hdf5Reader(Bytes file) {
  const hdf5::Superblock superblock =
      reading(file.name(), "", [&] { return hdf5::read_superblock(file); });
  Hdf5Listing listing = Lister(file.name(), superblock).list();
  objects_ = std::move(listing.kinds);
  file.release_pages();
  file_.reset(new File{hdf5::StreamedFile(std::move(file)), superblock, std::move(listing)});
}

Hdf5Reader::~Hdf5Reader() = default;

const std::string& Hdf5Reader::name() const { return file_->name(); }

bool Hdf5Reader::has_group(const std::string& path) const {
  const auto found = objects_.find(path);
  return found != objects_.end() && found->second == Kind::kGroup;
}

std::optional<std::vector<std::string>> Hdf5Reader::strings(const std::string& path,
                                                            const std::string& attribute) const {
  const std::optional<Address> address = file_->find(path);
  if (!address) return std::nullopt;
  return reading(name(), path + "@" + attribute, [&] {
    hdf5::Walk walk(file_->superblock);
    const hdf5::Object object(walk, *address);
    hdf5::Attributes attributes(object);
    auto strings = attributes.strings(attribute);
    if (!strings) return strings;
    const auto digest = attributes.strings(hdf5::digest_name(attribute));
    if (digest && *digest != std::vector{hdf5::digest_of(*strings)}) {
      throw hdf5::CorruptionError("its checksum differs; if you edited it, delete the attribute " +
                                  hdf5::digest_name(attribute));
    }
    return strings;
  });
}

std::optional<std::string> Hdf5Reader::text(const std::string& path,
                                            const std::string& attribute) const {
  auto list = strings(path, attribute);
  if (!list) return std::nullopt;
  if (list->size() != 1) throw_damaged(name(), path + "@" + attribute, "expected one string");
  return std::move(list->front());
}

ArrayInfo Hdf5Reader::describe(const std::string& path) const {
  return reading(name(), path, [&] { return file_->open(path).info(); });
}

void Hdf5Reader::read(const std::string& path, std::span<std::byte> target) const {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(file_->reading_values);
  reading(name(), path, [&] { file_->open(path).read(target); });
}

void Hdf5Reader::read_rows(const std::string& path, std::int64_t first, std::int64_t count,
                           std::span<std::byte> target) const {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(file_->reading_values);
  reading(name(), path, [&] {
    auto& open = file_->open_for_rows;
    if (!open.contains(path)) open.emplace(path, file_->open(path));
    open.at(path).read_rows(first, count, target);
  });
}

}  // namespace cornu::io
