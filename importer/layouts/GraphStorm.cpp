// The input of GraphStorm's gconstruct: a JSON configuration, and the tables
// that it lists.

#include "importer/layouts/Lines.h"
#include "importer/layouts/Masks.h"
#include "importer/layouts/Metadata.h"
#include "runtime/data/formats/JsonLines.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/support/MappedFile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <glob.h>
#include <unordered_map>

namespace gnnc::importer {
namespace {

bool isStormConfig(const fs::path &File) {
  std::error_code Ignored;
  if (File.extension() != ".json" ||
      fs::file_size(File, Ignored) > Metadata::MostBytes)
    return false;
  const MappedFile Text(File);
  const auto HasKey = [&](std::string_view Key) {
    return Text.bytes().find(Key) != std::string_view::npos;
  };
  return HasKey("\"node_type\"") && HasKey("\"files\"") && HasKey("\"nodes\"");
}

std::vector<fs::path> findStormConfigs(const fs::path &Path) {
  std::vector<fs::path> Files =
      isFolder(Path) ? data::listFolder(Path) : std::vector{Path};
  std::erase_if(Files, std::not_fn(isStormConfig));
  return Files;
}

/// The files that a path stands for, which may be a folder or have a '*'.
std::vector<fs::path> expandPath(const fs::path &Path) {
  std::vector<fs::path> Files;
  if (Path.native().find('*') != std::string::npos) {
    glob_t Found{};
    if (glob(Path.c_str(), 0, nullptr, &Found) == 0)
      Files.assign(Found.gl_pathv, Found.gl_pathv + Found.gl_pathc);
    globfree(&Found);
  } else if (isFolder(Path)) {
    Files = data::listFolder(Path);
    std::erase_if(Files, [](const fs::path &File) {
      return File.filename().native().starts_with('_');
    });
  } else if (std::error_code Ignored; fs::exists(Path, Ignored)) {
    Files = {Path};
  }
  return Files;
}

/// GraphStorm takes a path from where it is run, which is most often the
/// configuration's folder, or one above from which the path leads through it.
std::vector<fs::path> findStormFiles(const Metadata &Owner,
                                     const std::string &Key) {
  const fs::path Folder = Owner.folder();
  const fs::path Own =
      fs::weakly_canonical(fs::absolute(Folder / ".")).filename();
  std::vector<fs::path> All;
  for (const std::string &Text : Owner.texts(Key)) {
    const fs::path Given = Text;
    fs::path Below;
    for (auto Part = std::ranges::find(Given, Own); Part != Given.end();)
      if (++Part != Given.end())
        Below /= *Part;
    std::vector<fs::path> Files = expandPath(Folder / Given);
    if (Files.empty() && !Below.empty())
      Files = expandPath(Folder / Below);
    if (Files.empty())
      Files = expandPath(Given);
    if (Files.empty())
      Owner.child(Key).fail("there is no file " + quote(Text) +
                            ", beside this one or in the current folder");
    All.insert(All.end(), Files.begin(), Files.end());
  }
  return All;
}

using StormOpener = std::function<Rows()>;

/// Opens all the files of an entry of "nodes" or "edges" as one table.
StormOpener blockOpener(const Metadata &Block) {
  const Metadata Format = Block.child("format");
  const std::string Name = data::lowered(Format.child("name").text());
  if (Name != "csv" && Name != "parquet" && Name != "json")
    Format.fail("the format " + quote(Name) +
                " cannot be read; save the table as csv, parquet or json");
  const std::vector<fs::path> Files = findStormFiles(Block, "files");
  if (Files.empty())
    Block.fail("this entry needs the key 'files'");
  const Words Keys = Name == "json" ? data::findJsonHeadings(Files) : Words();
  std::vector<StormOpener> Parts;
  for (const fs::path &File : Files)
    Parts.emplace_back([=] {
      if (Name == "csv")
        return openSeparated(File, Format.text("separator", ","),
                             Format.place());
      return Name == "json" ? data::openJsonLines(File, Keys)
                            : openParquet(File);
    });
  if (Parts.size() == 1)
    return Parts.front();
  return [=] { return concatenate(Files.front().parent_path(), Parts); };
}

size_t requireStormColumn(const RowSource &Table, const std::string &Heading) {
  if (const auto Column = findColumn(Table, Heading))
    return *Column;
  throw Error(fmt::format("{}: there is no column {}, which the configuration "
                          "calls for; the columns are {}",
                          Table.Origin, quote(Heading),
                          data::listNames(Table.Headings)));
}

std::vector<size_t> requireStormColumns(const RowSource &Table,
                                        const Words &Headings) {
  std::vector<size_t> Columns;
  for (const std::string &Heading : Headings)
    Columns.push_back(requireStormColumn(Table, Heading));
  return Columns;
}

/// A node's id or an edge's ends.
Words keyOfRow(const RowSource &In, std::span<const size_t> Columns) {
  Words Key;
  std::string Scratch;
  for (const size_t Column : Columns)
    Key.emplace_back(cellText(In.Cells[Column], Scratch).value_or(""));
  return Key;
}

std::string joinKey(const Words &Key) {
  return fmt::format("{}", fmt::join(Key, "\n"));
}

/// A line with an id, or with a list of two.
Words parseListedKey(const data::CsvParser &Parser) {
  const auto Line = nlohmann::json::parse(Parser.cells().front().text(),
                                          nullptr, /*allow_exceptions=*/false);
  Words Key;
  if (Line.is_discarded() || Line.is_object())
    return Key;
  for (const nlohmann::json &Id : Line)
    Key.push_back(Id.is_string() ? Id.get<std::string>() : Id.dump());
  return Key;
}

/// The split of "custom_split_filenames".
class StormLists {
public:
  StormLists(const Metadata &Lists, size_t KeyWidth) {
    for (const auto &[Name, Part] : {std::pair("train", data::Split::Train),
                                     {"valid", data::Split::Validation},
                                     {"test", data::Split::Test}}) {
      for (const fs::path &File : findStormFiles(Lists, Name)) {
        if (extensionOf(File) == ".parquet")
          readTable(File, Lists, KeyWidth, Part);
        else
          readLines(File, KeyWidth, Part);
      }
    }
    if (Overlapped)
      note(Lists.place() + ": some rows are in more than one list; each goes "
                           "to the last of train, valid and test that has it");
  }

