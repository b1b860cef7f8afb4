#ifndef GNNC_IMPORTER_PARTITION_CUTFOLDER_H
#define GNNC_IMPORTER_PARTITION_CUTFOLDER_H

#include "runtime/support/OpenFile.h"

#include <filesystem>

namespace gnnc::importer {

/// A folder of parts that takes its name, whole, on `commit`. It replaces only
/// an empty folder or an older cut. Every failure throws an Error.
class CutFolder {
public:
  explicit CutFolder(const std::filesystem::path &Path);
  CutFolder(const CutFolder &) = delete;
  CutFolder &operator=(const CutFolder &) = delete;
  ~CutFolder();

  /// Where to write the parts: beside the folder, under a hidden name.
  const std::filesystem::path &draft() const { return Draft; }

  void commit();

private:
  void checkTarget() const;
  std::filesystem::path hiddenName(const char *Suffix) const;
  void replaceOlder();

  /// As it was given, and with no links.
  std::filesystem::path Given, Target;
  std::filesystem::path Draft;
  OpenFile DraftLock, OlderLock;
  /// False once `Draft` names nothing of this run's.
  bool HasDraft = true;
};

} // namespace gnnc::importer

#endif
