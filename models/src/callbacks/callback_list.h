#pragma once

#include <vector>

#include "cornu/models/callback.h"
#include "cornu/models/model.h"

namespace cornu::detail {

/// The callbacks of one run. They know its model while this lives.
class CallbackList {
 public:
  /// With `verbose`, a progress logger comes last.
  CallbackList(std::vector<Ref<Callback>> callbacks, int verbose, Model& model,
               const RunParams& params);
  ~CallbackList();
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;

  /// Tells each callback which epoch is under way.
  void set_epoch(std::int64_t epoch) const;

  /// Calls one hook of each callback.
  template <typename... Parameters, typename... Arguments>
  void call(void (Callback::*hook)(Parameters...), Arguments&&... arguments) const {
    for (const Ref<Callback>& callback : callbacks_) (callback.get()->*hook)(arguments...);
  }

 private:
  struct Binding {
    Model* model;
    RunParams params;
  };

  std::vector<Ref<Callback>> callbacks_;
  std::vector<Binding> outer_;  // Put back at the end, since a callback may start a nested run.
};

/// The callback that shows the progress for a `verbose` above 0.
Ref<Callback> make_progress_logger(int verbose);

/// Writes a line to standard error, in place of any progress bar.
void print_line(std::string_view line);

/// The metrics over `batches`; nothing if `cancel` became true before that.
std::optional<Logs> run_evaluation(Model& model, const Dataset& batches,
                                   const CallbackList& callbacks,
                                   const std::atomic<bool>* cancel = nullptr);

}  // namespace cornu::detail
