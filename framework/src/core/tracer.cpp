#include "cornu/framework/internal/tracer.h"

#include <atomic>

namespace cornu::detail {
namespace {

std::atomic<std::uint64_t> next_trace_id = 1;

}  // namespace

Tracer::Tracer() : id_(next_trace_id++) {}

Tracer* Tracer::find(std::uint64_t id) {
  for (const Frame* frame = &Frame::current(); frame != nullptr; frame = frame->outer()) {
    if (frame->tracer() != nullptr && frame->tracer()->id_ == id) return frame->tracer();
  }
  return nullptr;
}

Tensor Tracer::evaluate(const Tensor& tensor) {
  const TensorBody& body = TensorBody::of(tensor);
  const Tracer* const tracer = body.kind == TensorBody::Kind::traced ? find(body.trace) : nullptr;
  if (tracer != nullptr) return tracer->evaluate_value(body.value);
  data_of(tensor);  // Throws unless it has values.
  return tensor;
}

void refuse_escaped(const TensorBody& body) {
  throw UsageError("this tensor, ", body.spec, ", comes from a trace that has ended, so it has no ",
                   "values. Return it from the graph function, cond or while_loop that made it, ",
                   "or assign it to a Variable.");
}

}  // namespace cornu::detail
