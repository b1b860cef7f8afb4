// Files with an edge on each line: plain edge lists, and triples.

#include "importer/layouts/EdgeRows.h"
#include "importer/layouts/EdgeText.h"
#include "importer/layouts/EndNames.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

namespace gnnc::importer {
namespace {

using EdgeSample = std::vector<Words>;

/// Whether the rows have values in `Column`, and at least `Share` of them pass.
bool mostValues(const EdgeSample &Sample, size_t Column,
                bool (*Test)(const std::string &), double Share = 1) {
  double Values = 0, Passed = 0;
  for (const Words &Row : Sample) {
    if (data::isMissing(Row[Column]))
      continue;
    ++Values;
    Passed += Test(Row[Column]) ? 1 : 0;
  }
  return Values > 0 && Passed >= Share * Values;
}

bool isIntegerText(const std::string &Text) {
  return data::parseInteger(Text).has_value();
}

bool isFractionText(const std::string &Text) {
  return data::parseNumber(Text) && !data::parseInteger(Text);
}

bool isTimeText(const std::string &Text) {
  // Seconds from 1973 on. No weight is as large.
  constexpr double Earliest = 1e8, Latest = 4e9;
  const auto Number = data::parseNumber(Text);
  return (Number && Number->Value > Earliest && Number->Value < Latest) ||
         data::isDate(Cell::of(Text), /*IsFeature=*/false);
}

/// From half a star to five.
bool isStarsText(const std::string &Text) {
  const auto Number = data::parseNumber(Text);
  return Number && Number->Value > 0 && Number->Value <= 5 &&
         data::wholeNumber(2 * Number->Value);
}

/// Names the columns of a file with no header by what they hold.
Words headingsByContent(const EdgeSample &Sample, size_t Columns) {
  Words Headings{"src", "dst"};
  std::set<std::string> Taken;
  for (size_t I = 2; I < Columns; ++I) {
    const bool FirstValue = I == 2 || (I == 3 && Headings[2] == "time");
    std::string Name;
    if (mostValues(Sample, I, isTimeText, 0.9))
      Name = "time";
    else if (FirstValue && mostValues(Sample, I, isData, 0.5))
      Name = "weight";
    else if (I == 2)
      Name = "rel";
    Headings.push_back(!Name.empty() && Taken.insert(Name).second
                           ? Name
                           : fmt::format("column{}", I + 1));
  }
  return Headings;
}

/// Refuses a file with no header whose rows seem to be nodes: each starts with
/// an id of its own, and goes on with features or with neighbours.
void checkHoldsEdges(const fs::path &Path, const EdgeSample &Sample,
                     const Words &Headings) {
  std::set<std::string> Ids;
  for (const Words &Row : Sample)
    Ids.insert(Row[0]);
  if (Sample.size() < 2 || Headings.size() < 3 || Ids.size() < Sample.size())
    return;
  const auto CountIds = [&](size_t Column) {
    return static_cast<size_t>(std::ranges::count_if(
        Sample, [&](const Words &Row) { return Ids.contains(Row[Column]); }));
  };
  const bool Wide =
      Headings.size() > 3 && std::ranges::count(Headings, "time") == 0;
  const auto IsFlag = [](const std::string &Text) {
    return Text == "0" || Text == "1";
  };
  const bool Flags =
      mostValues(Sample, 1, IsFlag) &&
      (mostValues(Sample, 2, IsFlag) || CountIds(2) < Sample.size());
  const bool Features =
      mostValues(Sample, 1, isFractionText, 0.5)
          ? !mostValues(Sample, 0, isFractionText, 0.5)
          : Wide && mostValues(Sample, 1, isIntegerText) &&
                (Flags || !mostValues(Sample, 0, isIntegerText));
  if (Features)
    throw Error(Path.string() +
                ": this looks like a node table with no header, since each row "
                "has an id of its own and then numbers; add a header, or name "
                "its columns with `columns = [...]` in a `data` block, and put "
                "it in a folder with its edges; if its first two columns are "
                "the ends of edges, pass --format edge-list");
  if (Wide && CountIds(1) + CountIds(2) + CountIds(3) == 3 * Sample.size())
    throw Error(Path.string() +
                ": each line could be a node and its neighbours, or two ends "
                "and their values; pass --format adjacency-list or --format "
                "edge-list");
}

/// Users and items are usually both numbered from 1.
void checkNotRatings(const fs::path &Path, const EdgeSample &Sample,
                     const Words &Headings) {
  const auto IsHigh = [](const Words &Row) {
    return data::parseNumber(Row[2]).value_or(data::Number()).Value >= 3;
  };
  if (Headings == Words{"src", "dst", "weight", "time"} &&
      mostValues(Sample, 0, isIntegerText) &&
      mostValues(Sample, 1, isIntegerText) &&
      mostValues(Sample, 2, isStarsText) && std::ranges::any_of(Sample, IsHigh))
    throw Error(Path.string() +
                ": the lines could be ratings, in which user 1 and item 1 are "
                "two nodes, or the weighted edges of one set; pass --ends "
                "edge=user:item or --ends edge=node:node");
}

void checkNotSmiles(const fs::path &Path, const Words &Headings) {
  if (std::ranges::count_if(Headings, isSmilesHeading) == 1 &&
      !findEnds(Headings))
    throw Error(Path.string() +
                ": this is a table of molecules as SMILES, which takes a "
                "chemistry toolkit to read; convert it with RDKit to a table "
                "folder of molecules, of atoms (id, graph) and of bonds (src, "
                "dst), or with PyG's from_smiles and gnnc's Python package");
}

/// Whether most of the names at one end are also at the other. Numbers tell
/// nothing, since two sets may both be numbered from 1.
bool endsShareNames(RowSource &Edges, std::array<size_t, 2> Ends) {
  constexpr int64_t SampledRows = 100000;
  std::array<std::unordered_set<uint64_t>, 2> Seen;
  for (int64_t Row = 0; Row < SampledRows && Edges.next(); ++Row)
    for (size_t I = 0; I < Ends.size(); ++I)
      if (const Cell &Id = Edges.Cells[Ends[I]];
          Id.isText() && !data::parseInteger(Id.text()))
        Seen[I].insert(hashBytes(Id.text()));
  const auto Shared = static_cast<size_t>(std::ranges::count_if(
      Seen[0], [&](uint64_t Hash) { return Seen[1].contains(Hash); }));
  return Shared > 0 && 2 * Shared >= std::min(Seen[0].size(), Seen[1].size());
}

/// Gives the columns of each file of an edge list their roles.
class EdgeListReader {
public:
  EdgeListReader(const LayoutOptions &Options, bool Triples)
      : Options(Options), How{Triples, Options.Header} {}

