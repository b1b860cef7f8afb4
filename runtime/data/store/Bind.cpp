// Fits a store to a model's `data` block.

#include "runtime/abi/EncodedViews.h"
#include "runtime/data/DeclaredTimes.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Graphs.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/PositionalLeaks.h"
#include "runtime/data/Schema.h"
#include "runtime/data/SparseRows.h"
#include "runtime/data/Totals.h"
#include "runtime/data/store/Store.h"
#include "runtime/data/store/StoreFile.h"
#include "runtime/data/store/StoredOrigins.h"
#include "runtime/data/tables/DateColumns.h"
#include "runtime/data/tables/DeclaredSplits.h"
#include "runtime/data/tables/FieldReader.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::data {
namespace {

/// A table's fields as rows, so that a stored field of one kind becomes a
/// declared field of another by the rules of a table folder.
class StoredRows final : public RowSource {
public:
  StoredRows(const std::string &StoreName, const Table &Stored)
      : Stored(Stored) {
    Origin = fmt::format("{}: table {}", StoreName, quote(Stored.Name));
    for (const Field &Column : Stored.Fields)
      Headings.push_back(Column.Name);
    freezeHeadings();
    Cells.resize(Headings.size());
    Integers.resize(Headings.size());
    Reals.resize(Headings.size());
    RowCount = floatRows(Stored);
  }

  void start(std::vector<size_t> Columns, int64_t FirstRow) {
    Wanted = std::move(Columns);
    Row = static_cast<size_t>(FirstRow);
  }

  /// Leaves out wide fields, which would be read in full.
  void select(const std::vector<bool> &Marked) override {
    Wanted.clear();
    for (size_t Column = 0; Column < Marked.size(); ++Column)
      if (Marked[Column] && Stored.Fields[Column].Width == 1)
        Wanted.push_back(Column);
  }

  bool next() override {
    if (Row == static_cast<size_t>(floatRows(Stored)))
      return false;
    for (const size_t Column : Wanted)
      Cells[Column] = Stored.Fields[Column].Rest->empty()
                          ? cellOf(Stored.Fields[Column], Integers[Column])
                          : exactCell(Column);
    ++Row;
    return true;
  }

  std::string place(size_t) const override {
    if (Stored.Kind == plan::TableKind::Edges)
      return fmt::format("{}, row {}", Origin,
                         globalRow(Stored, static_cast<int32_t>(Row - 1)));
    return fmt::format("{}, id {}", Origin, quote((*Stored.Ids)[Row - 1]));
  }

  std::string explain(const CellFault &Fault) {
    start({Fault.Column}, Fault.Row);
    next();
    return describeHere(*this, Fault);
  }

private:
  /// Of a float field that has kept digits that 32 bits lack.
  Cell exactCell(size_t Column) {
    const Field &From = Stored.Fields[Column];
    const auto Width = static_cast<size_t>(From.Width);
    const float *Rounded = &(*From.Floats)[Row * Width];
    const double *Rest = &(*From.Rest)[Row * Width];
    // A double cannot hold every integer.
    if (const long double Exact = static_cast<long double>(*Rounded) + *Rest;
        Width == 1 && std::abs(Exact) > 0x1p53 && std::abs(Exact) < 0x1p63)
      return Cell::of(&(Integers[Column] = static_cast<int64_t>(Exact)));
    Reals[Column].resize(Width);
    for (size_t I = 0; I < Width; ++I)
      Reals[Column][I] = Rounded[I] + Rest[I];
    return Cell::of(Reals[Column].data(), Width);
  }

  Cell cellOf(const Field &Column, int64_t &Integer) const {
    const auto Width = static_cast<size_t>(Column.Width);
    if (Column.Kind == plan::FieldKind::Float)
      return Cell::of(&(*Column.Floats)[Row * Width], Width);
    const bool IsTime = Column.Kind == plan::FieldKind::Time;
    Integer = IsTime ? (*Column.Times)[Row] : (*Column.Categories)[Row];
    if (Integer == (IsTime ? NoTime : NoCategory))
      return {};
    if (!Column.CategoryNames.empty())
      return Cell::of(Column.CategoryNames[Integer]);
    return IsTime && Column.Dated ? Cell::instant(&Integer)
                                  : Cell::of(&Integer);
  }

