#pragma once

#include <exception>
#include <string>
#include <vector>

#include "cornu/framework/trackable.h"

// State that was loaded for an object but is not in its variables: deferred until they are made, or
// unreadable. Whatever saves the object must save that state too, or refuse.

namespace cornu::detail {

/// Whether a restored checkpoint holds a deferred value for a variable that `object`, or an object
/// within it, has yet to make.
bool has_deferred_values(const Trackable& object);

/// The keys of the deferred values that a new checkpoint of `root` would hold.
std::vector<std::string> deferred_keys(const Trackable& root);

/// Records that state was loaded for `object` which no checkpoint could hold. From now on, writing
/// a checkpoint of it throws `error`, and so does `require_state`. Null clears the record.
void set_missing_state(Trackable& object, std::exception_ptr error);

/// Throws the error that `set_missing_state` recorded for `object`, if any.
void require_state(const Trackable& object);

}  // namespace cornu::detail