  data::Split find(const Words &Key) const {
    const auto Found = Splits.find(joinKey(Key));
    return Found == Splits.end() ? data::Split::None : Found->second;
  }

  /// How many of the listed keys no row of `Table` has.
  size_t countAbsent(RowSource &Table, const Words &Headings) const {
    const std::vector<size_t> Columns = requireStormColumns(Table, Headings);
    auto Absent = Splits;
    while (Table.next())
      Absent.erase(joinKey(keyOfRow(Table, Columns)));
    return Absent.size();
  }

private:
  void add(const Words &Key, data::Split Part) {
    data::Split &Slot = Splits[joinKey(Key)];
    Overlapped |= Slot != data::Split::None && Slot != Part;
    Slot = Part;
  }

  void readTable(const fs::path &File, const Metadata &Lists, size_t KeyWidth,
                 data::Split Part) {
    if (Lists.texts("column").size() != KeyWidth)
      Lists.fail("'column' must name the column of a node's id, or the two of "
                 "an edge's ends");
    const Rows List = openParquet(File);
    for (const auto Columns = requireStormColumns(*List, Lists.texts("column"));
         List->next();)
      add(keyOfRow(*List, Columns), Part);
  }

  void readLines(const fs::path &File, size_t KeyWidth, data::Split Part) {
    for (data::CsvParser Parser(File, WholeLines); nextFilled(Parser);) {
      const Words Key = parseListedKey(Parser);
      if (Key.size() != KeyWidth)
        throw Error(Parser.place() + ": a line must hold a node's id in JSON, "
                                     "or a list of an edge's two ends");
      add(Key, Part);
    }
  }

