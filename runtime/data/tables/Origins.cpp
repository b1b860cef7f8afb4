#include "runtime/data/tables/Origins.h"

#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <fnmatch.h>

namespace gnnc::data {
namespace {

/// A table whose columns are another's, some of them rewritten, and then those
/// that `join` adds.
class RewrittenRows final : public RowSource {
public:
  explicit RewrittenRows(Rows Source) : Input(std::move(Source)) {
    Origin = Input->Origin;
    Headings = Input->Headings;
    RowCount = Input->RowCount;
    DecimalCommas = Input->DecimalCommas;
    Cells.resize(Headings.size());
  }

  /// Gives column `Position` the texts of the input's columns `From`, with a
  /// `|` between them. With none it holds the row's number.
  void join(size_t Position, std::vector<size_t> From,
            const CellRewriter &Rule) {
    Cells.resize(Headings.size());
    Derived.push_back({Position, std::move(From), Rule});
  }

  /// The input itself, if headings are all that differs.
  static Rows simplest(std::unique_ptr<RewrittenRows> Table) {
    if (!Table->Derived.empty() || Table->Keep)
      return Table;
    Table->Input->Headings = std::move(Table->Headings);
    return std::move(Table->Input);
  }

  bool next() override {
    while (Input->next()) {
      fill();
      if (!Keep || Keep(*this))
        return true;
    }
    return false;
  }

  std::string place(size_t Column) const override {
    const auto Found = std::ranges::find(Derived, Column, &Rewrite::Position);
    if (Found == Derived.end())
      return Input->place(Column);
    return Input->place(Found->From.empty() ? 0 : Found->From.front());
  }

  void select(const std::vector<bool> &Wanted) override {
    std::vector<bool> Inner(Wanted.begin(),
                            Wanted.begin() + std::ssize(Input->Headings));
    for (Rewrite &Each : Derived) {
      Each.IsWanted = Wanted[Each.Position] || Each.Position == Deciding;
      for (const size_t Column : Each.From)
        Inner[Column] = Inner[Column] || Each.IsWanted;
    }
    Input->select(Inner);
  }

  std::function<bool(const RowSource &)> Keep;
  /// The column that `Keep` looks at.
  std::optional<size_t> Deciding;

private:
  struct Rewrite {
    size_t Position;
    std::vector<size_t> From;
    CellRewriter Rule;
    bool IsWanted = true;
    std::string Text;
  };

  void fill() {
    ++Row;
    std::ranges::copy(Input->Cells, Cells.begin());
    for (Rewrite &Each : Derived)
      if (Each.IsWanted)
        Cells[Each.Position] = cellOf(Each);
  }

  Cell cellOf(Rewrite &Column) {
    if (Column.From.empty())
      return Cell::of(&Row);
    if (Column.From.size() == 1)
      return Column.Rule.rewrite(*Input, Column.From.front());
    Column.Text.clear();
    for (const size_t Part : Column.From) {
      const std::string_view Text =
          cellText(Column.Rule.rewrite(*Input, Part), Scratch).value_or("");
      if (Text.empty())
        return {};
      for (const char C : Text)
        Column.Text.append(C == '|' || C == '\\' ? 1 : 0, '\\') += C;
      Column.Text += '|';
    }
    Column.Text.pop_back();
    return Cell::of(Column.Text);
  }

  Rows Input;
  std::vector<Rewrite> Derived;
  int64_t Row = -1;
  std::string Scratch;
};

bool holdsIds(std::string_view Name) {
  return Name == "id" || Name == "src" || Name == "dst" || Name == "graph";
}

/// Gives an opened table the columns that a set asks for.
class ColumnMapper {
public:
  ColumnMapper(Rows Input, const plan::Table &Set)
      : Result(std::make_unique<RewrittenRows>(std::move(Input))), Set(Set),
        Origin(Set.Origin) {
    // The input's own headings may yet be replaced, so it cannot be frozen.
    Original.Origin = Result->Origin;
    Original.Headings = Result->Headings;
    Original.freezeHeadings();
  }

  Rows run() {
    hideColumns();
    for (const auto &[Name, From] : Origin.Columns)
      mapColumns(Name, From);
    for (const plan::Field &Field : Set.Fields)
      for (const size_t Column : Mapped.contains(Field.Name)
                                     ? Mapped.at(Field.Name)
                                     : columnsCalled(Field.Name))
        Rules.insert_or_assign(Column, CellRewriter(styleOf(Origin, Field)));
    for (size_t Column = 0; Column < Result->Headings.size(); ++Column)
      addRewrite(Column);
    return RewrittenRows::simplest(std::move(Result));
  }

private:
  struct Header final : RowSource {
    bool next() override { return false; }
    std::string place(size_t) const override { return Origin; }
  };

  /// The column `Heading`, or else its numbered columns.
  std::vector<size_t> columnsCalled(const std::string &Heading) const {
    if (const auto Column = findColumn(Original, Heading))
      return {*Column};
    return findNumberedColumns(Original, Heading);
  }

