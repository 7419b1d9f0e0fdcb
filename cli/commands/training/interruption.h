#pragma once

#include <atomic>

namespace cornu::cli {

/// From now on Ctrl-C, `kill` and a closed terminal set the returned flag instead of ending the
/// program, so that it can save its work first.
const std::atomic<bool>& catch_interruptions();

/// Ends the program by the signal that set that flag, which also stops a script that runs it.
[[noreturn]] void end_as_interrupted();

}  // namespace cornu::cli
