#include "importer/Report.h"

#include "runtime/data/Grouping.h"
#include "runtime/data/Schema.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

std::string describeDegrees(std::span<const int64_t> Offsets) {
  const auto Nodes = std::ssize(Offsets) - 1;
  std::map<int64_t, int64_t> Histogram;
  for (size_t I = 1; I < Offsets.size(); ++I)
    ++Histogram[Offsets[I] - Offsets[I - 1]];
  // The least degree that this share of the nodes does not exceed.
  const auto Quantile = [&](int64_t Percent) -> int64_t {
    int64_t Seen = 0;
    for (const auto &[Degree, Count] : Histogram)
      if ((Seen += Count) * 100 >= Nodes * Percent)
        return Degree;
    return 0;
  };
  return fmt::format("min {}, 25% {}, median {}, 75% {}, 99% {}, max {}",
                     Quantile(0), Quantile(25), Quantile(50), Quantile(75),
                     Quantile(99), Quantile(100));
}

/// The edges that have the same ends as an earlier one.
int64_t countDuplicates(const data::Table &Edges) {
  const std::span<const int64_t> Offsets = Edges.Incoming->Offsets.span();
  Array<data::NodeId> Sources = groupNeighbours(Edges.Destinations->span(),
                                                Offsets, Edges.Sources->span());
  int64_t Count = 0;
  for (size_t I = 1; I < Offsets.size(); ++I) {
    data::NodeId *First = Sources.begin() + Offsets[I - 1];
    data::NodeId *Last = Sources.begin() + Offsets[I];
    std::sort(First, Last);
    Count += Last - std::unique(First, Last);
  }
  return Count;
}

int64_t countLoops(const data::Table &Edges) {
  const auto From = Edges.Sources->span(), To = Edges.Destinations->span();
  int64_t Count = 0;
  for (size_t I = 0;
       Edges.SourceTable == Edges.DestinationTable && I < From.size(); ++I)
    Count += From[I] == To[I] ? 1 : 0;
  return Count;
}

std::string describeField(const data::StoredField &Field) {
  std::string Text =
      Field.Observed.Kind == plan::FieldKind::Time && !Field.Dated
          ? Field.Observed.Name + ": time or integer"
          : data::describe(Field.Observed);
  if (Field.Type != data::FloatType::F32)
    Text += Field.Type == data::FloatType::F16 ? ", f16" : ", bf16";
  if (Field.Parts.contains("columns"))
    Text += ", sparse";
  return Field.Observed.Label ? Text + ", some empty" : Text;
}

std::string describeSplit(const Array<data::Split> &Splits) {
  using enum data::Split;
  const auto Count = [&](data::Split Part) {
    return std::ranges::count(Splits, Part);
  };
  return fmt::format("{} train, {} val, {} test, {} in none", Count(Train),
                     Count(Validation), Count(Test), Count(None));
}

template <typename T> std::string item(std::string_view Label, const T &Value) {
  return fmt::format("  {:<13}{}\n", Label, Value);
}

std::string listTable(const data::StoredTable &Entry) {
  constexpr std::array Nouns{"graphs", "nodes", "edges"};
  const char *Noun = Nouns.at(static_cast<size_t>(Entry.Shape.Kind));
  std::string Text = data::describe(Entry.Shape) + "\n" +
                     item("count", fmt::format("{} {}", Entry.Rows, Noun));
  for (const data::StoredField &Field : Entry.Fields)
    Text += item("field", describeField(Field));
  return Text;
}

} // namespace

std::string listStore(const data::Store &Stored) {
  std::string Text;
  for (const data::StoredTable &Entry : Stored.directory())
    Text += listTable(Entry);
  return Text;
}

std::string describeStore(const data::Store &Stored,
                          const DanglingCounts *Dangling, ProgressLine &Meter) {
  std::string Text;
  for (size_t I = 0; I < Stored.directory().size(); ++I) {
    const data::Table &Rows = Stored.contents().Tables[I];
    Meter.show("measuring", Rows.Name);
    Text += listTable(Stored.directory()[I]);
    if (!Rows.Splits->empty())
      Text += item("split", describeSplit(*Rows.Splits));
    if (Rows.Kind != plan::TableKind::Edges)
      continue;
    Text += item("duplicates", countDuplicates(Rows));
    Text += item("loops", countLoops(Rows));
    if (Dangling != nullptr)
      Text += item("dangling",
                   Dangling->contains(Rows.Name) ? Dangling->at(Rows.Name) : 0);
    Text += item("in-degree", describeDegrees(Rows.Incoming->Offsets.span()));
    Text += item("out-degree", describeDegrees(Rows.Outgoing->Offsets.span()));
  }
  Meter.clear();
  return Text;
}

} // namespace gnnc::importer
