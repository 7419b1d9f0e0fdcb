#include "cornu/base/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "cornu/base/lockstep.h"
#include "cornu/base/machine.h"
#include "cornu/base/pool_choice.h"
#include "cornu/base/single_thread_scope.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace cornu::base {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kFlushBits = 0x8040;  // Flush to zero, and denormals are zero.
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
void cpu_relax() { _mm_pause(); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1U << 24;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
void cpu_relax() { asm volatile("isb"); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
void cpu_relax() {}
#endif

// How long an idle thread spins before it sleeps. Waking it takes about 50 µs, so this is longer
// than the serial stretches inside a training step.
constexpr std::chrono::microseconds kSpinTimeout{1000};

// Spins until `ready()`, and returns false after `kSpinTimeout`. Yields now and then, in case the
// thread that it waits for needs this core.
template <typename Predicate>
bool spin_until(const Predicate& ready) {
  constexpr int kSpinsPerYield = 512;
  std::chrono::steady_clock::time_point deadline;
  for (bool first = true;; first = false) {
    for (int spin = 0; spin < kSpinsPerYield; ++spin) {
      if (ready()) return true;
      cpu_relax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) deadline = now + kSpinTimeout;
    if (now > deadline) return false;
    std::this_thread::yield();
  }
}

// One thread's share of a `run_parts` call: the parts `first`, `first + step` and so on.
struct Job {
  void (*body)(const void*, int) = nullptr;
  const void* context = nullptr;
  int parts = 0;
  int first = 0;
  int step = 1;

  void run() const {
    for (int part = first; part < parts; part += step) body(context, part);
  }
};

// A thread and its mailbox. The state and the job share a cache line, so a hand-over moves one.
class alignas(128) Worker {
 public:
  Worker() {
    // The host's signals belong to the host's threads, and a thread inherits its creator's mask.
    struct BlockSignals {
      sigset_t saved{};
      BlockSignals() {
        sigset_t all;
        sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
        pthread_sigmask(SIG_SETMASK, &all, &saved);
      }
      ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved, nullptr); }
    } const blocked;
    std::thread([this] { serve(); }).detach();
  }

  void post(const Job& job) {
    job_ = job;
    state_.store(State::posted);
    if (sleeping_.load()) {
      const std::lock_guard lock(mutex_);
      wake_.notify_one();
    }
  }

  // Runs the posted job on the calling thread, unless another has taken it.
  void run_if_unclaimed() {
    State expected = State::posted;
    if (state_.load(std::memory_order_relaxed) != expected) return;
    if (!state_.compare_exchange_strong(expected, State::running)) return;
    job_.run();
    state_.store(State::idle, std::memory_order_release);
  }

  void join() const {
    while (!spin_until([this] { return state_.load(std::memory_order_acquire) == State::idle; })) {
    }
  }

 private:
  enum class State : std::uint8_t { idle, posted, running };

  [[noreturn]] void serve() {
    const FlushDenormals flush;
    const auto posted = [this] { return state_.load() == State::posted; };
    while (true) {
      if (!spin_until(posted)) {
        std::unique_lock lock(mutex_);
        sleeping_.store(true);
        // Any wake-up restarts the spinning: the caller may have taken this job back by then, but
        // more are likely to follow.
        if (!posted()) wake_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
        sleeping_.store(false);
      }
      run_if_unclaimed();
    }
  }

  std::atomic<State> state_{State::idle};
  std::atomic<bool> sleeping_{false};
  Job job_;
  std::mutex mutex_;
  std::condition_variable wake_;
};

// Never destroyed, so that kernels work during static destruction and nothing waits at exit.
class Pool {
 public:
  static Pool& instance() {
    Pool* pool = current.load(std::memory_order_acquire);
    if (pool != nullptr) return *pool;
    auto made = std::make_unique<Pool>();
    return current.compare_exchange_strong(pool, made.get()) ? *made.release() : *pool;
  }

  // A forked child has none of the threads, and their locks may be held for good.
  static void reset_after_fork() {
    if (Pool* const pool = current.load()) std::construct_at(pool);
  }