  std::unordered_map<std::string, data::Split> Splits;
  bool Overlapped = false;
};

/// Gives a row's split from its key.
using StormSplitter = std::function<data::Split(Words Key)>;

/// GraphStorm draws such a split afresh each time. This one follows the ids,
/// and keeps an edge with its reverse. Null if a trainer's own will do.
StormSplitter splitByShares(const Metadata &Label) {
  std::vector<double> Shares;
  for (const std::string &Text : Label.texts("split_pct"))
    Shares.push_back(data::parseNumber(Text).value_or(data::Number{-1}).Value);
  if (Shares.empty() || Shares == std::vector{0.8, 0.1, 0.1})
    return nullptr;
  constexpr double Whole = 1 + 1e-6;
  if (Shares.size() != 3 || std::ranges::min(Shares) < 0 ||
      !(Shares[0] + Shares[1] + Shares[2] <= Whole))
    Label.fail("'split_pct' must be three shares that add up to at most 1");
  return [Shares](Words Key) {
    std::ranges::sort(Key);
    double Draw = static_cast<double>(hashBytes(joinKey(Key))) * 0x1p-64;
    for (size_t I = 0; I < Shares.size(); ++I)
      if ((Draw -= Shares[I]) < 0)
        return static_cast<data::Split>(I + 1);
    return data::Split::None;
  };
}

/// A node or edge type. Its entries are columns of the same rows.
struct StormSet {
  plan::Table Shape;
  std::vector<Metadata> Blocks;

  bool isEdges() const { return Shape.Kind == plan::TableKind::Edges; }
  Words keyHeadings() const {
    return isEdges() ? Words{"src", "dst"} : Words{"id"};
  }
};

struct StormTask {
  size_t Set;
  Metadata Label;
};

/// Chooses the columns of a set's entries, and names them.
class StormColumns {
public:
  /// `Target` is the label that becomes `y`, and others are left out. With
  /// `AllLabels`, each keeps its name.
  StormColumns(const StormSet &Set, std::string Target, bool AllLabels,
               Layout &Out)
      : Set(Set), Target(std::move(Target)), AllLabels(AllLabels), Out(Out) {
    for (const Metadata &Block : Set.Blocks)
      addBlock(Block);
    if (Set.isEdges() && KeyColumns.empty())
      Set.Blocks.front().fail(
          "this relation needs 'source_id_col' and 'dest_id_col'");
  }

  StormOpener opener() const {
    return [Parts = Parts, Picked = Picked, Headings = Headings,
            Keys = KeyColumns] {
      std::vector<Rows> Opened;
      for (const StormOpener &Open : Parts)
        Opened.push_back(Open());
      return mapRows(data::joinColumns(std::move(Opened)), Headings,
                     [=](const RowSource &In, std::span<Cell> Cells) {
                       checkSameRow(In, Keys);
                       for (size_t I = 0; I < Picked.size(); ++I)
                         Cells[I] = In.Cells[Picked[I]];
                       return true;
                     });
    };
  }

private:
  static void checkSameRow(const RowSource &In,
                           const std::vector<std::vector<size_t>> &Keys) {
    for (size_t I = 1; I < Keys.size(); ++I)
      if (keyOfRow(In, Keys[I]) != keyOfRow(In, Keys[0]))
        throw Error(fmt::format("{}: this row has other ids than {}; the files "
                                "of one type must have the same rows, in the "
                                "same order",
                                In.place(Keys[I][0]), In.place(Keys[0][0])));
  }

  /// Takes a column of the current entry, unless it already has a use.
  void pick(const RowSource &Table, const std::string &Column,
            const std::string &Name) {
    const size_t Position = requireStormColumn(Table, Column);
    if (!Seen.insert(Position).second || Name.empty())
      return;
    Picked.push_back(Offset + Position);
    Headings.push_back(Name);
  }

  void addKeys(const Metadata &Block, const RowSource &Table) {
    const Words Keys = Set.isEdges() ? Words{"source_id_col", "dest_id_col"}
                                     : Words{"node_id_col"};
    if (!Block.has(Keys[0]))
      return;
    std::vector<size_t> &Columns = KeyColumns.emplace_back();
    for (size_t I = 0; I < Keys.size(); ++I) {
      const std::string Column = Block.child(Keys[I]).text();
      pick(Table, Column, KeyColumns.size() == 1 ? Set.keyHeadings()[I] : "");
      Columns.push_back(Offset + requireStormColumn(Table, Column));
    }
  }