  /// Those whose names go to others, and those that are skipped and no field.
  void hideColumns() {
    std::set<std::string> Taken;
    for (const auto &Entry : Origin.Columns)
      Taken.insert(plainName(Entry.first));
    for (std::string &Heading : Result->Headings)
      if (Taken.contains(plainName(Heading)))
        Heading = SkippedHeading;
    for (const plan::Field &Field : Set.Fields)
      if (!Origin.Columns.contains(Field.Name))
        for (const size_t Column : columnsCalled(Field.Name))
          Claimed.insert(Column);
    for (const std::string &Heading : Origin.Skipped)
      for (const size_t Column : columnsCalled(Heading))
        if (!Claimed.contains(Column))
          Result->Headings[Column] = SkippedHeading;
  }

  /// Takes over the input's column if that can be done, or else adds one.
  size_t place(const std::string &Heading, std::vector<size_t> From) {
    if (From.size() == 1 && Claimed.insert(From.front()).second) {
      Result->Headings[From.front()] = Heading;
      return From.front();
    }
    Added[Result->Headings.size()] = std::move(From);
    Result->Headings.push_back(Heading);
    return Result->Headings.size() - 1;
  }

  void mapColumns(const std::string &Name,
                  const std::vector<std::string> &From) {
    std::vector<size_t> &Positions = Mapped[Name];
    std::vector<size_t> Parts;
    for (const std::string &Heading : From) {
      if (const auto Column = findColumn(Original, Heading)) {
        Parts.push_back(*Column);
        continue;
      }
      if (holdsIds(Name) || Name == "split")
        return refuseIfNeeded(Name, Heading);
      for (const size_t Column : findNumberedColumns(Original, Heading))
        Positions.push_back(
            place(fmt::format("{}_{}", Name, Positions.size()), {Column}));
      if (Positions.empty())
        return refuseIfNeeded(Name, Heading);
    }
    if (!Parts.empty())
      Positions.push_back(place(Name, Parts));
  }

  /// Whether a label or a split may be absent is for the table's reader to say.
  void refuseIfNeeded(const std::string &Name,
                      const std::string &Heading) const {
    const auto Field = std::ranges::find(Set.Fields, Name, &plan::Field::Name);
    if (Name == "split" ||
        (Field != Set.Fields.end() && (Field->Label || !Field->Used)))
      return;
    throw Error(fmt::format(
        "{}: there is no column {}, which the model takes as the {} of '{}'; "
        "the columns are {}",
        Original.Origin, quote(Heading),
        Name == "id" ? "key" : "'" + Name + "'", Set.Name,
        listNames(Original.Headings)));
  }

  void addRewrite(size_t Column) {
    const std::string Plain = plainName(Result->Headings[Column]);
    CellRewriter Rule;
    if (Rules.contains(Column))
      Rule = Rules.at(Column);
    else if (Plain == "split")
      Rule = CellRewriter::ofSplit(Origin);
    else if (!holdsIds(Plain))
      Rule = CellRewriter({Origin.Style.Missing});
    if (Added.contains(Column))
      Result->join(Column, Added.at(Column), Rule);
    else if (Rule.changesCells())
      Result->join(Column, {Column}, Rule);
  }

