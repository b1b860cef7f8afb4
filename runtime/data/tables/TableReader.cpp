#include "runtime/data/tables/TableReader.h"

#include "runtime/data/Schema.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/tables/FieldReader.h"
#include "runtime/data/tables/Keys.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

/// A column of another table's ids.
struct Reference {
  size_t Column, Table;
  Array<NodeId> Rows;
};

/// The rows that name no unknown id, and a description of the first that does.
struct KnownEdges {
  Array<uint8_t> Keep;
  std::string FirstFault;
};

/// Whether the set is a foreign key to ids that have a part such as "12.0".
bool namesFractions(const plan::Table &Declared, const Table &Edges,
                    const ReadContext &Context) {
  if (Declared.Origin.ForeignKey.empty())
    return false;
  const Names &Ids = Context.Ids[Edges.DestinationTable].ids();
  for (size_t Row = 0; !Ids.areRowNumbers() && Row < Ids.size(); ++Row)
    for (const std::string_view Part : splitAt(Ids.packed(Row), "|"))
      if (withoutZeroFraction(Part) != Part)
        return true;
  return false;
}

class TableReader {
public:
  TableReader(const TableSource &Source, const plan::Table &Declared,
              size_t Position, ReadContext &Context)
      : Source(Source), Declared(Declared), Context(Context),
        Result(Context.Data.Tables[Position]), Ids(Context.Ids[Position]),
        Wanted(requestFor(Declared, Context.Options)) {
    Wanted.KeepsFractions = namesFractions(Declared, Result, Context);
    Input = Source.Open(Wanted);
    Used.resize(Input->Headings.size());
  }

  /// If dangling edges may be dropped and there are some, it fills nothing and
  /// returns the others.
  std::optional<KnownEdges> run() {
    findColumns();
    try {
      readRows();
      return finish();
    } catch (const CellFault &Fault) {
      throw Error(explain(Fault));
    }
  }

private:
  bool isEdges() const { return Declared.Kind == plan::TableKind::Edges; }
  bool mayDangle() const {
    return isEdges() &&
           (Context.Hooks.Dangling || Declared.Origin.DropsDangling);
  }
  void requireNamedColumn(const std::string &Name) const;
  std::optional<size_t> use(std::string_view Name);
  void addReference(std::string_view Name, int Table);
  void findColumns();
  void checkHasHeader() const;

  std::string_view idAt(size_t Column);
  void readReference(Reference &Column);
  void readSplit(size_t Column);
  void readRow();
  void readRows();

  void finishIds();
  std::optional<CellFault> settleReferences();
  std::string describeUnknown(const Reference &Column) const;
  KnownEdges findKnownEdges(const CellFault &First) const;
  std::optional<KnownEdges> finish();

  Rows reopenAt(int64_t Target) const;
  std::string explain(const CellFault &Fault) const;

  const TableSource &Source;
  const plan::Table &Declared;
  ReadContext &Context;
  Table &Result;
  IdSet &Ids;
  Request Wanted;
  Rows Input;
  std::vector<bool> Used;

  std::optional<size_t> IdColumn, SplitColumn;
  std::vector<Reference> References;
  std::vector<std::unique_ptr<FieldReader>> Fields;
  DecimalMarks Marks;
  Array<Split> Splits;
  bool AnySplit = false;
  /// The current row of `Input`, or at the end their number.
  int64_t Row = 0;
  std::string Scratch;
};

std::optional<size_t> TableReader::use(std::string_view Name) {
  const auto Column = findColumn(*Input, Name);
  if (Column)
    Used[*Column] = true;
  return Column;
}

void TableReader::addReference(std::string_view Name, int Table) {
  const auto Column = use(Name);
  if (!Column)
    throw Error(
        fmt::format("{}: there is no column '{}', but the model declares "
                    "`{}`; the columns are {}",
                    Input->Origin, Name, describe(Declared),
                    listNames(Input->fileHeadings())));
  References.push_back({*Column, static_cast<size_t>(Table)});
}

/// For a column that the `data` block gives another heading.
void TableReader::requireNamedColumn(const std::string &Name) const {
  const auto Named = Declared.Origin.Columns.find(Name);
  if (Named != Declared.Origin.Columns.end() && !Named->second.empty() &&
      data::findColumns(*Input, Name).empty())
    throw Error(describeAbsent(*Input, Declared, Name, Named->second.front()));
}

