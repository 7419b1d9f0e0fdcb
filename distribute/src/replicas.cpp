#include "cornu/distribute/internal/replicas.h"

#include <array>
#include <unordered_set>

#include "cornu/distribute/collectives.h"
#include "cornu/distribute/data_parallel.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/operand.h"
#include "device_communicator.h"

namespace cornu {
namespace {

constinit thread_local int open_scopes = 0;

class WorldGroup final : public detail::ProcessGroup {
 public:
  detail::Communicator& communicator(detail::Backend& backend) override {
    return detail::world_communicator(backend);
  }
  int start_all_reduce(void* numbers, std::int64_t count, DType dtype) override {
    return detail::transport().start_all_reduce(numbers, count, dtype);
  }
  void wait_for(int request) override { detail::transport().wait_for(request); }
};

constinit WorldGroup world_group;

void collect(const Trackable& object, std::unordered_set<const Trackable*>& seen,
             std::vector<Variable>& variables) {
  if (!seen.insert(&object).second) return;
  for (const TrackedVariable& own : object.tracked_variables()) variables.push_back(own.variable);
  for (const TrackedChild& child : object.tracked_children()) {
    collect(*child.object, seen, variables);
  }
}

}  // namespace

distribute::DataParallel::DataParallel() {
  detail::transport();
  ++open_scopes;
}

distribute::DataParallel::~DataParallel() { --open_scopes; }

namespace detail {

ProcessGroup* replicas() {
  return open_scopes > 0 && transport().size() > 1 ? &world_group : nullptr;
}

bool is_chief() { return replicas() == nullptr || transport().rank() == 0; }

bool on_any_replica(bool flag) {
  std::int32_t count = flag ? 1 : 0;
  if (replicas() != nullptr) transport().all_reduce(&count, 1, DType::int32, Reduction::sum);
  return count > 0;
}

bool replicas_agree(std::int64_t number) {
  if (replicas() == nullptr) return true;
  std::array extremes = {number, ~number};
  transport().all_reduce(extremes.data(), 2, DType::int64, Reduction::max);
  return extremes[0] == ~extremes[1];
}

void copy_from_chief(const Trackable& root) {
  if (replicas() == nullptr) return;
  std::unordered_set<const Trackable*> seen;
  std::vector<Variable> variables;
  collect(root, seen, variables);
  if (!replicas_agree(std::ssize(variables))) {
    throw UsageError("rank ", transport().rank(), " has ", variables.size(), " variables, and ",
                     "another rank has not. Build and compile the same model on all ranks.");
  }
  for (const Variable& variable : variables) variable.assign(distribute::broadcast(variable));
}

}  // namespace detail
}  // namespace cornu
