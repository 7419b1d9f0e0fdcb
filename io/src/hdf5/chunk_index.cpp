#include "hdf5/chunk_index.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "hdf5/btrees.h"

// The old format has one kind of index, a B-tree. The new one picks among five by the shape.

namespace cornu::io::hdf5 {
namespace {

enum class IndexType : std::uint8_t {
  kBtree1 = 0,
  kSingleChunk = 1,
  kImplicit = 2,
  kFixedArray = 3,
  kExtensibleArray = 4,
  kBtree2 = 5,
};

constexpr std::uint64_t kEdgesUnfilteredFlag = 1;
constexpr std::uint64_t kSingleChunkFilteredFlag = 2;
constexpr std::size_t kFilterMaskSize = 4;

/// Where an index says that a chunk is.
struct Entry {
  Address address;
  std::uint64_t size;
  std::uint64_t skipped_filters = 0;
};

/// How the blocks of a fixed or extensible array hold their entries.
struct ArrayFormat {
  explicit ArrayFormat(std::uint64_t entry_bytes, std::uint64_t page_bits)
      : entry_size(entry_bytes), page_entries(std::uint64_t{1} << page_bits % 64) {
    require(entry_size > 0 && page_bits < 64, "an index of chunks is malformed");
  }

  /// A large block is split into pages, each with a checksum. A small one has none.
  std::uint64_t pages_for(std::uint64_t entries) const {
    return entries > page_entries ? ceil_div(entries, page_entries) : 0;
  }

  std::uint64_t entry_size;
  std::uint64_t page_entries;
};

class IndexReader {
 public:
  IndexReader(Walk& walk, const Dataspace& space, const ChunkGrid& grid, bool edges_unfiltered)
      : walk_(walk),
        space_(space),
        grid_(grid),
        edges_unfiltered_(edges_unfiltered),
        position_(space.shape.size()),
        array_axes_(space.shape.size()),
        room_(walk.file_size()) {
    std::iota(array_axes_.begin(), array_axes_.end(), 0);
    const auto unlimited = std::ranges::find(space.max_shape, kUndefined) - space.max_shape.begin();
    if (unlimited == std::ssize(array_axes_)) return;
    std::rotate(array_axes_.begin(), array_axes_.begin() + unlimited,
                array_axes_.begin() + unlimited + 1);
  }

  void read_single_chunk(const Entry& entry) { add(entry); }

  // The chunks simply follow each other.
  void read_implicit(Address address) {
    std::uint64_t count = 1;
    for (std::size_t axis = 0; axis < position_.size(); ++axis) {
      count = multiply(count, max_count(axis));
    }
    walk_.claim(address, multiply(count, grid_.chunk_size));
    for (std::uint64_t i = 0; i < count; ++i) {
      add_at(i, {address + i * grid_.chunk_size, grid_.chunk_size});
    }
  }

  void read_btree1(Address root) {
    // A key has a size, a mask, and offsets along each axis and within an element.
    visit_btree1(walk_, root, 8 * (position_.size() + 2), [&](Cursor key, Address child) {
      const Entry entry = {child, key.number(4), key.number(kFilterMaskSize)};
      for (std::size_t axis = 0; axis < position_.size(); ++axis) {
        const std::uint64_t offset = key.number(8);
        require(offset % grid_.chunk_shape[axis] == 0, "a chunk is out of place");
        position_[axis] = offset / grid_.chunk_shape[axis];
      }
      add(entry);
    });
  }

  void read_btree2(Address header) {
    visit_btree2(walk_, header, [&](Cursor record) {
      const Entry entry = read_entry(record.part(record.rest().size() - 8 * position_.size()));
      for (std::uint64_t& index : position_) index = record.number(8);
      add(entry);
    });
  }

  void read_fixed_array(Address address) {
    Cursor header = walk_.open(address, "FAHD");
    header.version(0, 0);
    header.skip(1);  // Whether chunks are filtered, which the size of an entry tells too.
    const ArrayFormat format{header.number(1), header.number(1)};
    const std::uint64_t count = header.length();
    const Address block_address = header.address();
    walk_.close_checked(header);
    if (block_address == kUndefined) return;

    Cursor block = open_block(block_address, "FADB");
    const ByteSpan written_pages = block.take(ceil_div(format.pages_for(count), 8));
    read_data_block(block, format, 0, count, written_pages, 0);
  }

