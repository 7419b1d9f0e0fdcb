#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <new>
#include <span>
#include <utility>

namespace cornu::detail {

/// A vector that holds up to `Inline` elements without allocating.
template <typename T, std::size_t Inline>
class SmallVector {
 public:
  using value_type = T;             ///< As in `std::vector`.
  using iterator = T*;              ///< As in `std::vector`.
  using const_iterator = const T*;  ///< As in `std::vector`.

  /// @name Members that behave as those of `std::vector`
  /// @{
  SmallVector() {}  // Not defaulted, or value-initialization would zero the storage.
  explicit SmallVector(std::size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append({values.begin(), values.size()}); }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other);
    }
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }
  ~SmallVector() { release(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == capacity_) reserve(2 * capacity_);
    new (data_ + size_) T(std::move(value));
    ++size_;
  }
  void pop_back() { data_[--size_].~T(); }
  void clear() {
    while (!empty()) pop_back();
  }
  void resize(std::size_t count, const T& value = T()) {
    while (size_ > count) pop_back();
    while (size_ < count) push_back(value);
  }
  void insert(const T* position, T value) {
    const std::size_t index = position - data_;
    push_back(std::move(value));
    for (std::size_t i = size_ - 1; i > index; --i) std::swap(data_[i], data_[i - 1]);
  }
  void erase(const T* position) {
    for (std::size_t i = position - data_; i + 1 < size_; ++i) data_[i] = std::move(data_[i + 1]);
    pop_back();
  }
  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    T* const larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    const std::size_t count = size_;
    for (std::size_t i = 0; i < count; ++i) new (larger + i) T(std::move(data_[i]));
    release();
    data_ = larger;
    size_ = count;
    capacity_ = capacity;
  }
  bool operator==(const SmallVector& other) const {
    if (size_ != other.size_) return false;
    for (std::size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }
  /// @}

  /// Copies `values`, which lie outside this vector, to the end.
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    for (const T& value : values) new (data_ + size_++) T(value);
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(storage_); }

  void release() {
    clear();
    if (capacity_ > Inline) ::operator delete(data_);
    data_ = inline_data();
    capacity_ = Inline;
  }

  void take(SmallVector& other) {
    if (other.capacity_ > Inline) {
      data_ = std::exchange(other.data_, other.inline_data());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, Inline);
      return;
    }
    for (T& value : other) new (data_ + size_++) T(std::move(value));
    other.clear();
  }

  T* data_ = inline_data();
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
  alignas(T) std::byte storage_[sizeof(T[Inline])];
};

}  // namespace cornu::detail
