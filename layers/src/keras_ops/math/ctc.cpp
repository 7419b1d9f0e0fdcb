// Connectionist temporal classification.

#include "cornu/framework/ops/ctc.h"

#include "keras_ops/math/families.h"

namespace cornu::detail {
namespace {

Tree run_ctc_loss(OpArguments& in) {
  return ctc_loss(in.tensor("target"), in.tensor("output"), in.tensor("target_length"),
                  in.tensor("output_length"), in.setting("mask_index", 0));
}

Tree run_ctc_decode(OpArguments& in) {
  const CtcDecodeOptions usual;
  return both(ctc_decode(in.tensor("inputs"), in.tensor("sequence_lengths"),
                         {.strategy = in.setting("strategy", usual.strategy),
                          .beam_width = in.setting("beam_width", usual.beam_width),
                          .top_paths = in.setting("top_paths", usual.top_paths),
                          .merge_repeated = in.setting("merge_repeated", usual.merge_repeated),
                          // Keras always passes it, and None means the last class.
                          .mask_index = in.setting("mask_index", -1)}));
}

}  // namespace

void add_ctc_ops(OpTable& table) {
  table.add({
      {kNn, "CTCLoss", "ctc_loss(target, output, target_length, output_length, mask_index)",
       run_ctc_loss},
      {kNn, "CTCDecode",
       "ctc_decode(inputs, sequence_lengths, strategy, beam_width, top_paths, merge_repeated, "
       "mask_index)",
       run_ctc_decode},
  });
}

}  // namespace cornu::detail
