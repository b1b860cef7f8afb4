#include "runtime/data/store/StoreFile.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

#include <cstring>

namespace gnnc::data {

// A fuzzer cannot guess a checksum, and must reach the checks behind it.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
static constexpr bool CompareChecksums = false;
#else
static constexpr bool CompareChecksums = true;
#endif

StoreFile::StoreFile(const std::filesystem::path &Path)
    : Origin(Path), Mapping(Path) {
  const std::string_view Bytes = Mapping.bytes();
  const auto StartsAs = [&](const StoreHeader &Kind) {
    return Bytes.starts_with(bytesOf(std::span<const char>(Kind.Magic)));
  };
  IsPart = StartsAs(PartHeader) || Path.extension() == PartExtension;
  const StoreHeader Known = IsPart ? PartHeader : StoreHeader();
  if (!StartsAs(Known) && IsPart)
    refuse("it does not start as a part does");
  if (!StartsAs(Known))
    throw Error(Origin + " is not a store; make one with `gnnc import`");
  StoreHeader Header;
  if (Bytes.size() < sizeof(Header) + sizeof(Trailer))
    refuse("it is cut short");
  std::memcpy(&Header, Bytes.data(), sizeof(Header));
  if (Header.Version > Known.Version)
    throw Error(fmt::format("{}: the {} has version {}, which is newer than "
                            "the version {} that this program reads; upgrade "
                            "gnnc and compile again, or {} the data again",
                            Origin, IsPart ? "part" : "store", Header.Version,
                            Known.Version, IsPart ? "partition" : "import"));
  if (Header.Version == 0)
    refuse("its version is 0");

  const size_t End = Bytes.size() - sizeof(Trailer);
  std::memcpy(&Trailer, Bytes.data() + End, sizeof(Trailer));
  if (Trailer.Magic != StoreTrailer().Magic)
    refuse("it is cut short (truncated), or its end was changed");
  if (Trailer.Directory.Offset > End ||
      Trailer.Directory.Bytes != End - Trailer.Directory.Offset)
    refuse("its size is not what its trailer says");
  Mapping.IsIntact = [this] {
    const std::scoped_lock Guard(InUseLock);
    return std::ranges::all_of(InUse, [&](const Block &Part) {
      return hasRightChecksum(Part, [](std::string_view) {});
    });
  };
}

void StoreFile::refuse(const std::string &Damage) const {
  throw Error(fmt::format("{}: the {} is damaged: {}; copy or {} it again",
                          Origin, IsPart ? "part" : "store", Damage,
                          IsPart ? "partition" : "import"));
}

std::string_view StoreFile::directoryText() const {
  return read(Trailer.Directory, "its directory");
}

void StoreFile::checkPlace(const Block &Part, const std::string &Name) const {
  const uint64_t End = Trailer.Directory.Offset;
  if (Part.Offset % GNNC_BUFFER_ALIGNMENT != 0 || Part.Offset > End ||
      Part.Bytes > End - Part.Offset ||
      End - Part.Offset - Part.Bytes < GNNC_BUFFER_ALIGNMENT)
    refuse(Name + " is out of place");
}

bool StoreFile::hasRightChecksum(
    const Block &Part,
    const std::function<void(std::string_view)> &ShowPiece) const {
  const std::string_view Bytes =
      Mapping.bytes().substr(Part.Offset, Part.Bytes);
  uint64_t Checksum = 0;
  for (size_t Start = 0; Start < Bytes.size(); Start += ChecksumPiece) {
    const std::string_view Piece = Bytes.substr(Start, ChecksumPiece);
    Checksum = hashBytes(Piece, Checksum);
    ShowPiece(Piece);
    // The reader may want only a little of it.
    constexpr size_t Stretch = 16 * ChecksumPiece;
    if (Start > 0 && Start % Stretch == 0)
      Mapping.evict(Bytes.substr(Start - Stretch, Stretch));
  }
  return !CompareChecksums || Checksum == Part.Checksum;
}

std::string_view
StoreFile::read(const Block &Part, const std::string &Name,
                const std::function<bool(std::string_view)> &IsValid) const {
  bool Valid = true;
  if (!hasRightChecksum(Part, [&](std::string_view Piece) {
        Valid = Valid && (!IsValid || IsValid(Piece));
      }))
    refuse(Name + " fails its checksum");
  if (!Valid)
    refuse(Name + " holds a value that is out of range");
  const std::scoped_lock Guard(InUseLock);
  InUse.push_back(Part);
  return Mapping.bytes().substr(Part.Offset, Part.Bytes);
}

} // namespace gnnc::data