  // The first entries are in the index block. The others are in data blocks, grouped in levels that
  // double in turn the size of a block and their number. The index block points to the data blocks
  // of the first levels, and to a secondary block for each later level.
  void read_extensible_array(Address address) {
    Cursor header = walk_.open(address, "EAHD");
    header.version(0, 0);
    header.skip(1);
    const std::uint64_t entry_size = header.number(1);
    const std::uint64_t index_bits = header.number(1);
    const std::uint64_t first_entries = header.number(1);
    const std::uint64_t smallest_block = header.number(1);
    const std::uint64_t fewest_blocks = header.number(1);  // In a secondary block.
    const ArrayFormat format(entry_size, header.number(1));
    header.skip(6 * walk_.sizes().length);  // Statistics.
    const Address index_address = header.address();
    walk_.close_checked(header);
    require(std::has_single_bit(smallest_block) && std::has_single_bit(fewest_blocks) &&
                index_bits >= 8 && index_bits <= 64,
            "an index of chunks is malformed");
    if (index_address == kUndefined) return;

    const std::uint64_t levels = 1 + index_bits - std::countr_zero(smallest_block);
    const std::uint64_t direct_levels = std::uint64_t{2} * std::countr_zero(fewest_blocks);
    const std::size_t offset_size = ceil_div(index_bits, 8);
    Cursor index = open_block(index_address, "EAIB");
    const Cursor entries = index.part(first_entries * entry_size);
    Cursor pointers = index.part(
        multiply(2 * (fewest_blocks - 1) + levels - direct_levels, walk_.sizes().address));
    walk_.close_checked(index);
    add_entries(entries, format, 0);

    std::uint64_t first = first_entries;
    for (std::uint64_t level = 0; level < levels; ++level) {
      const std::uint64_t blocks = std::uint64_t{1} << level / 2;
      const std::uint64_t block_entries = smallest_block << (level + 1) / 2;
      const std::uint64_t pages = format.pages_for(block_entries);
      const auto read_blocks = [&](Cursor& addresses, ByteSpan written_pages) {
        for (std::uint64_t i = 0; i < blocks; ++i) {
          const Address block_address = addresses.address();
          if (block_address == kUndefined) continue;
          Cursor block = open_block(block_address, "EADB");
          block.skip(offset_size);
          read_data_block(block, format, first + i * block_entries, block_entries, written_pages,
                          i * pages);
        }
      };
      if (level < direct_levels) {
        read_blocks(pointers, {});
      } else if (const Address secondary_address = pointers.address();
                 secondary_address != kUndefined) {
        Cursor secondary = open_block(secondary_address, "EASB");
        secondary.skip(offset_size);
        const ByteSpan written_pages = secondary.take(multiply(blocks, ceil_div(pages, 8)));
        Cursor addresses = secondary.part(blocks * walk_.sizes().address);
        walk_.close_checked(secondary);
        read_blocks(addresses, written_pages);
      }
      first += blocks * block_entries;
    }
  }

  /// All chunks in order, or none.
  std::vector<Chunk> chunks() const {
    std::uint64_t needed = 1;
    for (const std::uint64_t count : grid_.counts) needed *= count;
    if (found_.size() < needed) return {};
    std::vector<Chunk> chunks(needed);
    for (const auto& [index, chunk] : found_) {
      require(chunks[index].stored.empty(), "a chunk is there twice");
      chunks[index] = chunk;
    }
    return chunks;
  }

 private:
  std::uint64_t max_count(std::size_t axis) const {
    return ceil_div(space_.max_shape[axis], grid_.chunk_shape[axis]);
  }

  Cursor open_block(Address address, std::string_view signature) const {
    Cursor block = walk_.open(address, signature);
    block.version(0, 0);
    block.skip(1 + walk_.sizes().address);  // The array's kind and header.
    return block;
  }

  // Reads the `count` entries from number `first` on. If they are in pages, the bits of
  // `written_pages` from `first_bit` on say which pages are in use.
  void read_data_block(Cursor block, const ArrayFormat& format, std::uint64_t first,
                       std::uint64_t count, ByteSpan written_pages, std::uint64_t first_bit) {
    const std::uint64_t pages = format.pages_for(count);
    const Cursor unpaged = block.part(pages == 0 ? multiply(count, format.entry_size) : 0);
    walk_.close_checked(block);
    add_entries(unpaged, format, first);
    for (std::uint64_t i = 0; i < pages; ++i) {
      const std::uint64_t start = i * format.page_entries;
      const std::uint64_t size =
          multiply(std::min(format.page_entries, count - start), format.entry_size);
      Cursor page(block.rest(), block.sizes());
      const Cursor entries = page.part(size);
      block.skip(size + 4);
      const std::uint64_t bit = first_bit + i;
      require(bit / 8 < written_pages.size(), "an index of chunks is malformed");
      if ((written_pages[bit / 8] & std::byte{0x80} >> bit % 8) == std::byte{0}) {
        walk_.close(page);
        continue;
      }
      walk_.close_checked(page);
      add_entries(entries, format, first + start);
    }
  }

  // An address and, if the dataset has filters, a size and a mask.
  Entry read_entry(Cursor entry) const {
    const Address address = entry.address();
    if (entry.rest().empty()) return {address, grid_.chunk_size};
    return {address, entry.number(entry.rest().size() - kFilterMaskSize),
            entry.number(kFilterMaskSize)};
  }

