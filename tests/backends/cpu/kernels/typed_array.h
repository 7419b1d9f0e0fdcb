#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "cornu/kernels/cast.h"
#include "guarded_array.h"

namespace cornu::kernels {

inline constexpr Type kTypes[] = {Type::float32, Type::float64, Type::float16, Type::bfloat16,
                                  Type::int32,   Type::int64,   Type::uint8,   Type::boolean,
                                  Type::int8,    Type::int16,   Type::uint16,  Type::uint32};

/// A guarded array whose element type is chosen at run time.
class TypedArray {
 public:
  TypedArray(Type type, std::int64_t size)
      : type_(type),
        size_(size),
        bytes_(std::make_unique<GuardedArray<std::byte>>(size * size_of(type))) {}
  TypedArray(Type type, const Doubles& values) : TypedArray(type, std::ssize(values)) {
    scalar_cast_loop_for(Type::float64, type)(values.data(), nullptr, nullptr, data(), size_, 0);
  }

  void* data() const { return bytes_->data(); }

  Doubles values() const {
    Doubles values(size_);
    scalar_cast_loop_for(type_, Type::float64)(data(), nullptr, nullptr, values.data(), size_, 0);
    return values;
  }

 private:
  Type type_;
  std::int64_t size_;
  std::unique_ptr<GuardedArray<std::byte>> bytes_;
};

}  // namespace cornu::kernels
