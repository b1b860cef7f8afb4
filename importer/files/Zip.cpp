#include "importer/files/Zip.h"

#include "runtime/data/formats/Limits.h"

#include <fmt/format.h>
#include <zip.h>

#include <unistd.h>

namespace gnnc::importer {

ZipArchive::ZipArchive(const std::filesystem::path &Path, std::string_view What)
    : Name(Path), Source(Path), Archive(nullptr, zip_discard) {
  const int Descriptor = Source.takeDescriptor();
  Archive.reset(zip_fdopen(Descriptor, 0, nullptr));
  if (!Archive) {
    close(Descriptor);
    throw Error(fmt::format("{}: it is not {}, or it is cut short or locked "
                            "with a password",
                            Name, What));
  }
  const uint64_t Most = std::max<uint64_t>(
      data::FreelyUnpackedBytes, Source.size() * data::MaxPackingRatio);
  uint64_t Total = 0;
  zip_stat_t Status;
  for (uint64_t I = 0; zip_stat_index(Archive.get(), I, 0, &Status) == 0; ++I) {
    Members.emplace_back(Status.name);
    if (Status.size > Most - Total)
      throw data::LimitError(fmt::format(
          "{}: it unpacks to over {} and over {} times its size, which is the "
          "limit; save it with no compression, or in another format",
          Name, formatBytes(data::FreelyUnpackedBytes), data::MaxPackingRatio));
    Total += Status.size;
  }
}

bool ZipArchive::has(const std::string &Member) const {
  return zip_name_locate(Archive.get(), Member.c_str(), 0) >= 0;
}

void ZipArchive::read(const std::string &Member,
                      const PieceReader &Take) const {
  const auto Failure = [&](std::string_view Cause) {
    return Error(
        fmt::format("{}: cannot unpack {}: {}", Name, quote(Member), Cause));
  };
  zip_stat_t Status;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> File(
      zip_fopen(Archive.get(), Member.c_str(), 0), zip_fclose);
  if (!File || zip_stat(Archive.get(), Member.c_str(), 0, &Status) != 0)
    throw Failure(zip_strerror(Archive.get()));
  std::string Piece(size_t{1} << 16U, 0);
  for (uint64_t Left = Status.size;;) {
    const int64_t Count = zip_fread(File.get(), Piece.data(), Piece.size());
    if (Count < 0)
      throw Failure(zip_file_strerror(File.get()));
    const auto Size = static_cast<size_t>(Count);
    if (Size > Left)
      throw Failure("it is longer than the archive says");
    Left -= Size;
    if (Size == 0 || !Take({Piece.data(), Size}))
      return;
  }
}

} // namespace gnnc::importer
