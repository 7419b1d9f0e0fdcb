#include "cornu/framework/ops/ctc.h"

#include <array>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"
#include "ops/primitives/numerics/numerics.h"

namespace cornu {
namespace {

/// The search's memory grows with the width, which an untrusted file may set.
constexpr std::int64_t kMaxBeamWidth = 1 << 16;

Tensor checked_logits(const Tensor& logits) {
  if (logits.rank() != 3 || logits.dim(2) == 0) {
    throw ShapeError("expected logits (batch, steps, classes), but the shape is ", logits.shape(),
                     ".");
  }
  if (is_complex(logits.dtype())) throw TypeError("expected real logits, but they are complex.");
  return cast(logits, promote(logits.dtype(), DType::float32));
}

/// The lengths as an int32 column.
Tensor length_column(const Tensor& lengths, const Tensor& logits) {
  if (lengths.size() != logits.dim(0)) {
    throw ShapeError("expected a length for each of ", logits.dim(0), " sequences, but the shape ",
                     "of the lengths is ", lengths.shape(), ".");
  }
  return reshape(cast(lengths, DType::int32), {logits.dim(0), 1});
}

std::int64_t blank_class(std::int64_t mask_index, const Tensor& logits) {
  const std::int64_t classes = logits.dim(2);
  if (mask_index < -classes || mask_index >= classes) {
    throw ValueError("`mask_index` must be one of ", classes, " classes, but is ", mask_index, ".");
  }
  return mask_index < 0 ? mask_index + classes : mask_index;
}

/// Each row moved `count` places to the right.
Tensor shifted(const Tensor& x, std::int64_t count, Scalar fill) {
  return slice_axis(pad(x, {{0, 0}, {count, 0}}, "constant", fill), 1, {.stop = x.dim(1)});
}

/// The forward algorithm of Graves et al. (2006), over the labels with a blank around each.
Tensor ctc_forward(const Tensor& target, const Tensor& logits, const Tensor& target_length,
                   const Tensor& output_length, std::int64_t blank) {
  constexpr double kImpossible = -1e5;  // A logarithm; finite, to keep the gradients finite.
  const std::int64_t batch = logits.dim(0);
  const std::int64_t steps = logits.dim(1);
  const std::int64_t count = 2 * target.dim(1) + 1;
  const Tensor labels =
      where(arange(target.dim(1)) < target_length, cast(target, DType::int32), blank);
  const Tensor states =
      pad(reshape(stack({full_like(labels, blank), labels}, -1), {batch, count - 1}),
          {{0, 0}, {0, 1}}, "constant", blank);
  const Tensor may_skip_blank = not_equal(states, shifted(states, 2, blank));
  const Tensor counts = expand_dims(arange(steps) < output_length, -1);
  const Tensor emitted =
      take_along_axis(log_softmax(where(counts, logits, 0)),
                      broadcast_to(expand_dims(states, 1), {batch, steps, count}), -1);

  const auto advance = [&](const Tensor& paths, const Tree& step) {
    const Tensor skipping = where(may_skip_blank, shifted(paths, 2, kImpossible), kImpossible);
    const Tensor arriving = logaddexp(logaddexp(paths, shifted(paths, 1, kImpossible)), skipping);
    return ScanResult{where(step[1], arriving + step[0], paths)};
  };
  const Tensor position = arange(count);
  const Tensor start = cast(position > 0, logits.dtype()) * kImpossible;
  const Tensor paths = scan(advance, broadcast_to(start, {batch, count}),
                            {swapaxes(emitted, 0, 1), swapaxes(counts, 0, 1)})
                           .carry;
  const Tensor last = 2 * clip(target_length, 0, target.dim(1));
  const Tensor is_end = logical_or(equal(position, last), equal(position, last - 1));
  return -logsumexp(where(is_end, paths, 2 * kImpossible), 1);
}

std::vector<Tensor> decode_greedily(const Tensor& logits, const Tensor& lengths, std::int64_t blank,
                                    bool merge_repeated) {
  const Tensor counts = arange(logits.dim(1)) < lengths;
  const Tensor best = where(counts, argmax(logits, -1), blank);
  Tensor is_dropped = equal(best, blank);
  if (merge_repeated) is_dropped = logical_or(is_dropped, equal(best, shifted(best, 1, -1)));
  const Tensor kept_first = argsort(cast(is_dropped, DType::int32));
  return {expand_dims(take_along_axis(where(is_dropped, -1, best), kept_first, 1), 0),
          -sum(where(counts, max(logits, -1), 0), 1, true)};
}

std::vector<Tensor> decode_by_beam(const Tensor& logits, const Tensor& lengths,
                                   const detail::BeamSearchAttrs& beam) {
  if (beam.top_paths < 1 || beam.top_paths > beam.beam_width || beam.beam_width > kMaxBeamWidth) {
    throw ValueError("expected 1 <= `top_paths` <= `beam_width` <= ", kMaxBeamWidth,
                     ", but they are ", beam.top_paths, " and ", beam.beam_width, ".");
  }
  const detail::Tensors found =
      detail::apply_all(detail::kBeamSearch, std::array{log_softmax(logits), ravel(lengths)}, beam);
  return {swapaxes(found[0], 0, 1), detail::apply(detail::kBeamScores, {found[1], logits})};
}

}  // namespace

Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                const Tensor& output_length, std::int64_t mask_index) {
  const auto body = [=](detail::Inputs in) {
    if (in[0].rank() != 2 || in[1].rank() != 3 || in[0].dim(0) != in[1].dim(0)) {
      throw ShapeError("expected class ids (batch, length) and logits (batch, steps, classes), ",
                       "but got ", in[0].shape(), " and ", in[1].shape(), ".");
    }
    const Tensor logits = checked_logits(in[1]);
    return ctc_forward(in[0], logits, length_column(in[2], logits), length_column(in[3], logits),
                       blank_class(mask_index, logits));
  };
  return detail::compose_all("ctc_loss", std::array{target, output, target_length, output_length},
                             body, mask_index);
}

CtcPaths ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths,
                    const CtcDecodeOptions& options) {
  const auto body = [options](detail::Inputs in) {
    const bool is_greedy = options.strategy == "greedy";
    if (!is_greedy && options.strategy != "beam_search") {
      throw ValueError("Invalid strategy \"", options.strategy,
                       R"(": expected "greedy" or "beam_search".)");
    }
    const Tensor logits = checked_logits(in[0]);
    const Tensor lengths = length_column(in[1], logits);
    const std::int64_t blank = blank_class(options.mask_index, logits);
    if (is_greedy) return decode_greedily(logits, lengths, blank, options.merge_repeated);
    return decode_by_beam(logits, lengths, {options.beam_width, options.top_paths, blank});
  };
  const std::vector<Tensor> results = detail::compose_all(
      "ctc_decode", std::array{inputs, sequence_lengths}, body, Config(options.strategy),
      options.beam_width, options.top_paths, options.merge_repeated, options.mask_index);
  return {results[0], results[1]};
}

}  // namespace cornu
