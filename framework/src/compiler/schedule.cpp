// Scheduling and memory planning: orders a graph's kernels, and gives each buffer a location.

#include "cornu/framework/internal/schedule.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/arena.h"
#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {
namespace {

using Task = Schedule::Task;

constexpr int kForever = std::numeric_limits<int>::max();

const Op kCopy = {.name = "copy", .traits = kCompilerOnly};
const Op kCheck = {.name = "check", .traits = kCompilerOnly};

bool any_marked(std::span<const ValueId> values, const std::vector<bool>& marks) {
  return std::ranges::any_of(values, [&](ValueId value) -> bool { return marks[value]; });
}

void mark(std::span<const ValueId> values, std::vector<bool>& marks) {
  for (const ValueId value : values) marks[value] = true;
}

/// Splits `Kernel::check` off from `task`, as a task of its own that writes nothing.
Task split_check(Task& task) {
  task.kernel.may_throw = false;
  return {.kernel = {.run = std::move(task.kernel.check), .may_throw = true},
          .info = {&kCheck, task.info.name(), task.info.inputs},
          .inputs = task.inputs};
}

/// For each task, whether it may throw or leads to one that may.
std::vector<bool> leads_to_throw(const std::vector<Task>& tasks, std::size_t value_count) {
  std::vector<bool> leads(tasks.size());
  std::vector<bool> is_needed(value_count);
  for (std::size_t time = tasks.size(); time-- > 0;) {
    leads[time] = tasks[time].kernel.may_throw || any_marked(tasks[time].outputs, is_needed);
    if (leads[time]) mark(tasks[time].inputs, is_needed);
  }
  return leads;
}

/// Whether `task` may write its output number `output` over the value `input`.
bool can_overwrite(const Task& task, int output, ValueId input) {
  for (int i = 0; i < std::ssize(task.inputs); ++i) {
    const auto permits = [&](const InPlace& pair) {
      return pair.output == output && pair.input == i;
    };
    if (task.inputs[i] == input && std::ranges::none_of(task.kernel.in_place, permits))
      return false;
  }
  return true;
}

class Scheduler {
 public:
  Scheduler(Graph graph, Backend& backend, KernelSelector select)
      : graph_(std::move(graph)), backend_(backend), select_(select) {}

  Schedule run(const PlanOptions& options) && {
    bind_nodes();
    attribute_parameters(options.parameters);
    separate_outputs();
    if (options.all_or_nothing) throw_before_updates(options.updates);
    defer_unsafe_updates(options);
    place_outside_values();
    place_temporaries();
    return std::move(schedule_);
  }

 private:
  std::size_t bytes_of(ValueId value) const { return byte_size(graph_.spec(value)); }

  /// Makes a task of each node that has work to do, with the invariant ones first.
  void bind_nodes() {
    std::vector<ValueId> viewed(graph_.values.size());
    std::iota(viewed.begin(), viewed.end(), 0);
    std::vector<Task> varying;
    for (Node& node : graph_.nodes) {
      if (node.op->has(kView)) {
        viewed[node.outputs[0]] = viewed[node.inputs[0]];
        continue;
      }
      Task task{.info = {node.op, std::move(node.scope)}, .outputs = node.outputs};
      for (const ValueId input : node.inputs) {
        task.info.inputs.push_back(graph_.spec(input));
        task.inputs.push_back(viewed[input]);
      }
      for (const ValueId output : node.outputs) task.info.outputs.push_back(graph_.spec(output));
      const Signature signature{*node.op, task.info.inputs, task.info.outputs, node.attrs};
      if (!has_work(signature)) continue;
      task.kernel = select_(signature);
      if (!task.kernel) refuse_missing_kernel(task.info.name(), task.info.inputs);
      task.kernel.may_throw = task.kernel.may_throw || node.op->has(kEffect);
      task.info.flops = task.kernel.flops;
      task.info.label = std::move(task.kernel.label);
      const bool is_invariant = !node.outputs.empty() && graph_.values[node.outputs[0]].invariant;
      (is_invariant ? schedule_.tasks : varying).push_back(std::move(task));
    }
    schedule_.invariant_tasks = schedule_.tasks.size();
    std::ranges::move(varying, std::back_inserter(schedule_.tasks));
    for (ValueId& output : graph_.outputs) output = viewed[output];
  }