  std::function<Rows()> open(const fs::path &Path) {
    const SplitFiles Files = findSplitFiles(Path);
    std::vector<fs::path> Used;
    auto Open = joinSplitFiles(Path, Files, [&](const fs::path &File) {
      Used.push_back(File);
      auto Prepared = prepare(File, examineEdgeFile(File, How));
      How.Strict = false;
      return Prepared;
    });
    noteUnusedFiles(Path, Used);
    return direct(Path, std::move(Open));
  }

  std::function<Rows()> open(const EdgeFile &File) {
    const fs::path Origin = File.Open()->Origin;
    return direct(Origin, prepare(Origin, File));
  }

  /// Adds the edges that `open` gave, and the sets at their ends.
  void addSets(std::function<Rows()> Open, Layout &Out) const {
    const auto [From, To] = Sets.value_or(std::pair("node", "node"));
    Out.AssumesOneSet = !Sets;
    Out.add(nodeSet(From));
    if (To != From)
      Out.add(nodeSet(To));
    Out.add(edgeSet("edge", From, To), std::move(Open));
  }

private:
  std::function<Rows()> direct(const fs::path &Path,
                               std::function<Rows()> Open) const {
    if (Sets && Options.Undirected == true)
      throw Error(fmt::format("{}: --undirected needs one set at both ends, "
                              "but they are {} and {}",
                              Path.string(), quote(Sets->first),
                              quote(Sets->second)));
    // Ends that are in doubt are refused later, once --rename has had its say.
    if (!Ends || Sets)
      return Open;
    return withDirections(std::move(Open), Undirected, Options, *Ends);
  }

  std::function<Rows()> prepare(const fs::path &Path, const EdgeFile &File) {
    const Rows Table = File.Open();
    const EdgeSample Sample = sampleRows(*Table);
    Words Headings = File.HasHeader
                         ? Table->Headings
                         : headingsByContent(Sample, Table->Headings.size());
    if (How.Strict)
      checkFirstFile(Path, File, Sample, Headings);
    nameEnds(File, Sample, Headings);
    if (const auto Relation = findRole(Headings, "rel"))
      Headings[*Relation] = "rel";
    std::vector<size_t> Times;
    for (size_t I = 0; I < Headings.size(); ++I)
      if (data::isTimeName(Headings[I]))
        Times.push_back(I);
    return [=, Times = findFractionalTimes(Sample, std::move(Times))] {
      return withInstants(withHeadings(File.Open(), Headings), Times);
    };
  }

  void checkFirstFile(const fs::path &Path, const EdgeFile &File,
                      const EdgeSample &Sample, const Words &Headings) {
    if (Options.Format.empty() && !File.HasHeader)
      checkHoldsEdges(Path, Sample, Headings);
    if (!Options.SetsGiven && !File.HasHeader)
      checkNotRatings(Path, Sample, Headings);
    if (Options.Format.empty() && Options.Ends[0].empty())
      checkNotSmiles(Path, Headings);
    if (!How.Triples && isPlainText(Path) && fs::is_regular_file(Path))
      Undirected =
          std::ranges::any_of(readBanner(Path), [](const std::string &Line) {
            return data::plainName(Line).starts_with("undirected_graph");
          });
  }