  void addLabel(const Metadata &Label, const RowSource &Table) {
    const std::string Column = Label.text("label_col", "");
    if (Column.empty())
      return;
    if (Column != Target && !AllLabels)
      note(fmt::format("{}: column {} is left out, as another task's label",
                       Table.Origin, quote(Column)));
    pick(Table, Column, Column == Target ? "y" : (AllLabels ? Column : ""));
  }

  void addFeature(const Metadata &Feature, const RowSource &Table) {
    const Words Columns = Feature.texts("feature_col");
    if (Columns.empty())
      Feature.fail("this entry needs the key 'feature_col'");
    const std::string Name = Feature.text("feature_name", Columns[0]);
    const bool Transformed = Feature.has("transform");
    const std::string Transform =
        Transformed ? Feature.child("transform").text("name", "no-op")
                    : "no-op";
    const bool Names = Transform == "to_categorical";
    // A gap in the numbering would cut the field short.
    const bool Joined =
        !Names && std::ranges::none_of(Columns, [&](const std::string &Each) {
          return Seen.contains(requireStormColumn(Table, Each));
        });
    for (size_t I = 0; I < Columns.size(); ++I) {
      std::string Heading = Joined ? fmt::format("{}_{}", Name, I) : Columns[I];
      Heading = Columns.size() == 1 ? Name : Heading;
      pick(Table, Columns[I], Heading);
      if (Names && !Feature.child("transform").has("separator"))
        Out.Named.emplace(Set.Shape.Name, data::plainName(Heading));
    }
    if (!Names && Transform != "no-op")
      note(fmt::format("{}: {} is imported as it is, without the transform {}",
                       Feature.place(), quote(Name), quote(Transform)));
  }

  void addBlock(const Metadata &Block) {
    const Rows Table = Parts.emplace_back(blockOpener(Block))();
    Table->freezeHeadings();
    Seen.clear();
    addKeys(Block, *Table);
    for (const Metadata &Label : Block.list("labels"))
      addLabel(Label, *Table);
    for (const Metadata &Feature : Block.list("features"))
      addFeature(Feature, *Table);
    Words Unlisted;
    for (size_t I = 0; I < Table->Headings.size(); ++I)
      if (!Seen.contains(I) && !data::isIndexHeading(Table->Headings[I]))
        Unlisted.push_back(Table->Headings[I]);
    if (!Unlisted.empty())
      note(fmt::format("{}: left out, as the configuration does not list them: "
                       "{}",
                       Table->Origin, data::listNames(Unlisted)));
    Offset += Table->Headings.size();
  }

