#pragma once

#include <exception>
#include <string>
#include <vector>

#include "cornu/framework/trackable.h"

// State that a file had for an object, but that is not in the object's variables. Whatever saves
// the object must take that state along or refuse.

namespace cornu::detail {

/// Whether a checkpoint's value waits for a variable that `object`, or an object within it, has yet
/// to make.
bool awaits_values(const Trackable& object);

/// The keys of the waiting values that a checkpoint of `root` holds.
std::vector<std::string> waiting_keys(const Trackable& root);

/// Notes that `object` lacks state which a checkpoint cannot take along. Writing a checkpoint of it
/// throws `error` from now on, and so does `require_state`. Null withdraws the note.
void set_missing_state(Trackable& object, std::exception_ptr error);

/// Throws that error, if `object` has one.
void require_state(const Trackable& object);

}  // namespace cornu::detail
