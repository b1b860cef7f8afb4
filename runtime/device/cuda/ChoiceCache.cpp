#include "runtime/device/cuda/ChoiceCache.h"

#include "runtime/support/AtomicFile.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace fs = std::filesystem;

namespace gnnc::cuda {

/// Empty if the user has none. The XDG rules ignore a relative path.
static fs::path userCacheFolder() {
  for (auto [Name, Below] :
       {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}})
    if (const char *Folder = std::getenv(Name); Folder && *Folder == '/')
      return fs::path(Folder) / Below;
  return {};
}

static std::map<std::string, int> readChoices(const fs::path &File) {
  try {
    // Opening a pipe would block.
    if (!fs::is_regular_file(File))
      return {};
    return nlohmann::json::parse(std::ifstream(File));
  } catch (const std::exception &) {
    return {};
  }
}

static void removeLeastUsed(const fs::path &Folder) {
  constexpr size_t MostFiles = 256;
  std::vector<std::pair<fs::file_time_type, fs::path>> Files;
  // Another run may remove a file at any point.
  std::error_code Ignored;
  for (const fs::directory_entry &Entry : fs::directory_iterator(Folder))
    if (Entry.path().extension() == ".json")
      Files.emplace_back(Entry.last_write_time(Ignored), Entry.path());
  std::ranges::sort(Files, std::greater());
  for (size_t I = MostFiles; I < Files.size(); ++I)
    fs::remove(Files[I].second, Ignored);
}

ChoiceCache::ChoiceCache(uint64_t Subject) {
  fs::path Folder = userCacheFolder();
  if (Folder.empty())
    return;
  File = Folder / "gnnc/variants" / fmt::format("{:016x}.json", Subject);
  Known = readChoices(File);
  std::error_code Ignored;
  fs::last_write_time(File, fs::file_time_type::clock::now(), Ignored);
}

std::optional<int> ChoiceCache::find(const std::string &Key, int Count) const {
  auto Found = Known.find(Key);
  if (Found == Known.end() || Found->second < 0 || Found->second >= Count)
    return std::nullopt;
  return Found->second;
}

void ChoiceCache::add(const std::string &Key, int Choice) {
  Known[Key] = Unsaved[Key] = Choice;
}

// The file is replaced whole, so only writers need the lock.
void ChoiceCache::save() {
  if (Unsaved.empty() || File.empty())
    return;
  std::map<std::string, int> All = std::exchange(Unsaved, {});
  try {
    createFolder(File.parent_path());
    const OpenFile Lock = lockFolder(File.parent_path());
    All.merge(readChoices(File));
    if (fs::is_other(File))
      fs::remove(File);
    writeFileAtomically(File, nlohmann::json(All).dump(0) + "\n");
    removeLeastUsed(File.parent_path());
  } catch (const std::exception &) {
    File.clear();
  }
}

} // namespace gnnc::cuda
