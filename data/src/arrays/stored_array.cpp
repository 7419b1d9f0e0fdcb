#include "arrays/stored_array.h"

#include <algorithm>
#include <future>
#include <vector>

#include "cornu/framework/threads.h"
#include "cornu/io/error.h"
#include "cornu/io/sniff.h"

namespace cornu::detail {
namespace {

// How much of a mapped file is in memory at a time, beside the tensor.
constexpr std::size_t kSliceSize = std::size_t{8} << 20;

// Most of the time goes to page faults, which threads can take side by side.
void copy_on_threads(const std::string& name, io::Element element,
                     std::span<const std::byte> stored, std::byte* target,
                     std::size_t target_width) {
  constexpr std::size_t kSmallestPart = std::size_t{2} << 20;
  const std::size_t parts =
      std::clamp<std::size_t>(stored.size() / kSmallestPart, 1, thread_count());
  const std::size_t width = io::size_of(element);
  const auto copy = [&](std::size_t part) {
    const std::size_t begin = stored.size() / width * part / parts;
    const std::size_t end = stored.size() / width * (part + 1) / parts;
    io::copy_as_tensor_elements(name, element, stored.subspan(begin * width, (end - begin) * width),
                                target + begin * target_width);
  };
  std::vector<std::future<void>> others;
  for (std::size_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, copy, part));
  }
  copy(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

void check_size(const io::Bytes& file, const StoredArray& array) {
  const std::optional<std::size_t> size = array.info.byte_size();
  if (!size) throw io::Error(file.name(), "its header declares an impossible shape.");
  const std::string declared =
      concat("its header declares ", io::name_of(array.info.element), " ", Shape(array.info.shape));
  const std::size_t available = file.size() - array.offset;
  if (*size > available) io::throw_cut_off(file, declared);
  if (*size < available) {
    throw io::Error(file.name(), concat(declared, ", which is ", *size, " bytes, but ", available,
                                        " follow. It is damaged, or holds several arrays."));
  }
}

Tensor read_array(const io::Bytes& file, const StoredArray& array) {
  check_size(file, array);
  const io::Element element = array.info.element;
  const std::size_t width = io::size_of(element);
  const DType dtype = dtype_named(io::name_of(io::tensor_element(element)));
  const std::span<const std::byte> stored = file.span().subspan(array.offset);

  return Tensor::written_by({Shape(array.info.shape), dtype}, [&](std::span<std::byte> target) {
    std::vector<std::byte> swapped;
    for (std::size_t start = 0; start < stored.size(); start += kSliceSize) {
      auto slice = stored.subspan(start, std::min(kSliceSize, stored.size() - start));
      if (array.big_endian && width > 1) {
        swapped.assign(slice.begin(), slice.end());
        const std::size_t word = is_complex(dtype) ? width / 2 : width;
        for (auto at = swapped.begin(); at != swapped.end(); at += word) {
          std::reverse(at, at + word);
        }
        slice = swapped;
      }
      copy_on_threads(file.name(), element, slice, &target[start / width * size_of(dtype)],
                      size_of(dtype));
      file.release_pages();
    }
  });
}

}  // namespace cornu::detail
