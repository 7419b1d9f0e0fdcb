#include "cornu/layers/dtype_policy.h"

#include "cornu/framework/error.h"
#include "cornu/framework/internal/context.h"

namespace cornu {

DTypePolicy::DTypePolicy(const std::string& name) : DTypePolicy() {
  if (name == "mixed_float16") {
    compute_ = DType::float16;
  } else if (name == "mixed_bfloat16") {
    compute_ = DType::bfloat16;
  } else if (name.find("_from_") != std::string::npos) {
    throw UnsupportedError("the dtype policy \"", name,
                           "\" is that of a quantized layer. Save the model before quantizing it.");
  } else {
    compute_ = variable_ = dtype_named(name);
  }
}

std::string to_string(const DTypePolicy& policy) {
  const bool mixed = policy.compute_dtype() != policy.variable_dtype();
  return (mixed ? "mixed_" : "") + to_string(policy.compute_dtype());
}

void set_dtype_policy(const DTypePolicy& policy) {
  detail::TraceContext& context = detail::TraceContext::current();
  context.compute_dtype = policy.compute_dtype();
  context.variable_dtype = policy.variable_dtype();
}

DTypePolicy dtype_policy() {
  const detail::TraceContext& context = detail::TraceContext::current();
  if (context.compute_dtype == context.variable_dtype) return context.compute_dtype;
  return "mixed_" + to_string(context.compute_dtype);
}

}  // namespace cornu