  const StormSet &Set;
  std::string Target;
  bool AllLabels;
  Layout &Out;
  std::vector<StormOpener> Parts;
  /// Positions count over all the entries, side by side.
  std::vector<size_t> Picked;
  Words Headings;
  std::vector<std::vector<size_t>> KeyColumns;
  /// Where the current entry's columns start, and which of them have a use.
  size_t Offset = 0;
  std::set<size_t> Seen;
};

StormOpener withTaskSplit(StormOpener Open, const StormSet &Set,
                          const Metadata &Label) {
  const Words Keys = Set.keyHeadings();
  StormSplitter Splitter;
  if (Label.has("custom_split_filenames")) {
    const Metadata Entry = Label.child("custom_split_filenames");
    const auto Lists = std::make_shared<StormLists>(Entry, Keys.size());
    if (const size_t Absent = Lists->countAbsent(*Open(), Keys); Absent > 0)
      warn(fmt::format("{}: {} of the listed rows are not in {}", Entry.place(),
                       Absent, quote(Set.Shape.Name)));
    Splitter = [Lists](const Words &Key) { return Lists->find(Key); };
  } else if (!findColumn(*Open(), "train_mask")) {
    Splitter = splitByShares(Label);
  }
  if (!Splitter)
    return Open;
  return [=, Open = std::move(Open)] {
    Rows Table = Open();
    const std::vector<size_t> Columns = findColumn(*Table, Keys[0])
                                            ? requireStormColumns(*Table, Keys)
                                            : std::vector<size_t>();
    return prependColumn(
        withMasksAsSplit(std::move(Table), /*Keep=*/false), "split",
        [=, Row = int64_t{0}](const RowSource &In) mutable {
          return Cell::of(
              spell(Splitter(Columns.empty() ? Words{std::to_string(Row++)}
                                             : keyOfRow(In, Columns))));
        });
  };
}

std::vector<StormSet> listStormSets(const Metadata &Config) {
  std::vector<StormSet> Sets;
  const auto Add = [&](const plan::Table &Shape, const Metadata &Block) {
    auto Found = std::ranges::find_if(Sets, [&](const StormSet &Set) {
      return std::tie(Set.Shape.Name, Set.Shape.Source,
                      Set.Shape.Destination) ==
             std::tie(Shape.Name, Shape.Source, Shape.Destination);
    });
    if (Found == Sets.end())
      Found = Sets.insert(Found, {Shape});
    Found->Blocks.push_back(Block);
  };
  for (const Metadata &Block : Config.list("nodes"))
    Add(nodeSet(identifierFor(Block.child("node_type").text())), Block);
  for (const Metadata &Block : Config.list("edges")) {
    const Words Type = Block.texts("relation");
    if (Type.size() != 3)
      Block.fail("a relation is a list of a source type, a name and a "
                 "destination type");
    Add(edgeSet(identifierFor(Type[1]), identifierFor(Type[0]),
                identifierFor(Type[2])),
        Block);
  }
  std::vector<plan::Table> Shapes;
  for (const StormSet &Set : Sets)
    Shapes.push_back(Set.Shape);
  for (StormSet &Set : Sets)
    Set.Shape = nameRelation(Set.Shape, Shapes);
  return Sets;
}

std::optional<StormTask> chooseStormTask(const Metadata &Config,
                                         std::span<const StormSet> Sets,
                                         const std::string &Asked) {
  std::vector<StormTask> Tasks;
  Words Names;
  for (size_t I = 0; I < Sets.size(); ++I) {
    for (const Metadata &Block : Sets[I].Blocks) {
      for (const Metadata &Label : Block.list("labels")) {
        if (Label.child("task_type").text().starts_with("reconstruct"))
          continue;
        Tasks.push_back({I, Label});
        Names.push_back(Sets[I].Shape.Name +
                        (Label.has("label_col")
                             ? "." + Label.child("label_col").text()
                             : ""));
      }
    }
  }
  const auto Chosen = chooseSplit(Config.place(), Names, Asked);
  return Chosen ? std::optional(Tasks[*Chosen]) : std::nullopt;
}

} // namespace

bool isGraphStorm(const fs::path &Path) {
  return !findStormConfigs(Path).empty();
}

void readGraphStorm(const fs::path &Path, const LayoutOptions &Options,
                    Layout &Out) {
  const std::vector<fs::path> Files =
      isFolder(Path) ? findStormConfigs(Path) : std::vector{Path};
  if (Files.size() != 1)
    throw Error(fmt::format("{}: there are {} configurations for GraphStorm's "
                            "gconstruct; name the .json file to import",
                            Path.string(), Files.size()));
  const Metadata Config(Files.front());
  if (!Config.has("nodes"))
    Config.fail("gconstruct's configuration needs the key 'nodes'; that of "
                "GSProcessing cannot be read");
  const std::vector<StormSet> Sets = listStormSets(Config);
  const auto Task = chooseStormTask(Config, Sets, Options.Split);
  for (size_t I = 0; I < Sets.size(); ++I) {
    const bool HasTask = Task && Task->Set == I;
    StormOpener Open =
        StormColumns(Sets[I], HasTask ? Task->Label.text("label_col", "") : "",
                     /*AllLabels=*/!Task, Out)
            .opener();
    if (HasTask)
      Open = withTaskSplit(std::move(Open), Sets[I], Task->Label);
    Out.add(Sets[I].Shape, [Open, Keep = Options.Split != "none"] {
      return withMasksAsSplit(Open(), Keep);
    });
  }
}

} // namespace gnnc::importer
