#include "cornu/models/predictor.h"

#include <cstdint>

#include "cornu/framework/internal/realtime_plan.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "model_state.h"

namespace cornu {
namespace detail {

/// The size that a buffer must have, in elements and in bytes.
struct BufferSize {
  std::size_t size;
  std::size_t bytes;
};

}  // namespace detail

namespace {

using detail::BufferSize;

std::vector<BufferSize> expected_for(const std::vector<TensorSpec>& specs) {
  std::vector<BufferSize> all;
  for (const TensorSpec& spec : specs) {
    const auto size = static_cast<std::size_t>(spec.shape.size());
    all.push_back({size, size * size_of(spec.dtype)});
  }
  return all;
}

template <typename Void>
void take_addresses(std::span<const detail::BasicBuffer<Void>> buffers,
                    const std::vector<TensorSpec>& specs, const std::vector<BufferSize>& expected,
                    std::string_view role, std::vector<Void*>& addresses) {
  if (buffers.size() != specs.size()) {
    throw ValueError("Predictor: expected ", specs.size(), ' ', role, " buffers, but got ",
                     buffers.size(), '.');
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (buffers[i].dtype != specs[i].dtype) {
      throw TypeError("Predictor: ", role, ' ', i, " is ", specs[i], ", but its buffer holds ",
                      buffers[i].dtype, '.');
    }
    if (buffers[i].size != expected[i].size) {
      throw ShapeError("Predictor: ", role, ' ', i, " is ", specs[i], ", which has ",
                       expected[i].size, " elements, but its buffer has ", buffers[i].size, '.');
    }
    addresses[i] = buffers[i].data;
  }
}

bool overlap(const void* a, std::size_t a_bytes, const void* b, std::size_t b_bytes) {
  const auto a_first = reinterpret_cast<std::uintptr_t>(a);
  const auto b_first = reinterpret_cast<std::uintptr_t>(b);
  return a_first < b_first + b_bytes && b_first < a_first + a_bytes;
}

detail::Trace trace_prediction(const Model& model, const Tree& example) {
  const auto predict = [&](detail::Inputs inputs) {
    const Tree x = example.with_tensors(inputs);
    std::vector<Tensor> outputs = detail::ModelState::of(model).predict_uncompiled(x).flatten();
    for (Tensor& output : outputs) {
      if (is_floating(output.dtype()))
        output = cast(output, promote(output.dtype(), DType::float32));
    }
    return outputs;
  };
  return detail::trace(detail::specs_of(example.flatten()), predict);
}

}  // namespace

struct Predictor::Prepared {
  explicit Prepared(const detail::Trace& trace) : plan(trace) {
    const detail::Graph& graph = trace.graph;
    for (std::size_t i = 0; i < trace.argument_count(); ++i) {
      inputs.push_back(graph.spec(graph.inputs[i]));
    }
    for (std::size_t i = 0; i < trace.result_count(); ++i) {
      outputs.push_back(graph.spec(graph.outputs[i]));
    }
    expected_inputs = expected_for(inputs);
    expected_outputs = expected_for(outputs);
    arguments.resize(inputs.size());
    results.resize(outputs.size());
  }

  void refuse_overlaps() const {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto refuse = [&](const void* other, const BufferSize& expected) {
        if (!overlap(results[i], expected_outputs[i].bytes, other, expected.bytes)) return;
        throw ValueError("Predictor: the buffer of output ", i, " overlaps another. Give each ",
                         "output memory of its own.");
      };
      for (std::size_t j = 0; j < arguments.size(); ++j) refuse(arguments[j], expected_inputs[j]);
      for (std::size_t j = 0; j < i; ++j) refuse(results[j], expected_outputs[j]);
    }
  }

  detail::RealtimePlan plan;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<BufferSize> expected_inputs;
  std::vector<BufferSize> expected_outputs;
  std::vector<const void*> arguments;
  std::vector<void*> results;
};

Predictor::Predictor(const Model& model, const Shape& shape, DType dtype)
    : Predictor(model, Tree(zeros(shape, dtype))) {}

Predictor::Predictor(const Model& model, const Tree& example)
    : prepared_(std::make_unique<Prepared>(trace_prediction(model, example))) {}

Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

const std::vector<TensorSpec>& Predictor::inputs() const { return prepared_->inputs; }

const std::vector<TensorSpec>& Predictor::outputs() const { return prepared_->outputs; }

void Predictor::run(InputBuffer input, OutputBuffer output) { run_all({&input, 1}, {&output, 1}); }

void Predictor::run(std::initializer_list<InputBuffer> inputs,
                    std::initializer_list<OutputBuffer> outputs) {
  run_all(inputs, outputs);
}

void Predictor::run_all(std::span<const InputBuffer> inputs,
                        std::span<const OutputBuffer> outputs) {
  Prepared& own = *prepared_;
  take_addresses(inputs, own.inputs, own.expected_inputs, "input", own.arguments);
  take_addresses(outputs, own.outputs, own.expected_outputs, "output", own.results);
  own.refuse_overlaps();
  own.plan.run(own.arguments, own.results);
}

void Predictor::reset_state() { prepared_->plan.reset_state(); }

void Predictor::update_weights() { prepared_->plan.refresh(); }

}  // namespace cornu