  std::unique_ptr<RewrittenRows> Result;
  const plan::Table &Set;
  const plan::TableOrigin &Origin;
  Header Original;
  /// The input's columns that stand under a name that is wanted.
  std::set<size_t> Claimed;
  /// The result's columns for each name that the origin gives.
  std::map<std::string, std::vector<size_t>> Mapped;
  /// By the result's column.
  std::map<size_t, std::vector<size_t>> Added;
  std::map<size_t, CellRewriter> Rules;
};

/// Asks for the columns by the file's own headings too.
Request translate(Request Wanted, const plan::TableOrigin &Origin) {
  for (const auto &[Name, From] : Origin.Columns) {
    std::ranges::copy(From, std::back_inserter(Wanted.Columns));
    if (std::erase(Wanted.Keys, Name) > 0)
      std::ranges::copy(From, std::back_inserter(Wanted.Keys));
  }
  if (!Origin.Header.empty())
    Wanted.Header = Origin.Header;
  return Wanted;
}

bool matchesTable(const std::string &Glob, const TableSource &Table) {
  const auto Matches = [&](const std::string &Name) {
    return Name == Glob || fnmatch(Glob.c_str(), Name.c_str(), 0) == 0;
  };
  return Matches(Table.Name) || Matches(Table.File.filename());
}

const plan::Table &ownerOf(const plan::Model &Model, const plan::Table &Edges) {
  return *std::ranges::find(Model.Tables, Edges.Source, &plan::Table::Name);
}

/// Presents the rows of `Owner` as edges from each to the id that it names.
TableSource followForeignKey(const TableSource &Table, const plan::Table &Owner,
                             plan::Table Edges) {
  plan::TableOrigin &Origin = Edges.Origin;
  Origin.Header = Owner.Origin.Header;
  std::ranges::copy(Owner.Origin.Style.Missing,
                    std::back_inserter(Origin.Style.Missing));
  if (Origin.Style.DateFormat.empty())
    Origin.Style.DateFormat = Owner.Origin.Style.DateFormat;
  Origin.Columns["dst"] = Origin.ForeignKey;
  Origin.Columns["src"] = {};
  Origin.Columns.try_emplace("split");
  if (Owner.Origin.Columns.contains("id"))
    Origin.Columns["id"] = Owner.Origin.Columns.at("id");
  const auto Open = [Inner = followOrigin(Table, Edges),
                     Edges](Request Wanted) {
    std::set<std::string> Shown{"dst", "split"};
    for (const plan::Field &Field : Edges.Fields)
      Shown.insert(plainName(Field.Name));
    Wanted.Columns.emplace_back("id");
    Wanted.Keys = {"id", "graph"};
    Wanted.Everything = false;
    auto Result = std::make_unique<RewrittenRows>(Inner.Open(Wanted));
    const auto Id = findColumn(*Result, "id");
    const size_t Key = findColumn(*Result, "dst").value_or(0);
    for (std::string &Heading : Result->Headings) {
      const std::string Plain = plainName(Heading);
      const auto Numbered = splitNumbered(Plain);
      if (!Shown.contains(Plain) &&
          !(Numbered && Shown.contains(std::string(Numbered->first))))
        Heading = SkippedHeading;
    }
    Result->Headings.emplace_back("src");
    Result->join(Result->Headings.size() - 1,
                 Id ? std::vector{*Id} : std::vector<size_t>(), CellRewriter());
    Result->join(Key, {Key}, CellRewriter::ofForeignKey(Edges.Origin));
    Result->Deciding = Key;
    Result->RowCount.reset();
    Result->Keep = [Key, Scratch = std::string()](const RowSource &In) mutable {
      return cellText(In.Cells[Key], Scratch) != "";
    };
    return Rows(std::move(Result));
  };
  return {Edges.Name, Open, Table.File};
}

} // namespace

bool isSkipped(const plan::Model &Model, const TableSource &Table) {
  return std::ranges::any_of(Model.SkippedFiles, [&](const std::string &Glob) {
    return matchesTable(Glob, Table);
  });
}

const TableSource *findOrigin(const DataSource &Files, const plan::Model &Model,
                              const plan::Table &Set) {
  if (!Set.Origin.ForeignKey.empty())
    return findOrigin(Files, Model, ownerOf(Model, Set));
  const std::string &Name = Set.Origin.File;
  if (Name.empty()) {
    const TableSource *Own = Files.find(Set.Name);
    return Own != nullptr && isSkipped(Model, *Own) ? nullptr : Own;
  }
  std::vector<std::string> All, Matching;
  for (const TableSource &Table : Files.Tables) {
    if (Table.Name == Name)
      return &Table;
    All.push_back(Table.Name);
    if (matchesTable(Name, Table))
      Matching.push_back(Table.Name);
  }
  // The next export may be packed, or in another format.
  const TableSource *Found = Files.find(
      Matching.size() == 1 ? Matching[0] : Name.substr(0, Name.find('.')));
  if (Found == nullptr || Matching.size() > 1)
    throw Error(fmt::format("{}: the model reads '{}' from {}, but {} {}",
                            Files.Origin, Set.Name, quote(Name),
                            Matching.empty() ? "the tables are"
                                             : "that could be any of",
                            listNames(Matching.empty() ? All : Matching)));
  return Found;
}

TableSource followOrigin(const TableSource &Table, const plan::Table &Set) {
  const auto Open = [Inner = Table.Open, Set](const Request &Wanted) {
    Rows Input = Inner(translate(Wanted, Set.Origin));
    if (!Set.Origin.Header.empty() && Input->Headings != Set.Origin.Header &&
        Input->Headings.size() == Set.Origin.Header.size())
      Input->Headings = Set.Origin.Header;
    return ColumnMapper(std::move(Input), Set).run();
  };
  return {Set.Name, Open, Table.File};
}

DataSource followOrigins(const DataSource &Files, const plan::Model &Model) {
  DataSource Result{Files.Origin};
  for (const plan::Table &Set : Model.Tables)
    if (const TableSource *Table = findOrigin(Files, Model, Set))
      Result.Tables.push_back(
          Set.Origin.ForeignKey.empty()
              ? followOrigin(*Table, Set)
              : followForeignKey(*Table, ownerOf(Model, Set), Set));
  return Result;
}

Rows filterRows(Rows Input, std::function<bool(const RowSource &)> Keep) {
  auto Result = std::make_unique<RewrittenRows>(std::move(Input));
  Result->RowCount.reset();
  Result->Keep = std::move(Keep);
  return Result;
}

} // namespace gnnc::data
