// The variants that were fastest, kept between runs in the user's cache.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_CHOICECACHE_H
#define GNNC_RUNTIME_DEVICE_CUDA_CHOICECACHE_H

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace gnnc::cuda {

/// No failure is reported: what cannot be read or written is timed again.
class ChoiceCache {
public:
  /// One that has no file, and remembers only while it lives.
  ChoiceCache() = default;
  /// Reads the file for a hash of all that the choices depend on.
  explicit ChoiceCache(uint64_t Subject);

  /// A number below `Count`, if one is known.
  std::optional<int> find(const std::string &Key, int Count) const;
  void add(const std::string &Key, int Choice);
  /// Adds the new choices to the file, and removes the files that have been
  /// unused for longest if there are too many.
  void save();

private:
  std::filesystem::path File;
  std::map<std::string, int> Known, Unsaved;
};

} // namespace gnnc::cuda

#endif
