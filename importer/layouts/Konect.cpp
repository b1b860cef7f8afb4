// KONECT's out.NAME: a line such as "% bip unweighted", and then two ends, a
// weight and a time, of which the last two are optional.

#include "importer/layouts/EdgeRows.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/support/Error.h"

namespace gnnc::importer {
namespace {

/// The words of the first line, such as "sym" and "positive", or none.
Words readKonectKind(const fs::path &File) {
  const Words Banner = readBanner(File);
  if (Banner.empty() || !Banner[0].starts_with('%'))
    return {};
  Words Kind = splitLine(std::string_view(Banner[0]).substr(1), " ");
  if (Kind.empty() ||
      (Kind[0] != "sym" && Kind[0] != "asym" && Kind[0] != "bip"))
    return {};
  return Kind;
}

std::optional<fs::path> findKonectFile(const fs::path &Path) {
  if (!isFolder(Path))
    return Path;
  std::vector<fs::path> Files = data::listFolder(Path);
  std::erase_if(Files, [](const fs::path &File) {
    return isFolder(File) || !File.filename().string().starts_with("out.");
  });
  return Files.size() == 1 ? std::optional(Files.front()) : std::nullopt;
}

} // namespace

bool isKonect(const fs::path &Path) {
  const auto File = findKonectFile(Path);
  return File && isPlainText(*File) && !readKonectKind(*File).empty();
}

void readKonect(const fs::path &Path, const LayoutOptions &Options,
                Layout &Out) {
  const auto Found = findKonectFile(Path);
  const Words Kind = Found ? readKonectKind(*Found) : Words();
  if (Kind.empty())
    throw Error(Path.string() + ": a KONECT network is a file out.NAME that "
                                "starts with '% sym', '% asym' or '% bip'");
  const fs::path &File = *Found;
  noteUnusedFiles(Path, {&File, 1});
  const bool Dynamic = Kind.size() > 1 && Kind[1] == "dynamic";
  if (Dynamic)
    note(File.string() +
         ": the network is dynamic, so each edge is an event, "
         "whose `change` is 1 to add a link and -1 to remove it");
  const auto OpenText = [=] {
    Rows Table = data::openHeaderless(File, {' ', /*Quotes=*/false, "%"},
                                      data::EmptyRows::Skip, 2);
    Words Headings{"src", "dst", Dynamic ? "change" : "weight", "time"};
    Headings.resize(std::clamp<size_t>(Table->Headings.size(), 2, 4));
    return withHeadings(std::move(Table), std::move(Headings));
  };
  std::vector<size_t> Times;
  if (const Rows Table = OpenText(); Table->Headings.back() == "time")
    Times = findFractionalTimes(sampleRows(*Table), {3});
  const auto Open = [=] { return withInstants(OpenText(), Times); };
  // The sets that the user names replace these.
  Out.AssumesOneSet = Options.SetsGiven;
  if (Kind[0] == "bip") {
    if (Options.Undirected == true)
      throw Error(File.string() + ": --undirected needs one set at both ends, "
                                  "but this network has two");
    Out.add(nodeSet("left"));
    Out.add(nodeSet("right"));
    Out.add(edgeSet("edge", "left", "right"), Open);
    return;
  }
  Out.add(nodeSet("node"));
  Out.add(edgeSet("edge", "node", "node"),
          withDirections(Open, Kind[0] == "sym", Options));
}

} // namespace gnnc::importer