  /// The column that --rename will make the end `Side`.
  std::optional<size_t> findRenamed(const Words &Headings, size_t Side) const {
    const std::string &Old = Options.Ends.at(Side);
    for (const std::string &Name : {Old, Old.substr(Old.find('.') + 1)})
      for (size_t I = 0; !Old.empty() && I < Headings.size(); ++I)
        if (data::namesMatch(Headings[I], Name))
          return I;
    return std::nullopt;
  }

  /// Ends that are in doubt, or that --rename picks, keep their headings.
  void nameEnds(const EdgeFile &File, const EdgeSample &Sample,
                Words &Headings) {
    const std::array Picked{findRenamed(Headings, 0), findRenamed(Headings, 1)};
    const auto Found =
        chooseEnds(Headings, Sample.empty() ? Words() : Sample.back());
    if (!Found && !(Picked[0] && Picked[1]))
      return;
    const std::array Columns{Picked[0] ? *Picked[0] : Found->first,
                             Picked[1] ? *Picked[1] : Found->second};
    if (Columns[0] == Columns[1])
      return;
    if (How.Strict && !How.Triples)
      nameSets(*File.Open(), Headings, Columns);
    for (size_t I = 0; I < Columns.size(); ++I)
      if (!Picked[I])
        Headings[Columns[I]] = UsualEnds[I];
    Ends = {Headings[Columns[0]], Headings[Columns[1]]};
  }

  void nameSets(RowSource &Edges, const Words &Headings,
                std::array<size_t, 2> Columns) {
    const std::string &From = Headings[Columns[0]], &To = Headings[Columns[1]];
    if (!Options.SetsGiven)
      Sets = findEndSets(From, To);
    static const std::set<std::string> Keys{"id", "name", "node", "node_id"};
    if (Sets && Keys.contains(data::plainName(From)))
      throw Error(fmt::format(
          "{}: this looks like a node table, with the key {}; put it in a "
          "folder with its edges, or if it holds edges to {}, pass --ends "
          "edge=SOURCE:DESTINATION",
          Edges.Origin, quote(From), quote(To)));
    if (Sets && !areEndHeadings(From, To) && endsShareNames(Edges, Columns))
      throw Error(fmt::format(
          "{}: the headings {} and {} name two sets, but the same names are in "
          "both columns; pass --ends edge=node:node or --ends edge={}:{}",
          Edges.Origin, quote(From), quote(To), Sets->first, Sets->second));
    if (Sets)
      note(fmt::format("{}: the edges go from column {} to column {}, which "
                       "name the two sets {} and {}; --ends edge=node:node "
                       "makes them one",
                       Edges.Origin, quote(From), quote(To), quote(Sets->first),
                       quote(Sets->second)));
    else if (!findEnds(Headings))
      note(fmt::format("{}: the edges go from column {} to column {}",
                       Edges.Origin, quote(From), quote(To)));
  }

  const LayoutOptions &Options;
  EdgeReading How;
  std::optional<EndHeadings> Ends;
  /// Unless both ends are in one set.
  std::optional<std::pair<std::string, std::string>> Sets;
  bool Undirected = false;
};

} // namespace

bool isTriples(const fs::path &Path) {
  if (!isFolder(Path))
    return isPlainText(Path) && !namesItsEnds(Path) &&
           holdsTriples(Path, /*Expected=*/false);
  const SplitFiles Files = findSplitFiles(Path);
  if (Files.empty() || Files.front().second != data::Split::Train)
    return false;
  const fs::path &Train = Files.front().first;
  // Beside other tables, train.csv is a table too.
  return (extensionOf(Train) == ".txt" || holdsSplitFiles(Path)) &&
         (namesItsEnds(Train) || holdsTriples(Train, /*Expected=*/true));
}

void readTriples(const fs::path &Path, const LayoutOptions &Options,
                 Layout &Out) {
  Out.add(nodeSet("entity"));
  Out.add(edgeSet("fact", "entity", "entity"),
          EdgeListReader(Options, /*Triples=*/true).open(Path));
}

bool isEdgeList(const fs::path &Path) {
  return firstEdgeFile(Path).has_value();
}

void readEdgeList(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  EdgeListReader Reader(Options, /*Triples=*/false);
  Reader.addSets(Reader.open(Path), Out);
}

void readEdgeTable(std::function<Rows()> Open, const LayoutOptions &Options,
                   Layout &Out) {
  EdgeListReader Reader(Options, /*Triples=*/false);
  Out.Format = "edge-list";
  Reader.addSets(Reader.open(EdgeFile{std::move(Open)}), Out);
}

} // namespace gnnc::importer
