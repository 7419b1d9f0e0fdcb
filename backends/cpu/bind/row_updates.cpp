#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cornu/base/thread_pool.h"
#include "cornu/kernels/elementwise.h"
#include "cpu/bind/binders.h"
#include "ops/primitives/updates.h"

namespace cornu::detail::cpu {
namespace {

/// An optimizer step with a sparse gradient, which is never made dense as a whole. The weights are
/// cut into chunks of rows, and each chunk's gradient is summed in the cache just before its
/// update. The scratch holds a linked list of the lookups in each chunk, then for each part a
/// gradient and its float64 totals.
class RowUpdate {
 public:
  explicit RowUpdate(const Signature& signature)
      : states_(static_cast<int>(signature.outputs.size())),
        wraps_(signature.attrs.as<RowUpdateAttrs>().wraps),
        has_long_indices_(signature.inputs.back().dtype == DType::int64),
        lookups_(signature.inputs.back().shape.size()),
        rows_(signature.inputs[0].shape[0]),
        width_(signature.inputs[0].shape.size() / rows_),
        chunk_rows_(std::max<std::int64_t>(kChunkFloats / width_, 1)),
        chunks_((rows_ + chunk_rows_ - 1) / chunk_rows_),
        parts_(base::parts_for(chunks_, 4)),
        whole_(bind_rows(signature, chunk_rows_)),
        last_(bind_rows(signature, rows_ - (chunks_ - 1) * chunk_rows_)) {}

  std::size_t scratch_bytes() const { return lists_bytes() + parts_ * part_bytes(); }

  void check(const Buffers& buffers) const {
    for (std::int64_t lookup = 0; lookup < lookups_; ++lookup) {
      const std::int64_t row = row_of(buffers, lookup);
      if (row < 0 || row >= rows_) {
        throw ValueError("a gradient names the row ", row, ", but the variable has ", rows_, '.');
      }
    }
  }

  void operator()(const Buffers& buffers) const {
    check(buffers);
    auto* const firsts = static_cast<std::int64_t*>(buffers.scratch);
    std::int64_t* const nexts = firsts + chunks_;
    std::fill_n(firsts, chunks_, -1);
    for (std::int64_t lookup = lookups_ - 1; lookup >= 0; --lookup) {
      nexts[lookup] = std::exchange(firsts[row_of(buffers, lookup) / chunk_rows_], lookup);
    }
    base::run_parts(parts_, [&](int part) {
      auto* const gradient = reinterpret_cast<float*>(static_cast<std::byte*>(buffers.scratch) +
                                                      lists_bytes() + part * part_bytes());
      const base::Range own = base::share_of(chunks_, part, parts_);
      for (std::int64_t chunk = own.begin; chunk < own.end; ++chunk) {
        sum_gradient(buffers, firsts[chunk], nexts, gradient);
        update(buffers, chunk, gradient);
      }
    });
  }

 private:
  static constexpr std::int64_t kChunkFloats = 1024;

  std::size_t lists_bytes() const {
    return whole_lines((chunks_ + lookups_) * sizeof(std::int64_t));
  }
  std::size_t gradient_bytes() const { return whole_lines(chunk_rows_ * width_ * sizeof(float)); }
  std::size_t part_bytes() const { return 3 * gradient_bytes(); }

  // Sums a chunk's gradient. Rows that are looked up very often, as the padding's is, need float64.
  void sum_gradient(const Buffers& buffers, std::int64_t first, const std::int64_t* nexts,
                    float* gradient) const {
    const std::int64_t size = chunk_rows_ * width_;
    auto* const totals =
        reinterpret_cast<double*>(reinterpret_cast<std::byte*>(gradient) + gradient_bytes());
    const auto add_lookups = [&](std::int64_t lookup) {
      std::fill_n(gradient, size, 0.0F);
      for (std::int64_t count = 0; lookup >= 0 && count < base::kMaxFloat32Updates; ++count) {
        float* const row = gradient + row_of(buffers, lookup) % chunk_rows_ * width_;
        add_(row, buffers.in<float>(states_) + lookup * width_, nullptr, row, width_, 0);
        lookup = nexts[lookup];
      }
      return lookup;
    };
    std::int64_t next = add_lookups(first);
    if (next < 0) return;
    std::copy_n(gradient, size, totals);
    while (next >= 0) {
      next = add_lookups(next);
      for (std::int64_t i = 0; i < size; ++i) totals[i] += gradient[i];
    }
    for (std::int64_t i = 0; i < size; ++i) gradient[i] = static_cast<float>(totals[i]);
  }

  Kernel bind_rows(const Signature& signature, std::int64_t rows) const {
    const auto& attrs = signature.attrs.as<RowUpdateAttrs>();
    std::vector<TensorSpec> specs(states_ + 1, {{rows, width_}});
    specs.emplace_back();
    return cpu_backend().bind({*attrs.update, specs, std::span(specs).first(states_), attrs.attrs});
  }

  std::int64_t row_of(const Buffers& buffers, std::int64_t lookup) const {
    const int indices = states_ + 2;
    const std::int64_t index = has_long_indices_ ? buffers.in<std::int64_t>(indices)[lookup]
                                                 : buffers.in<std::int32_t>(indices)[lookup];
    return wraps_ && index < 0 ? index + rows_ : index;
  }

  void update(const Buffers& buffers, std::int64_t chunk, const float* gradient) const {
    const std::int64_t offset = chunk * chunk_rows_ * width_;
    SmallVector<const void*, 8> inputs;
    SmallVector<void*, 8> outputs;
    for (int state = 0; state < states_; ++state) {
      inputs.push_back(buffers.in<float>(state) + offset);
      outputs.push_back(buffers.out<float>(state) + offset);
    }
    inputs.push_back(gradient);
    inputs.push_back(buffers.inputs[states_ + 1]);
    (chunk + 1 == chunks_ ? last_ : whole_).run({inputs.data(), outputs.data(), nullptr});
  }

  int states_;
  bool wraps_;
  bool has_long_indices_;
  std::int64_t lookups_;
  std::int64_t rows_;
  std::int64_t width_;
  std::int64_t chunk_rows_;
  std::int64_t chunks_;
  int parts_;
  Kernel whole_;
  Kernel last_;
  kernels::Loop add_ = kernels::loop_for(base::Function::add, base::Type::float32);
};

Kernel bind_update_by_rows(const Signature& signature) {
  const RowUpdate update(signature);
  Kernel kernel{.run = update,
                .scratch_bytes = update.scratch_bytes(),
                .may_throw = true,
                .check = std::bind_front(&RowUpdate::check, update)};
  for (int state = 0; state < std::ssize(signature.outputs); ++state) {
    kernel.in_place.push_back({state, state});
  }
  return kernel;
}

}  // namespace

void add_row_update_kernel(KernelTable& table) { table[&kUpdateByRows] = bind_update_by_rows; }

}  // namespace cornu::detail::cpu