  const Table &Stored;
  std::vector<size_t> Wanted;
  std::vector<int64_t> Integers;
  std::vector<std::vector<double>> Reals;
  size_t Row = 0;
};

bool categoriesFit(const plan::Field &Declared, const plan::Field &Observed,
                   const Field &Stored, std::optional<Spelling> Known) {
  if (Known == Spelling::Names)
    return Observed.Names;
  if (Observed.Categories > Declared.Categories ||
      (Known == Spelling::Numbers && Observed.Names))
    return false;
  if (!Observed.Names)
    return !Declared.Names;
  return Declared.Names ||
         std::ranges::any_of(Stored.CategoryNames, [](const std::string &Name) {
           return !parseNumber(Name);
         });
}

/// Whether the mapped field can be used as it is.
bool fits(const plan::Field &Declared, const plan::Field &Observed,
          const Field &Stored, std::optional<Spelling> Known) {
  const bool EmptiesFit = !Observed.Label || (Declared.Label && !Declared.Fill);
  return Declared.Kind == Observed.Kind && !holdsText(Declared) && EmptiesFit &&
         widthOf(Declared) == Stored.Width &&
         (Declared.Kind != plan::FieldKind::Category ||
          categoriesFit(Declared, Observed, Stored, Known));
}

/// Whether the `data` block's style would change any of the stored values.
bool isRestyled(const Field &Stored, const CellRewriter &Rule) {
  if (!Rule.changesCells())
    return false;
  if (Stored.Dated)
    return Rule.marksAny(Stored.Times->span());
  if (Stored.Kind != plan::FieldKind::Float)
    return true;
  if (!Stored.Sparse)
    return Rule.marksAny(Stored.Floats->span());
  return Rule.marksAny(Stored.Sparse->Values->span()) ||
         Rule.marksAny(std::array{0.F});
}

/// Runs `Step` on all ranks, and throws on each the first fault of any.
template <typename Function>
void explainFaults(const Dataset &Data, const Table &Stored, StoredRows &Input,
                   const Function &Step) {
  int64_t Row = -1;
  std::string Message;
  try {
    Step();
  } catch (const CellFault &Fault) {
    Row = Fault.Row;
    if (Row >= 0)
      Message = Input.explain(Fault);
  }
  if (const auto First = textOfFirst(Data, Stored, Row, Message))
    throw Error(*First);
}

/// Whether the model takes so much from a field that rounding may show.
bool losesByRounding(const plan::Field &Declared) {
  return !Declared.ReferenceNodes.empty() ||
         std::ranges::any_of(Declared.Shifts, [](const plan::Shift &Each) {
           return plan::isLargeShift(Each.By);
         });
}

Field bindField(const Dataset &Data, StoredRows &Input,
                const StoredTable &Entry, const Table &Stored,
                const plan::Field &Declared, const std::vector<size_t> &Columns,
                const plan::TableOrigin &Origin,
                std::optional<Spelling> Known) {
  Channel &Peers = peersOf(Data, Stored);
  const Field &Mapped = Stored.Fields[Columns.front()];
  if (Mapped.Kind == plan::FieldKind::Float && !Mapped.KeepsDigits &&
      Mapped.Rest->empty() && losesByRounding(Declared))
    note(fmt::format("{}: {} may have been rounded when it was imported; to "
                     "subtract from all its digits, import again with --model",
                     Input.Origin, quote(Mapped.Name)));
  std::vector Rules(Columns.size(),
                    CellRewriter::ofField(Origin, Declared, Columns.size()));
  if (fits(Declared, Entry.Fields[Columns.front()].Observed, Mapped, Known) &&
      !onAnyRank(Peers, isRestyled(Mapped, Rules.front())))
    return Mapped;
  DecimalMarks Marks;
  const auto Reader = makeFieldReader({Declared, Input, Columns, Marks, Known});
  explainFaults(Data, Stored, Input, [&] {
    Input.start(Columns, 0);
    for (int64_t Row = 0; Input.next(); ++Row) {
      for (size_t I = 0; I < Columns.size(); ++I)
        Input.Cells[Columns[I]] = Rules[I].rewrite(Input, Columns[I]);
      Reader->read(Row);
    }
  });
  if (Stored.InPart)
    Reader->share(Peers, Stored);
  Field Converted;
  explainFaults(Data, Stored, Input, [&] { Converted = Reader->finish(); });
  Marks.share(Peers);
  explainFaults(Data, Stored, Input, [&] { Marks.check(Input); });
  Converted.Encodes = Mapped.Encodes;
  return Converted;
}

/// Gives a part's categories and times their rows in the halo. Texts get none,
/// since they become floats.
void completeField(const Dataset &Data, const Table &Rows,
                   const plan::Field &Declared, Field &Column) {
  agreeOnField(Data, Rows, Column);
  if (Declared.Kind == plan::FieldKind::Time)
    fillHalo(Data, Rows, Column.Times);
  if (Declared.Kind != plan::FieldKind::Category)
    return;
  fillHalo(Data, Rows, Column.Categories);
  if (!Rows.InPart || !onAnyRank(*Data.Peers, !Column.FilledRows.empty()))
    return;
  Array<uint8_t> Marks(floatRows(Rows));
  for (const int32_t Row : Column.FilledRows)
    Marks[Row] = 1;
  Lazy<Array<uint8_t>> Filled = std::move(Marks);
  fillHalo(Data, Rows, Filled);
  for (auto Row = static_cast<int32_t>(floatRows(Rows)); Row < Rows.Rows; ++Row)
    if ((*Filled)[Row] != 0)
      Column.FilledRows.push_back(Row);
}

Lazy<Array<Split>> bindSplit(const Dataset &Data, StoredRows &Input,
                             const StoredTable &Entry, const Table &Stored,
                             const plan::TableOrigin &Origin, bool IsNeeded) {
  const auto Named = Origin.Columns.find("split");
  const bool IsNamed = Named != Origin.Columns.end();
  if (!IsNamed && !listsSplitValues(Origin))
    return Stored.Splits;
  if (IsNamed && Named->second.empty())
    return {};
  if (hasSameSplit(Origin, Entry) && (Entry.ReadFrom || hasSplit(Data, Stored)))
    return Stored.Splits;
  const auto Column =
      findColumn(Input, StoredNames(Entry).find(Origin, "split"));
  if (!Column && (IsNeeded || hasSplit(Data, Stored)))
    throw Error(fmt::format(
        "{}: it has neither the split that the model declares nor the column "
        "{} to make it from; import again with --model",
        Input.Origin, quote(headingOf(Origin, "split"))));
  if (!Column)
    return {};
  CellRewriter Rule = CellRewriter::ofSplit(Origin);
  Array<Split> Splits;
  std::string Scratch;
  for (Input.start({*Column}, 0); Input.next();) {
    const auto Part = parseSplit(
        cellText(Rule.rewrite(Input, *Column), Scratch).value_or("[]"));
    if (!Part)
      throw Error(describeHere(Input, {0, *Column, NotASplit}));
    Splits.append(*Part);
  }
  Lazy<Array<Split>> Made = std::move(Splits);
  fillHalo(Data, Stored, Made);
  return Made;
}

void bindFields(const Dataset &Data, StoredRows &Input,
                const StoredTable &Entry, const Table &Stored,
                const plan::Table &Set, const LoadOptions &Options,
                Table &Bound) {
  const StoredNames Lookup(Entry);
  for (const plan::Field &Declared : Set.Fields) {
    const std::string Name = Lookup.find(Set.Origin, Declared.Name),
                      Heading = headingOf(Set.Origin, Declared.Name);
    if (wholeRows(Stored) > 0 &&
        isRead(Declared, Options, Input, Name, Heading)) {
      Bound.Fields.push_back(bindField(
          Data, Input, Entry, Stored, Declared,
          findFieldColumns(Input, Declared, Name, Heading), Set.Origin,
          knownSpelling(Options, Set.Name, Declared.Name)));
      Bound.Fields.back().Name = Declared.Name;
      completeField(Data, Bound, Declared, Bound.Fields.back());
    } else if (Declared.Used) {
      Bound.Fields.push_back(absentLabel(
          Declared, Declared.Kind == plan::FieldKind::Float ? floatRows(Bound)
                                                            : Bound.Rows));
    }
  }
}

constexpr std::array Links{&Table::GraphTable, &Table::SourceTable,
                           &Table::DestinationTable};

/// The stored table of each of `Wanted`, or -1: by where it was read from, by
/// name, or for a set that had no table, by the tables that refer to it.
std::vector<int> matchTables(const plan::Model &Model, const Dataset &Wanted,
                             const Store &Source) {
  const Directory &Tables = Source.directory();
  std::vector<int> Matches(Wanted.Tables.size(), -1);
  const auto Claim = [&](size_t Declared, size_t Stored) {
    const auto Position = static_cast<int>(Stored);
    if (Matches[Declared] < 0 && std::ranges::count(Matches, Position) == 0)
      Matches[Declared] = Position;
  };
  for (size_t I = 0; I < Matches.size(); ++I) {
    std::vector<int> Found;
    for (size_t J = 0; J < Tables.size(); ++J) {
      if (!wasReadFrom(Model, Model.Tables[I], Tables[J],
                       Source.contents().Tables[J]))
        continue;
      Found.push_back(static_cast<int>(J));
      if (Tables[J].Shape.Name == Wanted.Tables[I].Name)
        Matches[I] = Found.back();
    }
    if (Found.size() == 1)
      Matches[I] = Found.front();
  }
  for (const bool Exact : {true, false})
    for (size_t I = 0; I < Matches.size(); ++I)
      for (size_t J = 0; J < Tables.size(); ++J)
        if (const std::string &Name = Wanted.Tables[I].Name;
            Exact ? Tables[J].Shape.Name == Name
                  : namesMatch(Tables[J].Shape.Name, Name))
          Claim(I, J);
  for (size_t I = 0; I < Matches.size(); ++I) {
    for (const auto Link : Links) {
      const int Declared = Wanted.Tables[I].*Link;
      const int Stored =
          Matches[I] < 0 ? -1 : Source.contents().Tables[Matches[I]].*Link;
      if (Declared >= 0 && Stored >= 0 &&
          wholeRows(Source.contents().Tables[Matches[I]]) > 0 &&
          Tables[Stored].Implied)
        Claim(Declared, Stored);
    }
  }
  return Matches;
}

bool hasSameShape(const Table &Declared, const Table &Stored,
                  std::span<const int> Matches) {
  const bool IsEdges = Stored.Kind == plan::TableKind::Edges;
  if (IsEdges != (Declared.Kind == plan::TableKind::Edges))
    return false;
  // An import cannot infer the ends of a table with no edges.
  return (IsEdges && wholeRows(Stored) == 0) ||
         std::ranges::all_of(Links, [&](auto Link) {
           return Declared.*Link < 0 || Matches[Declared.*Link] == Stored.*Link;
         });
}

[[noreturn]] void refuseShape(const std::string &Origin,
                              const Directory &Tables,
                              const plan::Table &Declared) {
  std::string Present;
  for (const StoredTable &Stored : Tables)
    Present += (Present.empty() ? "`" : ", `") + describe(Stored.Shape) + "`";
  throw Error(fmt::format("{}: the model declares `{}`, but the store has {}; "
                          "change the model, or import again with --model",
                          Origin, describe(Declared), Present));
}

} // namespace

