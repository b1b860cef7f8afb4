#ifndef GNNC_RUNTIME_SUPPORT_OPENFILE_H
#define GNNC_RUNTIME_SUPPORT_OPENFILE_H

#include <cerrno>
#include <string>
#include <unistd.h>
#include <utility>

namespace gnnc {

/// Owns a file descriptor, or none if `Number` is negative.
struct OpenFile {
  explicit OpenFile(int Number = -1) : Number(Number) {}
  OpenFile(OpenFile &&Other) noexcept : Number(Other.release()) {}
  OpenFile &operator=(OpenFile &&Other) noexcept {
    std::swap(Number, Other.Number);
    return *this;
  }
  ~OpenFile() {
    if (*this)
      close(Number);
  }

  explicit operator bool() const { return Number >= 0; }
  int release() { return std::exchange(Number, -1); }
  std::string path() const { return "/proc/self/fd/" + std::to_string(Number); }

  /// False, with `errno` set, unless it wrote them all.
  bool write(std::string_view Bytes) const {
    for (ssize_t Count = 0; !Bytes.empty();
         Bytes.remove_prefix(Count < 0 ? 0 : Count))
      if (Count = ::write(Number, Bytes.data(), Bytes.size());
          Count < 0 && errno != EINTR)
        return false;
    return true;
  }

  int Number;
};

} // namespace gnnc

#endif
