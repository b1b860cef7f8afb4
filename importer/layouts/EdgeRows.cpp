#include "importer/layouts/EdgeRows.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <cmath>

namespace gnnc::importer {
namespace {

size_t endColumn(const RowSource &Edges, const std::string &Heading) {
  if (const auto Column = findColumn(Edges, Heading))
    return *Column;
  throw Error(Edges.Origin + ": there is no column " + quote(Heading));
}

class ReversedRows final : public RowSource {
public:
  ReversedRows(Rows Edges, bool RepeatLoops, const EndHeadings &Ends)
      : Input(std::move(Edges)), From(endColumn(*Input, Ends[0])),
        To(endColumn(*Input, Ends[1])), RepeatLoops(RepeatLoops) {
    Origin = Input->Origin;
    Headings = Input->Headings;
    DecimalCommas = Input->DecimalCommas;
    Cells.resize(Headings.size());
  }

  bool next() override {
    if (std::exchange(ReverseIsNext, false)) {
      std::swap(Cells[From], Cells[To]);
      return true;
    }
    if (!Input->next())
      return false;
    std::ranges::copy(Input->Cells, Cells.begin());
    ReverseIsNext = RepeatLoops || cellText(Cells[From], FromText) !=
                                       cellText(Cells[To], ToText);
    return true;
  }

  std::string place(size_t Column) const override {
    return Input->place(Column);
  }

private:
  Rows Input;
  size_t From, To;
  bool RepeatLoops, ReverseIsNext = false;
  std::string FromText, ToText;
};

} // namespace

bool listsBothDirections(RowSource &Edges, const EndHeadings &Ends) {
  const size_t From = endColumn(Edges, Ends[0]), To = endColumn(Edges, Ends[1]);
  std::string FromText, ToText;
  // The hashes of an edge and its reverse cancel, so no edge need be kept.
  uint64_t Balance = 0;
  while (Edges.next()) {
    const auto First = cellText(Edges.Cells[From], FromText).value_or("");
    const auto Second = cellText(Edges.Cells[To], ToText).value_or("");
    Balance += hashBytes(Second, hashBytes(First)) -
               hashBytes(First, hashBytes(Second));
  }
  return Balance == 0;
}

Rows withReverses(Rows Edges, bool RepeatLoops, const EndHeadings &Ends) {
  return std::make_unique<ReversedRows>(std::move(Edges), RepeatLoops, Ends);
}

std::function<Rows()> withDirections(std::function<Rows()> Open,
                                     bool Undirected,
                                     const LayoutOptions &Options,
                                     const EndHeadings &Ends) {
  if (!Options.Undirected.value_or(Undirected))
    return Open;
  const Rows Edges = Open();
  if (listsBothDirections(*Edges, Ends))
    return Open;
  if (!Options.Undirected)
    note(Edges->Origin + ": the graph is undirected, so each edge gets its "
                         "reverse; --directed keeps them as they are listed");
  return [Open = std::move(Open), Ends] {
    return withReverses(Open(), /*RepeatLoops=*/false, Ends);
  };
}

std::vector<Words> sampleRows(RowSource &Table) {
  constexpr size_t MostRows = 1000, LeastRows = 3, MostCells = 200000;
  const size_t Count =
      std::clamp(MostCells / (Table.Headings.size() + 1), LeastRows, MostRows);
  std::vector<Words> Sample;
  std::string Scratch;
  while (Sample.size() < Count && Table.next()) {
    Words &Row = Sample.emplace_back();
    // Any date and any list will do, since only their sort matters.
    for (const Cell &Value : Table.Cells)
      Row.emplace_back(Value.Kind == Cell::Type::Instant
                           ? "1970-01-01"
                           : cellText(Value, Scratch).value_or("{}"));
  }
  return Sample;
}

std::vector<size_t> findFractionalTimes(const std::vector<Words> &Sample,
                                        std::vector<size_t> Columns) {
  constexpr double Earliest = 1e8, Latest = 4e9;
  std::erase_if(Columns, [&](size_t Column) {
    return std::ranges::none_of(Sample, [&](const Words &Row) {
      const auto Number = data::parseNumber(Row[Column]);
      return Number && Number->Value > Earliest && Number->Value < Latest &&
             !data::wholeNumber(Number->Value);
    });
  });
  return Columns;
}

Rows withInstants(Rows Table, std::vector<size_t> Columns) {
  if (Columns.empty())
    return Table;
  Words Headings = Table->Headings;
  std::vector<int64_t> Times(Columns.size());
  return mapRows(std::move(Table), std::move(Headings),
                 [Columns = std::move(Columns), Times = std::move(Times),
                  Scratch = std::string()](const RowSource &In,
                                           std::span<Cell> Out) mutable {
                   constexpr double Microseconds = 1e6, Furthest = 1e12;
                   std::ranges::copy(In.Cells, Out.begin());
                   for (size_t I = 0; I < Columns.size(); ++I) {
                     const auto Seconds = data::parseNumber(
                         cellText(Out[Columns[I]], Scratch).value_or("[]"));
                     // The reader of the field explains any other cell.
                     if (!Seconds || !(std::abs(Seconds->Value) < Furthest))
                       continue;
                     Times[I] = std::llround(Seconds->Value * Microseconds);
                     Out[Columns[I]] = Cell::instant(&Times[I]);
                   }
                   return true;
                 });
}

} // namespace gnnc::importer
