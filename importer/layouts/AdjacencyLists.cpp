// A node and then its neighbours on each line, as NetworkX writes them.

#include "importer/layouts/EdgeRows.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

const data::CsvSyntax AdjacencySyntax{' ', /*Quotes=*/false, "#%"};

std::vector<Words> sampleAdjacency(const fs::path &File) {
  constexpr size_t SampledLines = 100;
  return readTop(File, AdjacencySyntax, 1, SampledLines);
}

/// Whether the lines are runs of ids, and differ in length.
bool hasRaggedLines(const fs::path &File) {
  const std::vector<Words> Top = sampleAdjacency(File);
  const auto Everywhere = [&](const auto &Test) {
    return std::ranges::all_of(
        Top, [&](const Words &Row) { return std::ranges::all_of(Row, Test); });
  };
  const auto DifferFrom = [&](size_t First) {
    return std::ranges::any_of(
        std::span(Top).subspan(std::min(First, Top.size())),
        [&](const Words &Row) { return Row.size() != Top.back().size(); });
  };
  if (Everywhere([](const auto &Id) { return data::parseRowNumber(Id) >= 0; }))
    return DifferFrom(0);
  // Above names there may be a title, and between tabs names may have spaces.
  return DifferFrom(1) && Everywhere([](const std::string &Id) {
           return !data::parseNumber(Id) &&
                  Id.find_first_of(",;|\"{<[") == std::string::npos;
         }) &&
         readTop(File, {'\t', /*Quotes=*/false, "#%"}).back().size() == 1;
}

/// The lines alone do not say whether they hold one set or two, or even edges.
[[noreturn]] void refuseRaggedLines(const fs::path &File) {
  const std::vector<Words> Top = sampleAdjacency(File);
  const bool Counted =
      Top[0].size() == 1 &&
      std::all_of(Top.begin() + 1, Top.end(),
                  [](const Words &Row) { return Row.size() == 3; });
  if (Counted)
    throw Error(File.string() +
                ": a count above lines of three numbers could be OpenKE's "
                "head, tail and relation; if so, pass --format openke, and if "
                "they are two ends and a weight, remove the first line");
  throw Error(File.string() +
              ": the lines differ in length, as those of an adjacency list do; "
              "if each is a node and then its neighbours, pass --format "
              "adjacency-list, with --ends edge=user:item if the neighbours "
              "are of another set; if each is one edge, give them all the same "
              "cells");
}

Rows openNeighbours(const fs::path &File) {
  return openLines(
      File, AdjacencySyntax, {"src", "dst"},
      [Next = size_t{0}](data::CsvParser &Parser, std::span<Cell> Out) mutable {
        for (; Next >= Parser.cells().size(); Next = 1)
          if (!nextFilled(Parser))
            return false;
        Out[0] = Parser.cells().front();
        Out[1] = Parser.cells()[Next++];
        return true;
      });
}

bool hasLoneNodes(const fs::path &File) {
  for (data::CsvParser Parser(File, AdjacencySyntax); nextFilled(Parser);)
    if (Parser.cells().size() == 1)
      return true;
  return false;
}

/// A table of every id in the files, so that those with no edges are kept.
std::function<Rows()> listEveryNode(std::span<const fs::path> Files) {
  const auto Ids = std::make_shared<data::Names>();
  data::NameIndex Index(*Ids);
  for (const fs::path &File : Files) {
    for (data::CsvParser Parser(File, AdjacencySyntax); nextFilled(Parser);) {
      for (const Cell &Id : Parser.cells()) {
        if (Index.find(Id.text()) >= 0)
          continue;
        Ids->append(Id.text());
        Index.insert(static_cast<int32_t>(Ids->size() - 1));
      }
    }
  }
  return [Ids, Origin = Files.front().string()] {
    return generateColumn(
        Origin, "id", static_cast<int64_t>(Ids->size()), [Ids](int64_t Row) {
          return Cell::of(Ids->packed(static_cast<size_t>(Row)));
        });
  };
}

} // namespace

bool isAdjacencyList(const fs::path &Path) {
  // A lone table in a folder is read as a table, with the errors of one.
  const auto File = isTables(Path) && !holdsSplitFiles(Path)
                        ? std::nullopt
                        : firstEdgeFile(Path);
  return File && (extensionOf(*File) == ".adjlist" ||
                  (isPlainText(*File) && hasRaggedLines(*File)));
}

void readAdjacencyList(const fs::path &Path, const LayoutOptions &Options,
                       Layout &Out) {
  std::vector<fs::path> Files;
  auto Open =
      joinSplitFiles(Path, findSplitFiles(Path), [&](const fs::path &File) {
        Files.push_back(File);
        return [=] { return openNeighbours(File); };
      });
  if (Options.Format.empty() && extensionOf(Files.front()) != ".adjlist")
    refuseRaggedLines(Files.front());
  noteUnusedFiles(Path, Files);
  const bool Lone = std::ranges::any_of(Files, hasLoneNodes);
  if (Lone && Options.SetsGiven)
    note(Path.string() + ": a line with no neighbours is left out, since the "
                         "sets that you name have only the ids of their edges");
  Out.AssumesOneSet = true;
  Out.add(nodeSet("node"),
          Lone && !Options.SetsGiven ? listEveryNode(Files) : nullptr);
  Out.add(edgeSet("edge", "node", "node"),
          withDirections(std::move(Open), /*Undirected=*/false, Options));
}

} // namespace gnnc::importer
