#ifndef GNNC_RUNTIME_DATA_STORE_STORE_H
#define GNNC_RUNTIME_DATA_STORE_STORE_H

#include "runtime/data/Dataset.h"
#include "runtime/data/store/Directory.h"

namespace gnnc::data {

/// The name of a store that was given a folder to itself.
inline constexpr std::string_view StoreFileName = "data.gnnstore";

/// The store that `Path` is, or that is alone in it. It is known by its first
/// bytes, and may be damaged.
std::optional<std::filesystem::path>
findStore(const std::filesystem::path &Path);

/// The file of one part in the folder of a cut.
std::filesystem::path partPath(const std::filesystem::path &Folder, int Number);
/// Whether `Path` is a folder that holds any.
bool holdsParts(const std::filesystem::path &Path);

class StoreFile;

/// A mapped store or part. Opening reads only its directory. Each block's
/// checksum and ranges are checked when it is first used, and a fault throws an
/// Error.
class Store {
public:
  /// Throws an Error if the file is cut short, newer or not a store.
  explicit Store(const std::filesystem::path &Path);

  const Directory &directory() const { return Tables; }

  /// Everything in it, in the order of `directory`.
  const Dataset &contents() const { return Contents; }

  /// The tables and fields that `Whole` declares, as a table folder with the
  /// same values would give them.
  Dataset bind(const plan::Model &Whole, const LoadOptions &Options) const;

  /// Checks every block now.
  void verify() const;

private:
  std::string Origin;
  std::shared_ptr<const StoreFile> File;
  Directory Tables;
  Dataset Contents;
};

} // namespace gnnc::data

#endif
