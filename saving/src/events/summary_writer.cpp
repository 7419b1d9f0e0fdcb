#include "cornu/saving/summary_writer.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <mutex>

#include "cornu/framework/host_function.h"
#include "events/records.h"

namespace cornu {
namespace {

using detail::concat;

// TensorBoard reads the files whose names have "tfevents", in the order of those names.
std::string new_file_name() {
  static std::atomic<int> files = 0;
  return concat("events.out.tfevents.", std::time(nullptr), ".cornu.", ::getpid(), '.', files++);
}

Tensor single(std::string_view name, std::string_view role, const Tensor& tensor) {
  if (tensor.size() != 1) {
    throw ShapeError("the summary \"", name, "\": expected one number as its ", role,
                     ", but found the shape ", tensor.shape());
  }
  return tensor;
}

Tensor step_tensor(std::string_view name, const Operand& step) {
  if (!is_integer(step.dtype())) {
    throw TypeError("the summary \"", name, "\": expected an integer step, but found ",
                    step.dtype());
  }
  return single(name, "step", step.as(DType::int64));
}

}  // namespace

class SummaryWriter::File {
 public:
  explicit File(const std::string& folder) : path(folder + "/" + new_file_name()) {
    if (folder.empty()) throw FileError("the folder for an event file needs a name");
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw FileError('"', folder, "\": cannot be made a folder: ", error.message(), '.');
    stream_.reset(std::fopen(path.c_str(), "wxe"));
    if (!stream_) fail();
    append(detail::saving::version_record());
  }

  // Appends what `encode` makes of the two, as soon and as often as they have values.
  template <typename Encode>
  static void record(std::shared_ptr<File> file, const Tensor& value, const Tensor& step,
                     Encode encode) {
    const auto write = [file = std::move(file), encode](const std::vector<Tensor>& inputs) {
      if (file->recording) file->append(encode(inputs[0], inputs[1].item<std::int64_t>()));
      return std::vector<Tensor>();
    };
    host_function(write, {value, step});
  }

  const std::string path;
  std::atomic<bool> recording = true;

 private:
  void append(const std::string& bytes) {
    const std::lock_guard lock(mutex_);
    const bool written = std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) == 1;
    if (!written || std::fflush(stream_.get()) != 0) fail();
  }

  [[noreturn]] void fail() const {
    throw FileError('"', path, "\": cannot be written: ", std::generic_category().message(errno),
                    '.');
  }

  std::mutex mutex_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

SummaryWriter::SummaryWriter(const std::string& folder) : file_(std::make_shared<File>(folder)) {}

void SummaryWriter::scalar(std::string_view name, const Operand& value, const Operand& step) const {
  const Tensor number = single(name, "value", value.as(DType::float32));
  File::record(file_, number, step_tensor(name, step),
               [tag = std::string(name)](const Tensor& current, std::int64_t at) {
                 return detail::saving::scalar_record(tag, at, current.item());
               });
}

void SummaryWriter::histogram(std::string_view name, const Tensor& values, const Operand& step,
                              int buckets) const {
  if (buckets < 1) {
    throw ValueError("the summary \"", name, "\": expected at least 1 bucket, but found ", buckets);
  }
  File::record(file_, values, step_tensor(name, step),
               [tag = std::string(name), buckets](const Tensor& current, std::int64_t at) {
                 return detail::saving::histogram_record(tag, at, current.to_vector<double>(),
                                                         buckets);
               });
}

void SummaryWriter::set_recording(bool recording) const { file_->recording = recording; }

bool SummaryWriter::recording() const { return file_->recording; }

const std::string& SummaryWriter::path() const { return file_->path; }

}  // namespace cornu
