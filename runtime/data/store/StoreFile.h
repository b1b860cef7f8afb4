#ifndef GNNC_RUNTIME_DATA_STORE_STOREFILE_H
#define GNNC_RUNTIME_DATA_STORE_STOREFILE_H

#include "runtime/data/store/Directory.h"
#include "runtime/support/Array.h"
#include "runtime/support/Lazy.h"
#include "runtime/support/MappedFile.h"

#include <mutex>

namespace gnnc::data {

/// The blocks of a mapped store, and the checks that make them safe to use.
class StoreFile : public std::enable_shared_from_this<StoreFile> {
public:
  /// Checks the header and the trailer.
  explicit StoreFile(const std::filesystem::path &Path);

  bool isPart() const { return IsPart; }
  std::string_view directoryText() const;
  /// It covers every block, since the directory has their checksums.
  uint64_t hash() const { return Trailer.Directory.Checksum; }

  /// Throws unless `Part` is aligned, and it and its padding are in the file.
  void checkPlace(const Block &Part, const std::string &Name) const;

  /// Throws unless the checksum is right and `IsValid` accepts each piece.
  std::string_view
  read(const Block &Part, const std::string &Name,
       const std::function<bool(std::string_view)> &IsValid = nullptr) const;

  /// The `Count` values of a block, which `IsValid` is shown in order when they
  /// are first used.
  template <typename T, typename Predicate>
  Lazy<Array<T>> array(const Block &Part, const std::string &Name,
                       uint64_t Count, Predicate IsValid) const {
    if (Part.Bytes % sizeof(T) != 0 || Part.Bytes / sizeof(T) != Count)
      refuse(Name + " has the wrong size");
    return Lazy<Array<T>>::deferred([=, Self = shared_from_this()] {
      Predicate Check = IsValid;
      const auto AllValid = [&](std::string_view Piece) {
        unsigned Faults = 0;
        for (const T Value : valuesOf<T>(Piece))
          Faults |= Check(Value) ? 0U : 1U;
        return Faults == 0;
      };
      return Array<T>::view(valuesOf<T>(Self->read(Part, Name, AllValid)),
                            Self);
    });
  }

  [[noreturn]] void refuse(const std::string &Damage) const;

private:
  template <typename T>
  static std::span<const T> valuesOf(std::string_view Bytes) {
    return {reinterpret_cast<const T *>(Bytes.data()),
            Bytes.size() / sizeof(T)};
  }

  bool hasRightChecksum(
      const Block &Part,
      const std::function<void(std::string_view)> &ShowPiece) const;

  std::string Origin;
  /// The blocks that have been read.
  mutable std::vector<Block> InUse;
  mutable std::mutex InUseLock;
  MappedFile Mapping;
  StoreTrailer Trailer;
  bool IsPart = false;
};

} // namespace gnnc::data

#endif
