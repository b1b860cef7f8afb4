#ifndef GNNC_RUNTIME_SUPPORT_ARRAY_H
#define GNNC_RUNTIME_SUPPORT_ARRAY_H

#include "runtime/support/Memory.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gnnc {

template <typename T> std::string_view bytesOf(std::span<T> Values) {
  return {reinterpret_cast<const char *>(Values.data()), Values.size_bytes()};
}

/// A growable array that starts on GNNC_BUFFER_ALIGNMENT and is followed by
/// that many readable bytes. It owns its memory or views someone else's. New
/// elements are zero, and growing a large array never holds it twice.
template <typename T> class Array {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  Array() = default;
  explicit Array(size_t Count) { resize(Count); }
  explicit Array(std::span<const T> Values) { append(Values); }
  Array(Array &&Other) noexcept { swap(Other); }
  Array &operator=(Array &&Other) noexcept {
    Array(std::move(Other)).swap(*this);
    return *this;
  }
  ~Array() = default;

  /// Views aligned and padded memory that `Owner` keeps alive. A view must not
  /// be written or resized.
  static Array view(std::span<const T> Values,
                    std::shared_ptr<const void> Owner) {
    Array Result;
    Result.Data = const_cast<T *>(Values.data());
    Result.Size = Values.size();
    Result.Owner = std::move(Owner);
    return Result;
  }

  /// Zeros, with a readable row even if there is none.
  static Array ofRows(size_t Rows, size_t Width = 1) {
    Array Result;
    Result.reserve(std::max<size_t>(Rows, 1) * Width);
    Result.resize(Rows * Width);
    return Result;
  }

  /// For an array that is used in no order: see Memory::pin.
  static Array pinned(size_t Count) {
    Array Result;
    Result.Owned.pin();
    Result.resize(Count);
    return Result;
  }

  T *data() { return Data; }
  const T *data() const { return Data; }
  size_t size() const { return Size; }
  bool empty() const { return Size == 0; }
  T &operator[](size_t I) { return Data[I]; }
  const T &operator[](size_t I) const { return Data[I]; }
  T *begin() { return Data; }
  T *end() { return Data + Size; }
  const T *begin() const { return Data; }
  const T *end() const { return Data + Size; }
  std::span<T> span() { return {Data, Size}; }
  std::span<const T> span() const { return {Data, Size}; }

  void reserve(size_t Count) {
    Owned.reserve(Count, sizeof(T));
    Data = static_cast<T *>(Owned.data());
    Capacity = Owned.capacity() / sizeof(T);
  }

  void resize(size_t Count) {
    if (Count > Capacity || Data == nullptr)
      reserve(std::max(Count, Capacity + (Capacity / 2)));
    if (Count < Size)
      std::fill(Data + Count, Data + Size, T{});
    Size = Count;
  }

  /// Adds `Count` zeros, and returns the first.
  T *extend(size_t Count) {
    if (Size + Count > Capacity)
      resize(Size + Count);
    else
      Size += Count;
    return Data + Size - Count;
  }

  void append(T Value) { *extend(1) = Value; }
  void append(std::span<const T> Values) {
    std::ranges::copy(Values, extend(Values.size()));
  }

private:
  void swap(Array &Other) noexcept {
    std::swap(Data, Other.Data);
    std::swap(Size, Other.Size);
    std::swap(Capacity, Other.Capacity);
    Owned.swap(Other.Owned);
    Owner.swap(Other.Owner);
  }

  T *Data = nullptr;
  size_t Size = 0, Capacity = 0;
  Memory Owned;
  std::shared_ptr<const void> Owner;
};

} // namespace gnnc

#endif
