#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "callbacks/callback_list.h"
#include "cornu/distribute/internal/replicas.h"

namespace cornu::detail {
namespace {

constexpr double kSecondsBetweenDraws = 0.1;
constexpr std::int64_t kBarWidth = 20;
constexpr std::string_view kClearLine = "\r\x1b[K";

bool stderr_is_terminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

/// "35us", "4.2ms", "17s", "3m05s" or "2h10m".
std::string duration_text(double seconds) {
  const auto two_units = [](std::int64_t count, char large, char small) {
    return concat(count / 60, large, count % 60 < 10 ? "0" : "", count % 60, small);
  };
  const auto one_unit = [](double count, std::string_view unit) {
    return concat(count < 10 ? std::round(count * 10) / 10 : std::round(count), unit);
  };
  if (seconds >= 3600) return two_units(std::llround(seconds / 60), 'h', 'm');
  if (seconds >= 60) return two_units(std::llround(seconds), 'm', 's');
  if (seconds >= 1) return one_unit(seconds, "s");
  return seconds >= 1e-3 ? one_unit(seconds * 1e3, "ms") : one_unit(seconds * 1e6, "us");
}

class ProgressLogger : public Callback {
 public:
  explicit ProgressLogger(bool draws_bar) : draws_bar_(draws_bar) {}
  ~ProgressLogger() override {
    if (draws_bar_) print(kClearLine);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void on_train_begin() override {
    is_fitting_ = true;
    restart();
  }

  void on_epoch_begin(std::int64_t /*epoch*/) override { restart(); }

  void on_train_batch_begin(std::int64_t batch) override {
    if (!first_step_) first_step_ = batch;
  }

  void on_train_batch_end(std::int64_t batch) override { advance(batch + 1); }

  void on_test_begin() override {
    if (is_fitting_) {
      seconds_in_steps_ = elapsed();
    } else {
      restart();
    }
  }

  void on_test_batch_end(std::int64_t batch) override {
    if (!is_fitting_) advance(batch + 1);
  }

  void on_epoch_end(std::int64_t /*epoch*/, Logs& logs) override { conclude(logs); }

  void on_test_end(const Logs& logs) override {
    if (!is_fitting_) conclude(logs);
  }

  void restart() {
    start_ = Clock::now();
    first_step_.reset();
    seconds_in_steps_.reset();
    steps_ = 0;
    next_draw_ = 0;
  }

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// A resumed epoch has had steps that were not timed.
  std::int64_t timed_steps() const { return steps_ - first_step_.value_or(0); }

  std::string title() const {
    return is_fitting_ ? concat("Epoch ", params().epoch + 1, '/', params().epochs) : "Evaluation";
  }

  // A step may take less time than reading the clock, so the next draw is planned by step.
  void advance(std::int64_t steps) {
    steps_ = steps;
    if (!draws_bar_ || steps < next_draw_) return;
    const double per_step = std::max(elapsed() / static_cast<double>(timed_steps()), 1e-9);
    next_draw_ =
        steps + std::min<std::int64_t>(std::llround(kSecondsBetweenDraws / per_step), steps);
    std::string line = title();
    if (const std::optional<std::int64_t> total = params().steps) {
      std::string bar(std::min(kBarWidth * steps / *total, kBarWidth), '=');
      bar.resize(kBarWidth, ' ');
      const double left = per_step * static_cast<double>(*total - steps);
      line += concat(" [", bar, "] ", steps, '/', *total, " - ETA ",
                     left < 1 ? "0s" : duration_text(std::round(left)));
    } else {
      line += concat(" - ", steps, " steps");
    }
    line += " - " + to_string(model().get_metrics_result());
    // A line that wraps could not be erased.
    print(concat(kClearLine, line.substr(0, terminal_width() - 1)));
  }

  void conclude(const Logs& logs) const {
    std::string line = concat(title(), " - ", duration_text(elapsed()));
    if (timed_steps() > 0) {
      const double seconds = seconds_in_steps_.value_or(elapsed());
      line += concat(" - ", duration_text(seconds / static_cast<double>(timed_steps())), "/step");
    }
    print_line(concat(line, " - ", logs));
  }

  bool draws_bar_;
  bool is_fitting_ = false;
  Clock::time_point start_;
  std::optional<double> seconds_in_steps_;
  std::optional<std::int64_t> first_step_;
  std::int64_t steps_ = 0;
  std::int64_t next_draw_ = 0;
};

}  // namespace

Ref<Callback> make_progress_logger(int verbose) {
  return make<ProgressLogger>(verbose == 1 && stderr_is_terminal());
}

void print_line(std::string_view line) {
  if (!is_chief()) return;
  print(concat(stderr_is_terminal() ? kClearLine : "", line, '\n'));
}

}  // namespace cornu::detail