void TableReader::findColumns() {
  Input->freezeHeadings();
  if (isEdges()) {
    addReference("src", Result.SourceTable);
    addReference("dst", Result.DestinationTable);
  } else {
    IdColumn = use("id");
    if (!IdColumn && Result.ReadFrom)
      Result.ReadFrom->Columns["id"] = {};
  }
  if (Result.GraphTable >= 0)
    addReference("graph", Result.GraphTable);
  if (readsSplit(Declared, Context.Options))
    SplitColumn = use("split");
  if (Context.Options.Labels)
    requireNamedColumn("split");
  for (const plan::Field &Field : Declared.Fields) {
    const std::string Heading = headingOf(Declared.Origin, Field.Name);
    if (!isRead(Field, Context.Options, *Input, Field.Name, Heading))
      continue;
    requireNamedColumn(Field.Name);
    std::vector<size_t> Columns =
        findFieldColumns(*Input, Field, Field.Name, Heading);
    for (const size_t Column : Columns)
      Used[Column] = true;
    Fields.push_back(makeFieldReader(
        {Field, *Input, std::move(Columns), Marks,
         knownSpelling(Context.Options, Declared.Name, Field.Name)}));
  }
  checkHasHeader();
  Input->select(Used);
}

/// With no column to miss, a table would quietly lose its first row.
void TableReader::checkHasHeader() const {
  const auto IsNumber = [](const std::string &Heading) {
    return !Heading.empty() && parseNumber(Heading).has_value();
  };
  // pandas calls the columns of an array 0, 1 and so on.
  bool Numbered = std::ranges::count(Used, true) > 0;
  for (size_t I = 0; Numbered && I < Input->Headings.size(); ++I)
    Numbered = Input->Headings[I] == std::to_string(I);
  if (!Numbered && std::ranges::all_of(Input->Headings, IsNumber))
    throw Error(Input->Origin + ": the first line holds only numbers; a table "
                                "needs a header that names its columns, such "
                                "as 'id'");
}

std::string_view TableReader::idAt(size_t Column) {
  const auto Id = cellText(Input->Cells[Column], Scratch);
  if (!Id || Id->empty())
    throw CellFault{Row, Column,
                    Id ? "is empty, but it must hold an id"
                       : "holds several numbers, but it must hold one id"};
  return *Id;
}

void TableReader::readReference(Reference &Column) {
  const Cell &Value = Input->Cells[Column.Column];
  IdSet &Target = Context.Ids[Column.Table];
  if (Value.Kind == Cell::Type::Integers && Value.Size == 1)
    Target.refer(Value.integer(), Column.Rows);
  else if (Value.isText() && !Value.empty())
    Target.refer(Value.text(), Column.Rows);
  else
    Target.refer(idAt(Column.Column), Column.Rows);
  if (Target.sawUnknown() && !mayDangle())
    if (auto Fault = settleReferences())
      throw std::move(*Fault);
}

void TableReader::readSplit(size_t Column) {
  const auto Value =
      parseSplit(cellText(Input->Cells[Column], Scratch).value_or("[]"));
  if (!Value)
    throw CellFault{Row, Column, NotASplit};
  AnySplit |= *Value != Split::None;
  Splits.append(*Value);
}

void TableReader::readRow() {
  if (IdColumn)
    Ids.define(idAt(*IdColumn));
  for (Reference &Column : References)
    readReference(Column);
  for (const auto &Field : Fields)
    Field->read(Row);
  if (SplitColumn)
    readSplit(*SplitColumn);
}

void TableReader::readRows() {
  constexpr int64_t ProgressRows = 1 << 16;
  for (; Input->next(); ++Row) {
    if (Row == MaxRows)
      throw LimitError(fmt::format("{}: there are over {} rows, which is the "
                                   "limit",
                                   Input->Origin, MaxRows));
    if (Row % ProgressRows == 0 && Context.Hooks.Progress)
      Context.Hooks.Progress(Declared.Name, Row);
    readRow();
  }
  Result.Rows = Row;
}

void TableReader::finishIds() {
  if (IdColumn && Row > 0)
    checkTotalRow(Source, Wanted, Ids.ids()[Row - 1], Row);
  if (!IdColumn) {
    Ids.defineRowNumbers(Row);
  } else if (const auto Repeat = Ids.findRepeat()) {
    throw CellFault{Repeat->Second, *IdColumn,
                    fmt::format("is a duplicate: it is already the id at {}{}",
                                reopenAt(Repeat->First)->place(*IdColumn),
                                Result.GraphTable < 0
                                    ? ""
                                    : "; ids must be unique over all graphs")};
  }
}

std::string TableReader::describeUnknown(const Reference &Column) const {
  const Names &Known = Context.Ids[Column.Table].ids();
  std::string Message = fmt::format("is an unknown id: it is not in '{}', ",
                                    Context.Data.Tables[Column.Table].Name);
  if (Known.size() == 0)
    Message += "which has no rows";
  else if (Known.areRowNumbers())
    Message += fmt::format("whose ids are 0 to {}", Known.size() - 1);
  else
    Message += fmt::format("whose {} ids, such as {}, are compared as text",
                           Known.size(), quote(Known[0]));
  return Message +
         (isEdges() && !mayDangle()
              ? "; `dangling = \"drop\"` in the set leaves such edges out"
              : "");
}

