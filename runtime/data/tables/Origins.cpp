#include "runtime/data/tables/Origins.h"

#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gnnc::data {
namespace {

/// A table whose columns are another's, some of them rewritten, and then those
/// that `join` adds.
class RewrittenRows final : public RowSource {
public:
  explicit RewrittenRows(Rows Source) : Input(std::move(Source)) {
    Origin = Input->Origin;
    Headings = Input->Headings;
    FileHeadings = Input->fileHeadings();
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
    Table->Input->renameColumns(std::move(Table->Headings));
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

  std::string fileHeading(size_t Column) const override {
    const auto Found = std::ranges::find(Derived, Column, &Rewrite::Position);
    if (Found == Derived.end())
      return Input->fileHeading(Column);
    std::string Joined;
    for (const size_t Part : Found->From)
      Joined += (Joined.empty() ? "" : "|") + Input->fileHeading(Part);
    return Joined;
  }

  void select(const std::vector<bool> &Wanted) override {
    std::vector<bool> Inner(Wanted.begin(),
                            Wanted.begin() + std::ssize(Input->Headings));
    if (Deciding)
      Inner[*Deciding] = true;
    for (Rewrite &Each : Derived) {
      Each.IsWanted = Wanted[Each.Position];
      for (const size_t Column : Each.From)
        Inner[Column] = Inner[Column] || Each.IsWanted;
    }
    Input->select(Inner);
  }

  std::function<bool(const RowSource &)> Keep;
  /// The input's column that `Keep` looks at.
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
  ColumnMapper(Rows Input, const plan::Table &Set, const Request &Wanted)
      : Original(*Input),
        Result(std::make_unique<RewrittenRows>(std::move(Input))), Set(Set),
        Origin(Set.Origin), Wanted(Wanted) {
    Original.freezeHeadings();
    for (const plan::Field &Field : Set.Fields)
      Fields[Field.Name] = &Field;
  }

  Rows run() {
    claimColumns();
    hideColumns();
    for (const auto &[Name, From] : Origin.Columns)
      mapColumns(Name, From);
    for (const plan::Field &Field : Set.Fields) {
      const std::vector<size_t> &Columns = Mapped[Field.Name];
      for (const size_t Column : Columns)
        Rules.insert_or_assign(
            Column, CellRewriter::ofField(Origin, Field, Columns.size()));
    }
    for (size_t Column = 0; Column < Result->Headings.size(); ++Column)
      addRewrite(Column);
    return RewrittenRows::simplest(std::move(Result));
  }

private:
  /// Those that keep their headings. A field or a foreign key may read an id's
  /// column, but does not take it away.
  void claimColumns() {
    for (const plan::Field &Field : Set.Fields)
      if (!Origin.Columns.contains(Field.Name))
        for (const size_t Column :
             Mapped[Field.Name] = findColumns(Original, Field.Name))
          Claimed.insert(Column);
    for (const auto &[Name, From] : Origin.Columns) {
      if (From.size() != 1 || !(Fields.contains(Name) || isForeignKey(Name)))
        continue;
      const std::string Role = plainName(From.front());
      if (holdsIds(Role) && !Origin.Columns.contains(Role))
        if (const auto Column = findColumn(Original, Role))
          Shared.insert(*Column);
    }
  }

  /// Those whose names go to others, and those that are skipped and no field.
  void hideColumns() {
    const auto Hide = [&](size_t Column) {
      if (!Claimed.contains(Column))
        Result->Headings[Column] = SkippedHeading;
    };
    std::set<std::string> Taken, Stems;
    for (const auto &Entry : Origin.Columns) {
      Taken.insert(plainName(Entry.first));
      if (Fields.contains(Entry.first))
        Stems.insert(plainName(Entry.first));
    }
    for (size_t Column = 0; Column < Original.Headings.size(); ++Column) {
      const std::string Plain = plainName(Original.Headings[Column]);
      if (Taken.contains(Plain) || hasStem(Plain, Stems))
        Hide(Column);
    }
    for (const std::string &Heading : Origin.Skipped)
      std::ranges::for_each(findColumns(Original, Heading), Hide);
  }

  bool isForeignKey(const std::string &Name) const {
    return Name == "dst" && !Origin.ForeignKey.empty();
  }

  /// Takes over the input's column if that can be done, or else adds one.
  size_t place(const std::string &Heading, std::vector<size_t> From) {
    if (From.size() == 1 && !Shared.contains(From.front()) &&
        Claimed.insert(From.front()).second) {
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
    const auto Field = Fields.find(Name);
    if (Name != "split" && (Field == Fields.end() ||
                            (Field->second->Used && !Field->second->Label)))
      throw Error(describeAbsent(Original, Set, Name, Heading));
  }

  void addRewrite(size_t Column) {
    const std::string Plain = plainName(Result->Headings[Column]);
    CellRewriter Rule;
    if (Plain == "split")
      Rule = CellRewriter::ofSplit(Origin);
    else if (Rules.contains(Column))
      Rule = Rules.at(Column);
    else if (isForeignKey(Plain))
      Rule = CellRewriter::ofForeignKey(Origin, Wanted.KeepsFractions);
    else if (!holdsIds(Plain))
      Rule = CellRewriter({Origin.Style.Missing});
    if (Added.contains(Column))
      Result->join(Column, Added.at(Column), Rule);
    else if (Rule.changesCells())
      Result->join(Column, {Column}, Rule);
  }

  /// The input, which `Result` owns.
  RowSource &Original;
  std::unique_ptr<RewrittenRows> Result;
  const plan::Table &Set;
  const plan::TableOrigin &Origin;
  const Request &Wanted;
  std::map<std::string, const plan::Field *> Fields;
  /// The input's columns that stand under a name that is wanted.
  std::set<size_t> Claimed;
  /// Those that hold ids, and are wanted under another name too.
  std::set<size_t> Shared;
  /// The result's columns for each field, and each role that the origin names.
  std::map<std::string, std::vector<size_t>> Mapped;
  /// By the result's column.
  std::map<size_t, std::vector<size_t>> Added;
  std::map<size_t, CellRewriter> Rules;
};

/// Presents the rows of `Owner` as edges from each to the id that it names.
TableSource followForeignKey(const TableSource &Table, const plan::Table &Owner,
                             plan::Table Edges) {
  plan::TableOrigin &Origin = Edges.Origin;
  Origin.Header = Owner.Origin.Header;
  Origin.Skipped = Owner.Origin.Skipped;
  Origin.Style = styleOfForeignKey(Origin, Owner.Origin);
  Origin.Columns["dst"] = Origin.ForeignKey;
  Origin.Columns["src"] = {};
  if (!listsSplitValues(Origin))
    Origin.Columns.try_emplace("split");
  else
    Origin.Columns.try_emplace("split", std::vector<std::string>{"split"});
  for (const char *Role : {"id", "graph"})
    if (Owner.Origin.Columns.contains(Role))
      Origin.Columns[Role] = Owner.Origin.Columns.at(Role);
  const auto Open = [Inner = followOrigin(Table, Edges), Edges,
                     Keys = requestFor(Owner, {}).Keys](Request Wanted) {
    std::set<std::string> Shown{"dst", "split"};
    for (const plan::Field &Field : Edges.Fields)
      Shown.insert(plainName(Field.Name));
    std::ranges::copy(Keys, std::back_inserter(Wanted.Columns));
    Wanted.Keys = Keys;
    Wanted.Everything = false;
    auto Result = std::make_unique<RewrittenRows>(Inner.Open(Wanted));
    const auto Id = findColumn(*Result, "id");
    const size_t Key = findColumn(*Result, "dst").value_or(0);
    for (std::string &Heading : Result->Headings) {
      const std::string Plain = plainName(Heading);
      if (!Shown.contains(Plain) && !hasStem(Plain, Shown))
        Heading = SkippedHeading;
    }
    Result->Headings.emplace_back("src");
    Result->join(Result->Headings.size() - 1,
                 Id ? std::vector{*Id} : std::vector<size_t>(), CellRewriter());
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

std::string headingOf(const plan::TableOrigin &Origin,
                      const std::string &Name) {
  const auto Named = Origin.Columns.find(Name);
  return Named == Origin.Columns.end() || Named->second.empty()
             ? Name
             : Named->second.front();
}

Request inFileTerms(Request Wanted, const plan::TableOrigin &Origin) {
  for (const auto &[Name, From] : Origin.Columns) {
    std::ranges::copy(From, std::back_inserter(Wanted.Columns));
    if (std::erase(Wanted.Keys, Name) > 0)
      std::ranges::copy(From, std::back_inserter(Wanted.Keys));
  }
  if (!Origin.Header.empty())
    Wanted.Header = Origin.Header;
  return Wanted;
}

std::string describeAbsent(const RowSource &Table, const plan::Table &Set,
                           const std::string &Name,
                           const std::string &Heading) {
  std::string Role = Name == "id" ? "key" : quote(Name);
  if (Name == "dst" && !Set.Origin.ForeignKey.empty())
    Role = "foreign key";
  return fmt::format("{}: there is no column {}, which the model takes as the "
                     "{} of '{}'; the columns are {}",
                     Table.Origin, quote(Heading), Role, Set.Name,
                     listNames(Table.fileHeadings()));
}

TableSource followOrigin(const TableSource &Table, const plan::Table &Set) {
  const auto Open = [Inner = Table.Open, Set](const Request &Wanted) {
    Rows Input = Inner(inFileTerms(Wanted, Set.Origin));
    const std::vector<std::string> &Header = Set.Origin.Header;
    const auto HasColumn = [&](const std::string &Name) {
      return findColumn(*Input, Name).has_value();
    };
    // A format that has headings may have the same ones in another order.
    if (Input->Headings.size() == Header.size() && Input->Headings != Header) {
      Input->freezeHeadings();
      if (!std::ranges::all_of(Header, HasColumn))
        Input->renameColumns(Header);
    }
    return ColumnMapper(std::move(Input), Set, Wanted).run();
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