Dataset Store::bind(const plan::Model &Whole,
                    const LoadOptions &Options) const {
  const plan::Model Model = withoutInheritedTimes(Whole);
  Dataset Data = emptyDataset(Model);
  Data.Part = Contents.Part;
  Data.StoreHash = Contents.StoreHash;
  if (Data.Part && Options.Peers)
    Data.Peers = Options.Peers;
  const std::vector<int> Matches = matchTables(Model, Data, *this);
  for (size_t I = 0; I < Matches.size(); ++I) {
    const int Position = Matches[I];
    Table &Bound = Data.Tables[I];
    if (Position < 0 ||
        !hasSameShape(Bound, Contents.Tables[Position], Matches))
      refuseShape(Origin, Tables, Model.Tables[I]);
    const Table &Stored = Contents.Tables[Position];
    Bound.Rows = Stored.Rows;
    Bound.Ids = Stored.Ids;
    Bound.InPart = Stored.InPart;
    Bound.Sources = Stored.Sources;
    Bound.Destinations = Stored.Destinations;
    Bound.Incoming = Stored.Incoming;
    Bound.Outgoing = Stored.Outgoing;
    if (Bound.GraphTable >= 0)
      Bound.Graphs = Stored.Graphs;
    StoredRows Input(Origin, Stored);
    checkStoredRoles(Input.Origin, Model.Tables[I], Tables[Position], Stored);
    if (readsSplit(Model.Tables[I], Options))
      Bound.Splits = bindSplit(Data, Input, Tables[Position], Stored,
                               Model.Tables[I].Origin, Options.Labels);
    if (Options.FindDates && lacksTime(Model.Tables[I]))
      Bound.UndeclaredDates =
          Tables[Position].UndeclaredDates.empty()
              ? findDateColumn(Input, Model.Tables[I], Model, Data, Stored)
              : Tables[Position].UndeclaredDates;
    bindFields(Data, Input, Tables[Position], Stored, Model.Tables[I], Options,
               Bound);
  }
  for (Table &Edges : Data.Tables) {
    if (Edges.Kind == plan::TableKind::Edges && Edges.Rows == 0)
      groupOnDemand(Data, Edges);
    else if (Edges.Kind == plan::TableKind::Edges && findCrossing(Data, Edges))
      File->refuse("an edge joins two graphs");
  }
  inheritTimes(Data, Whole);
  applyDeclaredSplits(Data, Whole, Options);
  for (int I = 0; I < std::ssize(Data.Tables); ++I)
    for (const Field &Each : Data.Tables[I].Fields)
      if (Each.Encodes != EncodedEdges::None)
        refusePositionalLeaks(
            fmt::format("{}: {}.{}", Origin, Data.Tables[I].Name, Each.Name),
            Each.Encodes, Data, I, Contents, Matches, Options);
  return Data;
}

} // namespace gnnc::data