/// Returns the first reference to an unknown id.
std::optional<CellFault> TableReader::settleReferences() {
  std::optional<CellFault> First;
  for (const Reference &Column : References) {
    Context.Ids[Column.Table].settle();
    const NodeId *Unknown = std::ranges::find(Column.Rows, UnknownNode);
    const int64_t At = Unknown - Column.Rows.begin();
    if (Unknown != Column.Rows.end() && (!First || At < First->Row))
      First = CellFault{At, Column.Column, describeUnknown(Column)};
  }
  return First;
}

KnownEdges TableReader::findKnownEdges(const CellFault &First) const {
  KnownEdges Known{Array<uint8_t>(Row), explain(First)};
  for (size_t I = 0; I < Known.Keep.size(); ++I)
    Known.Keep[I] = References[0].Rows[I] != UnknownNode &&
                    References[1].Rows[I] != UnknownNode;
  return Known;
}

std::optional<KnownEdges> TableReader::finish() {
  if (!isEdges())
    finishIds();
  auto Unknown = settleReferences();
  if (Unknown && !mayDangle())
    throw std::move(*Unknown);
  if (Unknown)
    return findKnownEdges(*Unknown);
  for (const auto &Field : Fields)
    Result.Fields.push_back(Field->finish());
  Marks.check(*Input);
  if (AnySplit)
    Result.Splits = std::move(Splits);
  if (isEdges()) {
    Result.Sources = std::move(References[0].Rows);
    Result.Destinations = std::move(References[1].Rows);
  } else if (!References.empty()) {
    Result.Graphs = std::move(References[0].Rows);
  }
  return std::nullopt;
}

Rows TableReader::reopenAt(int64_t Target) const {
  Rows Again = Source.Open(Wanted);
  Again->select(Used);
  skipTo(*Again, Target);
  return Again;
}

/// No line numbers are kept, so a fault that shows late is looked up again.
std::string TableReader::explain(const CellFault &Fault) const {
  return Fault.Row == Row ? describeHere(*Input, Fault)
                          : describeHere(*reopenAt(Fault.Row), Fault);
}

} // namespace

bool isRead(const plan::Field &Declared, const LoadOptions &Options,
            const RowSource &Table, const std::string &Name,
            const std::string &Heading) {
  if (isRequired(Declared, Options))
    return true;
  if (!Declared.servesPrediction())
    return false;
  if (!findColumns(Table, Name).empty())
    return true;
  note(fmt::format("{}: there is no column {}, so all of these labels are "
                   "empty",
                   Table.Origin, quote(Heading)));
  return false;
}

Request requestFor(const plan::Table &Declared, const LoadOptions &Options) {
  Request Wanted;
  if (Declared.Kind == plan::TableKind::Edges)
    Wanted.Keys = {"src", "dst"};
  else
    Wanted.Keys = {"id"};
  if (!Declared.Graphs.empty())
    Wanted.Keys.emplace_back("graph");
  Wanted.Columns = Wanted.Keys;
  Wanted.Columns.emplace_back("split");
  for (const plan::Field &Field : Declared.Fields)
    if (isRequired(Field, Options) || Field.servesPrediction())
      Wanted.Columns.push_back(Field.Name);
  return Wanted;
}

/// `Edges` still has those that dangle.
static void noteEmptyKeys(const plan::Table &Declared, const Table &Edges,
                          const ReadContext &Context) {
  if (Declared.Origin.ForeignKey.empty())
    return;
  const Table &Owner = Context.Data.Tables[Edges.SourceTable];
  if (Edges.Rows < Owner.Rows)
    note(fmt::format("{} is empty in {} of the {} rows of '{}', so those have "
                     "no edge in '{}'",
                     listNames(Declared.Origin.ForeignKey),
                     Owner.Rows - Edges.Rows, Owner.Rows, Owner.Name,
                     Declared.Name));
}

void readTable(const TableSource &Source, const plan::Table &Declared,
               size_t Position, ReadContext &Context) {
  const auto Known = TableReader(Source, Declared, Position, Context).run();
  noteEmptyKeys(Declared, Context.Data.Tables[Position], Context);
  if (!Known)
    return;
  const int64_t Count = std::ranges::count(Known->Keep, 0);
  if (Context.Hooks.Dangling)
    Context.Hooks.Dangling(Declared.Name, Count, Known->FirstFault);
  else
    note(fmt::format(
        "left out {} of the edges of '{}' for a dangling id; the first is {}",
        Count, Declared.Name, Known->FirstFault));
  Context.Thinned.insert(Declared.Name);
  const auto OpenKnown = [&](const Request &Wanted) {
    return filterRows(
        Source.Open(Wanted),
        [&Keep = Known->Keep, Row = size_t{0}](const RowSource &) mutable {
          return Row < Keep.size() && Keep[Row++] != 0;
        });
  };
  const TableSource Thinned{Source.Name, OpenKnown};
  TableReader(Thinned, Declared, Position, Context).run();
}

} // namespace gnnc::data