  /// Credits each parameter to the first task that uses it. Invariant tasks seldom run, so they
  /// pass theirs on to their readers.
  void attribute_parameters(const std::vector<Parameter>& parameters) {
    std::vector<std::vector<Parameter>> carried(graph_.values.size());
    for (const Parameter& parameter : parameters)
      carried[graph_.inputs[parameter.input]].push_back(parameter);
    for (std::size_t time = 0; time < schedule_.tasks.size(); ++time) {
      Task& task = schedule_.tasks[time];
      auto& used =
          time < schedule_.invariant_tasks ? carried[task.outputs[0]] : task.info.parameters;
      for (int position = 0; position < std::ssize(task.inputs); ++position) {
        for (Parameter parameter : std::exchange(carried[task.inputs[position]], {})) {
          if (parameter.identity != nullptr) parameter.input = position;
          used.push_back(parameter);
        }
      }
    }
  }

  /// Replaces `value` by a copy that is made after all present tasks.
  void copy_at_end(ValueId& value) {
    const TensorSpec spec = graph_.spec(value);
    const ValueId copy = graph_.add_value(spec);
    const auto run = [&backend = backend_, bytes = byte_size(spec)](const Buffers& buffers) {
      backend.copy(buffers.outputs[0], buffers.inputs[0], bytes, Backend::Direction::within);
    };
    schedule_.tasks.push_back({.kernel = {.run = run, .in_place = {{0, 0}}},
                               .info = {&kCopy, "", {spec}, {spec}},
                               .inputs = {value},
                               .outputs = {copy}});
    value = copy;
  }

  /// Gives each output a buffer of its own that each run writes, by copying those that are inputs,
  /// invariant or repeated.
  void separate_outputs() {
    std::vector<bool> is_free(graph_.values.size());
    for (const Task& task : std::span(schedule_.tasks).subspan(schedule_.invariant_tasks)) {
      for (const ValueId output : task.outputs) is_free[output] = true;
    }
    for (ValueId& output : graph_.outputs) {
      if (is_free[output]) {
        is_free[output] = false;
      } else {
        copy_at_end(output);
      }
    }
  }

  /// For each value, the last task that reads or writes it.
  std::vector<int> last_uses() const {
    std::vector<int> last(graph_.values.size(), -1);
    for (int time = 0; const Task& task : schedule_.tasks) {
      for (const ValueId input : task.inputs) last[input] = time;
      for (const ValueId output : task.outputs) last[output] = time;
      ++time;
    }
    return last;
  }

  /// Moves the tasks that update variables, and all that depend on them, behind the last task that
  /// may throw. A task stays if such a task depends on it, as when an assertion reads a new weight.
  void throw_before_updates(const std::vector<InPlace>& updates) {
    std::vector<bool> is_late(graph_.values.size());
    for (const InPlace& update : updates) is_late[graph_.outputs[update.output]] = true;
    std::vector<Task> tasks;
    for (Task& task : std::exchange(schedule_.tasks, {})) {
      if (task.kernel.check && any_marked(task.outputs, is_late))
        tasks.push_back(split_check(task));
      tasks.push_back(std::move(task));
    }
    const std::vector<bool> stays = leads_to_throw(tasks, graph_.values.size());
    const std::size_t end = stays.rend() - std::find(stays.rbegin(), stays.rend(), true);
    std::vector<Task> late;
    for (std::size_t time = 0; Task & task : tasks) {
      const bool moves =
          time >= end ||
          (!stays[time] && (any_marked(task.outputs, is_late) || any_marked(task.inputs, is_late)));
      if (moves) mark(task.outputs, is_late);
      (moves ? late : schedule_.tasks).push_back(std::move(task));
      ++time;
    }
    std::ranges::move(late, std::back_inserter(schedule_.tasks));
  }

