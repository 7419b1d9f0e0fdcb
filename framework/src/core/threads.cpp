#include "cornu/framework/threads.h"

#include "cornu/base/thread_pool.h"
#include "cornu/framework/error.h"

namespace cornu {

int thread_count() { return base::thread_count(); }

void set_thread_count(int count) {
  if (count < 0) throw ValueError("the thread count must be 0 or more, but is ", count, ".");
  base::set_thread_count(count);
}

}  // namespace cornu
