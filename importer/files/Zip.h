#ifndef GNNC_IMPORTER_FILES_ZIP_H
#define GNNC_IMPORTER_FILES_ZIP_H

#include "runtime/support/InputFile.h"

#include <memory>
#include <vector>

struct zip; // NOLINT(readability-identifier-naming): libzip's name.

namespace gnnc::importer {

/// Takes the next piece of a file, and returns whether it wants more.
using PieceReader = std::function<bool(std::string_view)>;

/// The zip archive that a workbook or a .npz file is. Failures throw an Error.
class ZipArchive {
public:
  /// `What` is the format that it should be, such as "an .xlsx workbook".
  ZipArchive(const std::filesystem::path &Path, std::string_view What);

  const std::vector<std::string> &members() const { return Members; }
  bool has(const std::string &Member) const;
  void read(const std::string &Member, const PieceReader &Take) const;

private:
  std::string Name;
  InputFile Source;
  std::unique_ptr<zip, void (*)(zip *)> Archive;
  std::vector<std::string> Members;
};

} // namespace gnnc::importer

#endif