  // Returns false, having done nothing, if another call has the pool.
  bool try_run(Job job, int threads) {
    if (busy_.load(std::memory_order_relaxed) || busy_.exchange(true, std::memory_order_acquire)) {
      return false;
    }
    const int helpers = start_workers(threads - 1);
    job.step = helpers + 1;
    for (int i = 0; i < helpers; ++i) {
      job.first = i + 1;
      workers_[i]->post(job);
    }
    job.first = 0;
    job.run();
    // A worker that is asleep or has lost its core must not hold up the call.
    for (int i = helpers; i-- > 0;) workers_[i]->run_if_unclaimed();
    for (int i = 0; i < helpers; ++i) workers_[i]->join();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // Starts workers up to `wanted`, and returns how many of those there are.
  int start_workers(int wanted) {
    try {
      workers_.reserve(wanted);
      while (std::ssize(workers_) < wanted) workers_.push_back(new Worker);
    } catch (const std::exception&) {
      return static_cast<int>(workers_.size());  // The system grants no more; fewer will do.
    }
    return wanted;
  }

  static inline constinit std::atomic<Pool*> current = nullptr;

  std::atomic<bool> busy_{false};
  std::vector<Worker*> workers_;
};

// At start-up, since a fork that is under way would miss a handler that the first call added.
[[maybe_unused]] const int kAtFork = pthread_atfork(nullptr, nullptr, Pool::reset_after_fork);

// The barrier state of one part of a `Lockstep`: how many rounds it has started, and finished. Each
// counter has its own cache line, so threads that poll `finished` do not slow down `started`.
struct Progress {
  alignas(64) std::atomic<std::int64_t> started = 0;
  alignas(64) std::atomic<std::int64_t> finished = 0;
};

std::atomic<int> chosen_thread_count{0};
constinit thread_local bool is_single_threaded = false;
constinit thread_local bool bypasses_pool = false;

}  // namespace

SingleThreadScope::SingleThreadScope() : outer_(is_single_threaded) { is_single_threaded = true; }

SingleThreadScope::~SingleThreadScope() { is_single_threaded = outer_; }

PoolChoice::PoolBypass::PoolBypass(bool enabled) : outer_(bypasses_pool) {
  bypasses_pool = outer_ || enabled;
}

PoolChoice::PoolBypass::~PoolBypass() { bypasses_pool = outer_; }

int thread_count() {
  if (is_single_threaded) return 1;
  if (const int chosen = chosen_thread_count.load(std::memory_order_relaxed)) return chosen;
  static const int cores = usable_cores();
  return cores;
}

void set_thread_count(int count) {
  chosen_thread_count.store(std::max(count, 0), std::memory_order_relaxed);
}

void run_parts(int parts, void (*body)(const void* context, int part), const void* context) {
  const FlushDenormals flush;
  const Job all{.body = body, .context = context, .parts = parts};
  const int threads = std::min(parts, thread_count());
  if (threads <= 1 || bypasses_pool || !Pool::instance().try_run(all, threads)) all.run();
}

std::size_t Lockstep::scratch_bytes() const { return sizeof(Progress) * teams * team_size; }

void Lockstep::run(void* scratch, void (*body)(const void* context, int part, std::int64_t round),
                   const void* context) const {
  constexpr int kSpinsBeforeStealing = 32;
  auto* const progress = static_cast<Progress*>(scratch);
  std::uninitialized_default_construct_n(progress, teams * team_size);
  const auto run_if_unclaimed = [&](int part, std::int64_t round) {
    std::int64_t expected = round;
    if (progress[part].started.load(std::memory_order_relaxed) != round ||
        !progress[part].started.compare_exchange_strong(expected, round + 1)) {
      return false;
    }
    body(context, part, round);
    progress[part].finished.store(round + 1, std::memory_order_release);
    return true;
  };
  run_parts(teams * team_size, [&](int own) {
    const int first = own - own % team_size;
    bool stole = false;
    for (std::int64_t round = 0; round < rounds; ++round) {
      run_if_unclaimed(own, round);
      int spins_left = std::exchange(stole, false) ? 0 : kSpinsBeforeStealing;
      for (int i = 1; i <= team_size; ++i) {
        const int part = first + (own + i) % team_size;
        const auto is_finished = [&] {
          if (progress[part].finished.load(std::memory_order_acquire) > round) return true;
          spins_left = std::max(spins_left - 1, 0);
          if (spins_left > 0 || !run_if_unclaimed(part, round)) return false;
          stole = true;
          return true;
        };
        while (!spin_until(is_finished)) {
        }
      }
    }
  });
}

FlushDenormals::FlushDenormals() : saved_mode_(float_mode()) {
  if ((saved_mode_ & kFlushBits) != kFlushBits) set_float_mode(saved_mode_ | kFlushBits);
}

FlushDenormals::~FlushDenormals() {
  if ((saved_mode_ & kFlushBits) != kFlushBits) set_float_mode(saved_mode_);
}

}  // namespace cornu::base
