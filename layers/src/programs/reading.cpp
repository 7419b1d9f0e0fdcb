// Reads a record, and checks all that can be checked without its inputs.

#include <charconv>

#include "cornu/framework/options.h"
#include "programs/replay.h"

namespace cornu::detail {
namespace {

constexpr std::int64_t kMaxProgramValues = 1 << 20;
constexpr int kMaxProgramSteps = 1 << 18;
/// Differentiating a loop traces its body again, so the work grows exponentially with the depth.
constexpr int kMaxBlockDepth = 8;
constexpr std::size_t kMaxRecordedVariables = 1 << 14;

void require_index(const Config& index, std::int64_t count, std::string_view what) {
  if (index.integer() >= 0 && index.integer() < count) return;
  throw ValueError("there is no ", what, ' ', index, " among ", count);
}

Tensor read_constant(const Config& constant) {
  TensorSpec spec = {.dtype = dtype_named(constant["dtype"].string())};
  from_config(constant["shape"], spec.shape);
  const std::string& digits = constant["data"].string();
  const auto element_digits = static_cast<std::int64_t>(2 * size_of(spec.dtype));
  if (!spec.shape.is_known() || std::ssize(digits) % element_digits != 0 ||
      std::ssize(digits) / element_digits != spec.shape.size()) {
    throw ValueError("a constant of ", spec, " has ", digits.size(), " digits");
  }
  return Tensor::written_by(spec, [&](std::span<std::byte> bytes) {
    const char* next = digits.data();
    for (std::byte& byte : bytes) {
      unsigned value = 0;
      const char* const end = next + 2;
      next = std::from_chars(next, end, value, 16).ptr;
      if (next != end || (spec.dtype == DType::boolean && value > 1)) {
        throw ValueError("a constant of ", spec, " has wrong digits");
      }
      byte = static_cast<std::byte>(value);
    }
  });
}

/// Checks that each step of a program exists, and uses only values that precede it.
class ProgramChecker {
 public:
  explicit ProgramChecker(std::int64_t constant_count) : constant_count_(constant_count) {}

  /// `values` is how many the block can see. Returns how many there are at its end.
  std::int64_t check_block(const Config& block, std::int64_t values, int depth) {
    if (depth > kMaxBlockDepth) {
      throw ValueError("branches and loops are nested more than ", kMaxBlockDepth, " deep");
    }
    grow(values, block["parameters"]);
    for (const Config& step : block["steps"].items()) {
      if (++steps_ > kMaxProgramSteps) {
        throw ValueError("a program has more than ", kMaxProgramSteps, " steps");
      }
      check_inputs(step, values, depth);
      grow(values, step["results"]);
    }
    check_expression(block["returns"], values);
    return values;
  }

 private:
  static void grow(std::int64_t& values, const Config& count) {
    if (count.integer() < 0 || count.integer() > kMaxProgramValues - values) {
      throw ValueError("a program cannot have ", count, " more values");
    }
    values += count.integer();
  }

  void check_inputs(const Config& step, std::int64_t values, int depth) {
    const std::string& name = step["op"].string();
    const Config* blocks = step.find("blocks");
    check_step(name, step["args"].items().size(), blocks ? blocks->items().size() : 0);
    check_expression(step["args"], values);
    if (const Config* keywords = step.find("kwargs")) {
      for (const auto& [key, value] : keywords->entries()) check_expression(value, values);
    }
    if (blocks == nullptr) return;
    for (const Config& block : blocks->items()) {
      const std::int64_t at_end = check_block(block, values, depth + 1);
      if (name == "custom_gradient") values = at_end;
    }
  }

  void check_expression(const Config& expression, std::int64_t values) const {
    if (const Config* index = expression.find("value")) {
      require_index(*index, values, "value");
    } else if (const Config* constant = expression.find("constant")) {
      require_index(*constant, constant_count_, "constant");
    } else {
      tree_of(expression, [&](const Config& item) {
        check_expression(item, values);
        return Tree();
      });
    }
  }

  std::int64_t constant_count_;
  int steps_ = 0;
};

void check_record(const Config& record) {
  const std::vector<Config>& programs = record["programs"].items();
  for (const Config& program : programs) {
    ProgramChecker(std::ssize(record["constants"].items())).check_block(program, 0, 0);
  }
  for (const Config& call : record["calls"].items()) {
    require_index(call["program"], std::ssize(programs), "program");
  }
  if (record["variables"].items().size() > kMaxRecordedVariables) {
    throw ValueError("it has more than ", kMaxRecordedVariables, " variables");
  }
  for (const Config& variable : record["variables"].items()) {
    for (const char* key : {"regularizer", "constraint"}) {
      if (variable.contains(key)) require_index(variable[key], std::ssize(programs), "program");
    }
  }
  dtype_named(record["floatx"].string());
}

}  // namespace

Recording::Recording(std::string_view json) {
  try {
    Data data = {Config::from_json(json), {}};
    if (const Config& version = data.record["version"]; version != Config(kProgramVersion)) {
      throw UnsupportedError("its programs have format version ", version,
                             ", but this cornu reads version ", kProgramVersion, ". Update cornu.");
    }
    check_record(data.record);
    for (const Config& constant : data.record["constants"].items()) {
      data.constants.push_back(read_constant(constant));
    }
    data_ = std::make_shared<const Data>(std::move(data));
  } catch (const UnsupportedError&) {
    throw;
  } catch (const Error& error) {
    throw ValueError("its recorded programs are damaged: ", error.what());
  }
}

const Tensor& Recording::constant(const Config& index) const {
  require_index(index, std::ssize(data_->constants), "constant");
  return data_->constants[index.integer()];
}

}  // namespace cornu::detail
