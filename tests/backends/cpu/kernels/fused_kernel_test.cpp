#include "cornu/kernels/fused_kernel.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

#include "typed_array.h"

namespace cornu::kernels {
namespace {

using Extents = Program::Extents;
using Value = Program::Value;

std::int64_t product(const Extents& shape, std::size_t first = 0) {
  return std::accumulate(shape.begin() + first, shape.end(), std::int64_t{1}, std::multiplies());
}

Value call(Program& program, Function function, const std::vector<Value>& operands) {
  return program.apply(function, operands);
}

/// Computes a program's outputs one whole instruction at a time.
class Reference {
 public:
  Reference(const Program& program, const std::vector<TypedArray>& arguments)
      : program_(program), size_(product(program.shape())) {
    for (const Program::Instruction& instruction : program.instructions()) {
      values_.emplace_back(instruction.type, size_);
      if (size_ > 0) compute(instruction, arguments);
    }
  }

  Doubles output(const Program::Output& output) const {
    Doubles values = values_[output.value].values();
    if (!output.sum) return values;
    const Extents& shape = program_.shape();
    const std::int64_t matrix = product(shape, output.sum->first);
    const std::int64_t columns = product(shape, output.sum->last);
    Doubles sums(product({shape.begin(), shape.begin() + output.sum->first}) * columns);
    for (std::int64_t i = 0; i < size_; ++i) {
      sums[i / matrix * columns + i % columns] += values[i] * output.sum->scale;
    }
    return sums;
  }

 private:
  void compute(const Program::Instruction& instruction, const std::vector<TypedArray>& arguments) {
    void* out = values_.back().data();
    const void* in[3] = {};
    Type type = instruction.type;
    for (int i = 0; i < 3 && instruction.operands[i] >= 0; ++i) {
      in[i] = values_[instruction.operands[i]].data();
      type = program_.instructions()[instruction.operands[i]].type;
    }
    if (instruction.kind == Program::Kind::input) {
      const Program::Input& input = program_.inputs()[instruction.detail];
      gather(input, static_cast<const char*>(arguments[input.argument].data()), size_of(type),
             static_cast<char*>(out));
    } else if (instruction.kind == Program::Kind::random) {
      const auto word = [&](int i) { return *static_cast<const std::uint64_t*>(in[i]); };
      draw_serially(static_cast<Distribution>(instruction.detail), {word(0), word(1)}, word(2),
                    size_, out);
    } else if (instruction.kind == Program::Kind::cast) {
      scalar_cast_loop_for(type, instruction.type)(in[0], nullptr, nullptr, out, size_, 0);
    } else {
      loop_for(static_cast<Function>(instruction.detail), type)(in[0], in[1], in[2], out, size_, 0);
    }
  }

  void gather(const Program::Input& input, const char* from, std::size_t bytes, char* out) const {
    const std::int64_t* extents = program_.shape().data();
    const std::int64_t* strides = input.strides.data();
    const std::int64_t rank = std::ssize(input.strides);
    for (std::int64_t i = 0; i < size_; ++i) {
      std::int64_t offset = input.offset;
      for (std::int64_t axis = rank - 1, rest = i; axis >= 0; rest /= extents[axis--]) {
        offset += rest % extents[axis] * strides[axis];
      }
      std::memcpy(out + i * bytes, from + offset * bytes, bytes);
    }
  }

  const Program& program_;
  std::int64_t size_;
  std::vector<TypedArray> values_;
};

/// A program with its arguments, which hold quarters so that sums are exact.
struct TestProgram {
  explicit TestProgram(const Extents& shape) : program(shape) {}

  int argument(std::int64_t size, Type type = Type::float32) {
    arguments.emplace_back(type, quarters(size));
    return static_cast<int>(arguments.size()) - 1;
  }

  Value input(const Extents& shape, Type type = Type::float32) {
    return program.input(argument(product(shape), type), type, shape);
  }

  void run(const FusedKernel& kernel, const std::vector<void*>& outputs) const {
    std::vector<const void*> pointers;
    pointers.reserve(arguments.size());
    for (const TypedArray& array : arguments) pointers.push_back(array.data());
    const GuardedArray<char> scratch(kernel.scratch_bytes());
    kernel.run(pointers.data(), outputs.data(), scratch.data());
  }

  void expect_matches_reference() const {
    const Reference reference(program, arguments);
    std::vector<Doubles> expected;
    for (const auto& output : program.outputs()) expected.push_back(reference.output(output));
    for_each_machine([&] {
      std::vector<TypedArray> results;
      std::vector<void*> pointers;
      for (const Program::Output& output : program.outputs()) {
        const Type type = program.instructions()[output.value].type;
        pointers.push_back(results.emplace_back(type, std::ssize(expected[results.size()])).data());
      }
      run(FusedKernel(program), pointers);
      for (std::size_t i = 0; i < results.size(); ++i) {
        EXPECT_TRUE(agree(results[i].values(), expected[i])) << "output " << i;
      }
    });
  }

  Program program;
  std::vector<TypedArray> arguments;
};

const Extents kShapes[] = {{},        {1, 1},     {37},         {5, 3},     {700, 2},
                           {3, 2500}, {9, 1, 33}, {2, 3, 1100}, {41, 7, 90}};

/// `shape` with size 1 along the axes whose bit is set.
Extents broadcast_along(Extents shape, unsigned axes) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((axes >> axis) & 1) shape[axis] = 1;
  }
  return shape;
}

