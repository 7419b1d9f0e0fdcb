#include "cornu/framework/internal/shard.h"

#include <utility>

namespace cornu::detail {
namespace {

constinit thread_local Shard current_shard;

}  // namespace

const Shard& Shard::current() { return current_shard; }

double Shard::weight() const {
  return is_padding ? 0 : static_cast<double>(rows) / static_cast<double>(total);
}

ShardScope::ShardScope(const Shard& shard) : outer_(std::exchange(current_shard, shard)) {}

ShardScope::~ShardScope() { current_shard = outer_; }

}  // namespace cornu::detail