  /// Computes an update in the workspace and copies it at the end, if doing it in place would
  /// overwrite a live value or come before a task that may throw.
  void defer_unsafe_updates(const PlanOptions& options) {
    int last_throw = -1;
    const std::vector<int> last = last_uses();
    std::vector<std::pair<int, int>> producers(graph_.values.size());
    for (int time = 0; const Task& task : schedule_.tasks) {
      for (int i = 0; const ValueId output : task.outputs) producers[output] = {time, i++};
      if (options.all_or_nothing && task.kernel.may_throw) last_throw = time;
      ++time;
    }
    for (const InPlace& update : options.updates) {
      ValueId& output = graph_.outputs[update.output];
      const ValueId input = graph_.inputs[update.input];
      const auto [time, position] = producers[output];
      if (last[input] > time || last_throw >= time ||
          !can_overwrite(schedule_.tasks[time], position, input)) {
        copy_at_end(output);
      }
    }
  }

  /// Locates the inputs, outputs and constants, which are not in the workspace.
  void place_outside_values() {
    std::vector<BufferLocation>& locations = schedule_.locations;
    locations.resize(graph_.values.size());
    for (std::size_t i = 0; const ValueId id : graph_.inputs)
      locations[id] = {BufferLocation::Kind::input, i++};
    for (std::size_t i = 0; const ValueId id : graph_.outputs)
      locations[id] = {BufferLocation::Kind::output, i++};
    for (const Task& task : schedule_.tasks) {
      for (const ValueId id : task.inputs) {
        const Tensor& constant = graph_.values[id].constant;
        if (!constant.defined() || locations[id].kind == BufferLocation::Kind::constant) continue;
        locations[id] = {BufferLocation::Kind::constant, schedule_.constants.size()};
        schedule_.constants.push_back(placed_on(backend_, constant));
      }
    }
  }

  /// Packs all other values into the workspace by their live ranges. An output takes over the
  /// buffer of an input that dies, where the kernel allows that.
  void place_temporaries() {
    std::vector<int> last = last_uses();
    for (const Task& task : std::span(schedule_.tasks).first(schedule_.invariant_tasks)) {
      for (const ValueId output : task.outputs) {
        if (last[output] >= static_cast<int>(schedule_.invariant_tasks)) last[output] = kForever;
      }
    }
    std::vector<BufferLocation>& locations = schedule_.locations;
    Arena arena;
    for (int time = 0; Task & task : schedule_.tasks) {
      const auto dies_now = [&](ValueId id) {
        return last[id] == time && locations[id].kind == BufferLocation::Kind::workspace;
      };
      for (int i = 0; i < std::ssize(task.outputs); ++i) {
        const ValueId output = task.outputs[i];
        if (locations[output].kind != BufferLocation::Kind::workspace) continue;
        const ValueId* const donor = std::ranges::find_if(task.inputs, [&](ValueId input) {
          return dies_now(input) && bytes_of(input) == bytes_of(output) &&
                 can_overwrite(task, i, input);
        });
        if (donor == task.inputs.end()) {
          locations[output].index = arena.allocate(bytes_of(output));
        } else {
          locations[output] = locations[*donor];
          last[*donor] = -1;
        }
      }
      task.scratch_offset = arena.allocate(task.kernel.scratch_bytes);
      arena.release(task.scratch_offset, task.kernel.scratch_bytes);
      for (const std::span<const ValueId> values :
           {std::span<const ValueId>(task.inputs), {task.outputs}}) {
        for (const ValueId id : values) {
          if (!dies_now(id)) continue;
          arena.release(locations[id].index, bytes_of(id));
          last[id] = -1;
        }
      }
      ++time;
    }
    schedule_.workspace_bytes = arena.size();
  }

  Graph graph_;
  Backend& backend_;
  KernelSelector select_;
  Schedule schedule_;
};

}  // namespace

std::string KernelInfo::name() const { return concat(scope, scope.empty() ? "" : "/", op_name()); }

Schedule schedule(Graph graph, Backend& backend, KernelSelector select,
                  const PlanOptions& options) {
  return Scheduler(std::move(graph), backend, select).run(options);
}

}  // namespace cornu::detail