TEST(FusedKernel, BroadcastsAlongAnyAxes) {
  for (const Extents& shape : kShapes) {
    SCOPED_TRACE(testing::PrintToString(shape));
    TestProgram trial(shape);
    Value total = trial.input(shape);
    for (unsigned axes = 1; axes < 1U << shape.size(); ++axes) {
      const Value term = call(trial.program, Function::multiply,
                              {trial.input(broadcast_along(shape, axes)), trial.input({})});
      total = call(trial.program, Function::add, {total, term});
    }
    trial.program.output(total);
    trial.expect_matches_reference();
  }
}

TEST(FusedKernel, SumsAnyRunOfAxes) {
  for (const Extents& shape : kShapes) {
    for (int first = 0; first <= std::ssize(shape); ++first) {
      for (int last = first; last <= std::ssize(shape); ++last) {
        SCOPED_TRACE(testing::PrintToString(std::tie(shape, first, last)));
        TestProgram trial(shape);
        const Value row = trial.input(broadcast_along(shape, 0b110));
        const Value y = call(trial.program, Function::multiply, {trial.input(shape), row});
        trial.program.output(y);
        for (const Value value : {y, row, trial.input({}), trial.input(shape)}) {
          trial.program.output(value, {first, last, 0.5});
        }
        trial.expect_matches_reference();
      }
    }
  }
}

TEST(FusedKernel, SumsOfNothingAreZero) {
  TestProgram trial({0, 4});
  const Value x = trial.input({0, 4});
  trial.program.output(x);
  trial.program.output(x, {0, 1});
  trial.expect_matches_reference();
}

TEST(FusedKernel, ReadsSlicesOfEveryElementSize) {
  for (const Type type : {Type::float32, Type::float64, Type::float16, Type::uint8}) {
    for (const std::int64_t width : {1, 5, 64, 1500}) {
      TestProgram trial({11, width});
      const int whole = trial.argument(33 * width, type);
      const auto read = [&](std::int64_t row, std::int64_t column, std::int64_t offset) {
        return trial.program.strided_input(whole, type, {row, column}, offset);
      };
      const Value last_third = read(3 * width, 1, 2 * width);
      const Value every_third = read(3 * width, 3, 2);
      const Value backwards = read(-width, -1, 11 * width - 1);
      const Value last_rows = read(width, 1, 22 * width);
      trial.program.output(call(trial.program, Function::subtract, {last_third, every_third}));
      trial.program.output(call(trial.program, Function::maximum, {backwards, last_rows}));
      trial.expect_matches_reference();
    }
  }
}

TEST(FusedKernel, MixesTypesAndGivesOneValueTwice) {
  TestProgram trial({50, 70});
  Program& program = trial.program;
  const Value x = trial.input({50, 70}, Type::bfloat16);
  const Value less = call(program, Function::less, {x, trial.input({70}, Type::bfloat16)});
  const Value wide = program.cast(call(program, Function::square, {x}), Type::float64);
  const Value chosen = call(program, Function::where, {less, wide, trial.input({}, Type::float64)});
  for (const Value value : {less, chosen, chosen, x, program.cast(less, Type::int64)}) {
    program.output(value);
  }
  trial.expect_matches_reference();
}

TEST(FusedKernel, DrawsWhatALoneDrawGives) {
  for (const Extents& shape : {Extents{1}, Extents{300, 77}}) {
    TestProgram trial(shape);
    trial.arguments.emplace_back(Type::int64, Doubles{12, 34, 1001});
    const auto word = [&](std::int64_t offset) {
      return trial.program.strided_input(0, Type::int64, Extents(shape.size()), offset);
    };
    for (const Distribution distribution : {Distribution::uniform, Distribution::normal}) {
      const Value noise = trial.program.random(distribution, word(0), word(1), word(2));
      trial.program.output(
          call(trial.program, Function::add, {noise, trial.input({shape.back()})}));
    }
    trial.expect_matches_reference();
  }
}

TEST(FusedKernel, OverwritesAnArgumentOnlyAfterItsLastRead) {
  TestProgram trial({30, 100});
  Program& program = trial.program;
  const Value a = trial.input({30, 100});
  const Value sum = call(program, Function::add, {a, trial.input({30, 100})});
  const Value scaled = call(program, Function::multiply, {sum, trial.input({100})});
  program.output(sum);
  program.output(call(program, Function::subtract, {scaled, a}));
  const FusedKernel kernel(program);
  EXPECT_FALSE(kernel.can_overwrite(0, 0));
  EXPECT_FALSE(kernel.can_overwrite(1, 2));
  ASSERT_TRUE(kernel.can_overwrite(0, 1) && kernel.can_overwrite(1, 0));

  const Reference reference(program, trial.arguments);
  trial.run(kernel, {trial.arguments[1].data(), trial.arguments[0].data()});
  EXPECT_TRUE(agree(trial.arguments[1].values(), reference.output(program.outputs()[0])));
  EXPECT_TRUE(agree(trial.arguments[0].values(), reference.output(program.outputs()[1])));
}

}  // namespace
}  // namespace cornu::kernels
