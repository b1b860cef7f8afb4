#include "importer/layouts/Layout.h"

#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::importer {
namespace {

fs::path withoutGzip(const fs::path &Path) {
  return data::lowered(Path.extension().string()) == ".gz" ? Path.stem()
                                                           : Path.filename();
}

bool marksTableFolder(const fs::path &Entry) {
  using enum data::FileKind;
  const data::FileKind Kind = data::kindOf(Entry);
  if (Kind == Npy || Kind == MatrixMarket)
    return stemOf(Entry).find('.') != std::string::npos;
  return isFolder(Entry) || (Kind != Text && Kind <= Workbook);
}

} // namespace

void Layout::add(plan::Table Set, std::function<data::Rows()> Open) {
  if (Open)
    Source.Tables.push_back(
        {Set.Name,
         [Open = std::move(Open)](const data::Request &) { return Open(); }});
  Sets.push_back(std::move(Set));
}

plan::Table graphSet(std::string Name) {
  return {std::move(Name), plan::TableKind::Graphs};
}

plan::Table nodeSet(std::string Name, std::string Graphs) {
  return {std::move(Name), plan::TableKind::Nodes, std::move(Graphs)};
}

plan::Table edgeSet(std::string Name, std::string Source,
                    std::string Destination) {
  return {std::move(Name), plan::TableKind::Edges, "", std::move(Source),
          std::move(Destination)};
}

plan::Table nameRelation(plan::Table Set, std::span<const plan::Table> All) {
  if (Set.Kind == plan::TableKind::Edges &&
      std::ranges::count(All, Set.Name, &plan::Table::Name) > 1)
    Set.Name = fmt::format("{}_{}_{}", Set.Source, Set.Name, Set.Destination);
  return Set;
}

std::vector<fs::path> listDataIn(const fs::path &Path) {
  if (!isFolder(Path))
    return {Path};
  std::vector<fs::path> Files = data::listFolder(Path);
  std::erase_if(Files,
                [](const fs::path &File) { return !data::tableOf(File); });
  return Files;
}

bool isTables(const fs::path &Path) {
  return isFolder(Path) &&
         std::ranges::any_of(listDataIn(Path), marksTableFolder);
}

std::optional<size_t> chooseSplit(const std::string &Place,
                                  const std::vector<std::string> &Names,
                                  const std::string &Asked) {
  if (const auto Found = std::ranges::find(Names, Asked); Found != Names.end())
    return static_cast<size_t>(Found - Names.begin());
  if (Asked == "none" || (Asked.empty() && Names.empty()))
    return std::nullopt;
  if (Asked.empty() && Names.size() == 1)
    return 0;
  throw Error(fmt::format("{}: {}; the splits are {}", Place,
                          Asked.empty() ? "choose a split with --split NAME"
                                        : "there is no split " + quote(Asked),
                          data::listNames(Names)));
}

std::optional<fs::path> findFile(const fs::path &Path) {
  std::error_code Ignored;
  for (const fs::path &Candidate : {Path, fs::path(Path.string() + ".gz")})
    if (fs::exists(Candidate, Ignored))
      return Candidate;
  return std::nullopt;
}

fs::path requireFile(const fs::path &Path) {
  if (const auto Found = findFile(Path))
    return *Found;
  throw Error(Path.string() + " is missing, and so is its .gz");
}

std::string stemOf(const fs::path &Path) { return withoutGzip(Path).stem(); }

std::string extensionOf(const fs::path &Path) {
  return data::lowered(withoutGzip(Path).extension().string());
}

std::string identifierFor(std::string_view Name) {
  // A plain form drops or replaces all that is no letter or digit.
  const auto Letters = [](std::string Text) {
    std::erase(Text, '_');
    return Text;
  };
  const bool Spellable =
      Letters(data::lowered(Name)) == Letters(data::plainName(Name));
  const std::string Result =
      Spellable ? std::string(Name) : data::plainName(Name);
  return Result.empty() || data::isDigit(Result.front()) ? "_" + Result
                                                         : Result;
}

} // namespace gnnc::importer
