#include "importer/files/Files.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::importer {

bool holdsOnly(const fs::path &Path,
               std::initializer_list<std::string_view> Extensions) {
  const std::vector<fs::path> Files = listDataIn(Path);
  return !Files.empty() &&
         std::ranges::all_of(Files, [&](const fs::path &File) {
           return std::ranges::count(Extensions, extensionOf(File)) > 0;
         });
}

static std::string splitOfFile(const fs::path &File) {
  const std::string Words = "_" + data::plainName(stemOf(File)) + "_";
  std::set<std::string> Found;
  for (const auto &[Word, Split] : {std::pair("_train_", "train"),
                                    {"_training_", "train"},
                                    {"_val_", "val"},
                                    {"_valid_", "val"},
                                    {"_validation_", "val"},
                                    {"_dev_", "val"},
                                    {"_test_", "test"}})
    if (Words.find(Word) != std::string::npos)
      Found.insert(Split);
  return Found.size() == 1 ? *Found.begin() : "";
}

std::vector<std::string> splitsOfFiles(const std::vector<fs::path> &Files,
                                       const LayoutOptions &Options) {
  std::vector<std::string> Splits(Files.size());
  if (Files.size() < 2 || Options.Split == "none")
    return Splits;
  std::ranges::transform(Files, Splits.begin(), splitOfFile);
  const auto Unnamed = std::ranges::find(Splits, "");
  if (Unnamed != Splits.end() &&
      std::ranges::count(Splits, "") < std::ssize(Splits))
    throw Error(Files[static_cast<size_t>(Unnamed - Splits.begin())].string() +
                ": other files here are named after splits, and this one is "
                "not; put train, val or test in its name, move it, or pass "
                "--split none");
  return Splits;
}

void noteIgnored(const fs::path &Path) {
  if (!isFolder(Path))
    return;
  std::vector<std::string> Names;
  for (const fs::path &Entry : data::listFolder(Path))
    if (!data::tableOf(Entry))
      Names.push_back(Entry.filename().string() + (isFolder(Entry) ? "/" : ""));
  if (!Names.empty())
    noteOnce(fmt::format("{}: these are not tables, and are not read: {}",
                         Path.string(), data::listNames(Names)));
}

} // namespace gnnc::importer
