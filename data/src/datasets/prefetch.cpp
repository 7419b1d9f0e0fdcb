#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "datasets/source.h"

namespace cornu::detail {
namespace {

/// Its thread starts at the first `next`, so that a `skip` before that is still cheap.
class PrefetchCursor : public Cursor {
 public:
  PrefetchCursor(std::unique_ptr<Cursor> input, std::int64_t capacity)
      : input_(std::move(input)), capacity_(capacity) {}

  ~PrefetchCursor() override {
    if (!producer_.joinable()) return;
    finish(nullptr);
    producer_.join();
  }

  std::optional<Tree> next() override {
    if (!producer_.joinable()) producer_ = std::thread([this] { produce(); });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finished_ || !ready_.empty(); });
    if (ready_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    Tree element = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return element;
  }

  void skip(std::int64_t count) override {
    if (producer_.joinable()) return Cursor::skip(count);
    input_->skip(count);
  }

 private:
  void produce() {
    try {
      while (std::optional<Tree> element = input_->next()) {
        std::unique_lock lock(mutex_);
        ready_.push_back(*std::move(element));
        changed_.notify_all();
        changed_.wait(lock, [&] { return finished_ || std::ssize(ready_) < capacity_; });
        if (finished_) return;
      }
      finish(nullptr);
    } catch (...) {
      finish(std::current_exception());
    }
  }

  void finish(std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
    failure_ = std::move(failure);
    changed_.notify_all();
  }

  std::unique_ptr<Cursor> input_;
  std::int64_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Tree> ready_;
  bool finished_ = false;
  std::exception_ptr failure_;
  std::thread producer_;
};

class Prefetched : public Source {
 public:
  Prefetched(SourcePtr input, std::int64_t count) : input_(std::move(input)), count_(count) {}

  std::optional<std::int64_t> cardinality() const override { return input_->cardinality(); }
  bool needs_seed() const override { return input_->needs_seed(); }

  std::unique_ptr<Cursor> open(Pass pass) const override {
    return std::make_unique<PrefetchCursor>(input_->open(pass), count_);
  }

  SourcePtr sharded(BatchSharder sharder) const override {
    SourcePtr own = input_->sharded(sharder);
    return own ? prefetched(std::move(own), count_) : nullptr;
  }

 private:
  SourcePtr input_;
  std::int64_t count_;
};

}  // namespace

SourcePtr prefetched(SourcePtr input, std::int64_t count) {
  return std::make_shared<Prefetched>(std::move(input), count);
}

}  // namespace cornu::detail
