#pragma once

#include <string>
#include <string_view>

namespace cornu {
namespace detail {
class Backend;
}

/// Where tensors live and ops run.
class Device {
 public:
  /// The CPU.
  Device() = default;
  /// "cpu", "cuda" or "cuda:1". Throws `UnsupportedError`, with the reason, if it cannot be used.
  explicit Device(std::string_view name);

  /// The name, such as "cpu" or "cuda:0".
  std::string name() const;
  /// Whether this is the CPU.
  bool is_cpu() const { return backend_ == nullptr; }
  /// Whether both are the same device.
  bool operator==(const Device&) const = default;

 private:
  friend class detail::Backend;

  detail::Backend* backend_ = nullptr;
};

/// Runs this thread's ops and graph functions on a device while it lives, and makes variables
/// there. Outside all such scopes, work runs on the first device other than the CPU that one of its
/// inputs is on. Inputs that are elsewhere are copied.
class DeviceScope {
 public:
  /// Enters the scope.
  explicit DeviceScope(const Device& device);
  /// Enters the scope of the device with this name.
  explicit DeviceScope(std::string_view name) : DeviceScope(Device(name)) {}
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  detail::Backend* outer_;
};

}  // namespace cornu