  void add_entries(Cursor entries, const ArrayFormat& format, std::uint64_t first) {
    while (!entries.rest().empty()) add_at(first++, read_entry(entries.part(format.entry_size)));
  }

  // Arrays number the chunks of the largest shape that the dataset may grow to.
  void add_at(std::uint64_t number, const Entry& entry) {
    for (std::size_t i = array_axes_.size(); i-- > 1;) {
      position_[array_axes_[i]] = number % max_count(array_axes_[i]);
      number /= max_count(array_axes_[i]);
    }
    position_[array_axes_[0]] = number;
    add(entry);
  }

  // Adds the chunk at `position_`.
  void add(Entry entry) {
    if (entry.address == kUndefined) return;
    std::uint64_t index = 0;
    for (std::size_t axis = 0; axis < position_.size(); ++axis) {
      if (position_[axis] >= grid_.counts[axis]) return;  // Room to grow.
      index = index * grid_.counts[axis] + position_[axis];
      const bool is_partial = position_[axis] == space_.shape[axis] / grid_.chunk_shape[axis];
      if (is_partial && edges_unfiltered_) entry.skipped_filters = kUndefined;
    }
    require(entry.size > 0 && entry.size <= room_, "its chunks are larger than the file");
    room_ -= entry.size;
    found_.emplace_back(index, Chunk{walk_.at(entry.address).take(entry.size),
                                     static_cast<std::uint32_t>(entry.skipped_filters)});
  }

  Walk& walk_;
  const Dataspace& space_;
  const ChunkGrid& grid_;
  bool edges_unfiltered_;
  std::vector<std::uint64_t> position_;  // Of the current chunk in the grid.
  std::vector<std::size_t> array_axes_;  // Slowest first, which is the unlimited one if any is.
  std::uint64_t room_;                   // The bytes that no chunk has used yet.
  std::vector<std::pair<std::uint64_t, Chunk>> found_;
};

// The chunk's shape is followed by the size of an element.
ChunkGrid read_shape(Cursor& layout, std::size_t field_size, const Dataspace& space,
                     std::uint64_t element_size) {
  ChunkGrid grid = {.chunk_size = element_size};
  for (const std::uint64_t extent : space.shape) {
    const std::uint64_t size = layout.number(field_size);
    require(size > 0, "its chunks are empty");
    grid.chunk_shape.push_back(size);
    grid.chunk_size = multiply(grid.chunk_size, size);
    grid.counts.push_back(ceil_div(extent, size));
  }
  require(layout.number(field_size) == element_size, "its chunks hold another type");
  return grid;
}

}  // namespace

ChunkGrid read_chunk_grid(Walk& walk, Cursor layout, std::uint64_t layout_version,
                          const Dataspace& space, std::uint64_t element_size) {
  require(!space.shape.empty(), "a single number is cut into chunks");
  const bool is_old = layout_version < 4;
  const std::uint64_t flags = is_old ? 0 : layout.number(1);
  require(layout_version < 3 || layout.number(1) == space.shape.size() + 1,
          "its chunks have another number of axes");
  Address address = is_old ? layout.address() : kUndefined;
  ChunkGrid grid = read_shape(layout, is_old ? 4 : layout.number(1), space, element_size);
  const auto type = is_old ? IndexType::kBtree1 : static_cast<IndexType>(layout.number(1));

  Entry single = {kUndefined, grid.chunk_size};
  if (type == IndexType::kSingleChunk && (flags & kSingleChunkFilteredFlag) != 0) {
    single = {kUndefined, layout.length(), layout.number(kFilterMaskSize)};
  }
  // Parameters that the index's own header repeats.
  if (type == IndexType::kFixedArray) layout.skip(1);
  if (type == IndexType::kExtensibleArray) layout.skip(5);
  if (type == IndexType::kBtree2) layout.skip(6);
  if (!is_old) address = single.address = layout.address();
  if (address == kUndefined) return grid;

  IndexReader index(walk, space, grid, (flags & kEdgesUnfilteredFlag) != 0);
  switch (type) {
    case IndexType::kBtree1:
      index.read_btree1(address);
      break;
    case IndexType::kSingleChunk:
      index.read_single_chunk(single);
      break;
    case IndexType::kImplicit:
      index.read_implicit(address);
      break;
    case IndexType::kFixedArray:
      index.read_fixed_array(address);
      break;
    case IndexType::kExtensibleArray:
      index.read_extensible_array(address);
      break;
    case IndexType::kBtree2:
      index.read_btree2(address);
      break;
    default:
      throw CorruptionError("its chunks have an unknown kind of index");
  }
  grid.chunks = index.chunks();
  return grid;
}

}  // namespace cornu::io::hdf5
