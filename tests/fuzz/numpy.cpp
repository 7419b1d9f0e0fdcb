#include "cornu/data/numpy.h"

#include <algorithm>

#include "cornu/data/array_file.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu;
  const std::string path = fuzz::input_file(data, size);
  if (size > 0 && data[0] == 'P') load_npz(path);
  const Tensor whole = load_npy(path);
  const Tensor streamed = ArrayFile::npy(path).rows(0, whole.dim(0));
  if (!std::ranges::equal(whole.bytes(), streamed.bytes())) std::abort();
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
