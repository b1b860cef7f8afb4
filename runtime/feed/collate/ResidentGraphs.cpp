#include "runtime/feed/collate/ResidentGraphs.h"

#include <bit>

namespace gnnc {

using plan::BufferKind;

bool isByGraph(const plan::Plan &Plan, const PackedGraphs &Packed, SetId Set) {
  return Set && rootTable(Plan, Set) != plan::None &&
         Packed.holds(rootTable(Plan, Set));
}

class ResidentGraphs::Batch final : public Structure {
public:
  Batch(ResidentGraphs &Whole, const plan::Program &Program, Indexer &Ops)
      : Structure(Whole.Plan, Whole.Data, &Ops), Whole(Whole),
        Program(Program) {
    std::ranges::for_each(Program.Inputs, [&](BufferId Id) { need(Id); });
    for (SetId Set : Program.Sets)
      need(Set);
  }

  void start(const BatchColumns &Next) override {
    Graphs = Next.Own;
    Ops.sideBySide(Sets.size(), [&](size_t I) {
      auto &[Set, Rows] = *std::next(Sets.begin(), static_cast<int64_t>(I));
      Column<int64_t> Sizes = Ops.make<int64_t>(Next.Own.Size);
      Rows.Starts = {Ops.table(Whole.Starts.at(Set)).Data, Sizes.Data};
      Ops.forEach(Sizes.Size,
                  MeasureGroups<int64_t>{Rows.Starts.Packed, Next.Own.Data,
                                         Sizes.Data});
      Rows.Size = Ops.scan(Sizes, (*Next.Capacity)[Set]);
    });
    Ops.sideBySide(Slices.size(), [&](size_t I) {
      auto &[Id, To] =
          std::next(Slices.begin(), static_cast<int64_t>(I))->second;
      To = cut(Id);
    });
  }

  Count rows(SetId Set) override {
    return Sets.contains(Set) ? Sets.at(Set).Size : Structure::rows(Set);
  }

  std::optional<const void *> find(const plan::Buffer &Input, void *) override {
    auto Found = Slices.find(Input.Content);
    return Found == Slices.end()
               ? std::nullopt
               : std::optional<const void *>(Found->second.second);
  }

  int64_t longestGroup(MapId Map) override {
    return Whole.Longest.contains(Map) ? Whole.Longest.at(Map) : INT64_MAX;
  }

private:
  struct SetRows {
    CopySlices::Starts Starts;
    Count Size;
  };

  void need(SetId Set) {
    if (!isByGraph(Plan, Whole.Packed, Set) || !Sets.try_emplace(Set).second ||
        Whole.Starts.contains(Set))
      return;
    Whole.Starts[Set] = Whole.Inputs.structure().graphStarts(Set);
  }

  void need(BufferId Id) {
    const plan::Buffer &Input = Program.Buffers[Id];
    need(domainOf(Plan, Input));
    need(Input.Map ? Plan.Maps[Input.Map].To : SetId());
    if (Input.IsSliced && isByGraph(Plan, Whole.Packed, Input.Set)) {
      Slices.try_emplace(Input.Content, Id, nullptr);
      if (Whole.Sliced.try_emplace(Input.Content, &Program, Id).second &&
          Input.Kind == BufferKind::Offsets)
        Whole.Longest[Input.Map] = longestOf(
            {static_cast<const int64_t *>(Whole.Inputs.onHost(Program, Id)),
             Whole.Inputs.bytesOf(Program, Id) / sizeof(int64_t)});
    } else if (Input.BuiltBy != plan::None) {
      std::ranges::for_each(Program.IndexSteps[Input.BuiltBy].Reads,
                            [&](BufferId Read) { need(Read); });
    }
  }

  void *cut(BufferId Id) {
    constexpr int LeastLaneBits = 3, MostLaneBits = 14;
    const plan::Buffer &Input = Program.Buffers[Id];
    const SetRows &Rows = Sets.at(rowSetOf(Plan, Input));
    int64_t Numbers = (Rows.Size.Most + 1) * Input.Width;
    // About one call for each number of a usual graph.
    int LaneBits = std::clamp<int>(
        std::bit_width<uint64_t>(Numbers / (Graphs.Size.Most + 1)),
        LeastLaneBits, MostLaneBits);
    void *To =
        Ops.make<char>({Numbers * static_cast<int64_t>(elementBytes(Input))})
            .Data;
    const void *From = pointerTo<void>(
        Whole.IsLoaded ? Whole.Inputs.addressOf(Program, Id) : 0);
    CopySlices Copy{Graphs,      Rows.Starts,
                    {},          static_cast<int64_t>(elementBytes(Input)),
                    Input.Width, LaneBits,
                    From,        To};
    if (Input.Kind == BufferKind::Offsets)
      Copy.Values = Sets.at(Plan.Maps[Input.Map].From).Starts;
    else if (Input.Kind == BufferKind::Index &&
             Plan.Maps[Input.Map].StaysInGraph)
      Copy.Values = Sets.at(Plan.Maps[Input.Map].To).Starts;
    Ops.forEach(Graphs.Size.times(1 << LaneBits), Copy);
    return To;
  }

  ResidentGraphs &Whole;
  const plan::Program &Program;
  RowColumn Graphs;
  std::map<SetId, SetRows> Sets;
  /// By content.
  std::map<int, std::pair<BufferId, void *>> Slices;
};

ResidentGraphs::ResidentGraphs(const plan::Plan &Plan,
                               const data::Dataset &Data, Device &Target,
                               const PackedGraphs &Packed)
    : Plan(Plan), Data(Data), Packed(Packed),
      Inputs(std::make_unique<Structure>(Plan, Data), Target) {
  RowList AllGraphs;
  fillIdentity(AllGraphs, Packed.graphCount());
  Inputs.structure().selection().selectGraphs(Packed, AllGraphs);
}

std::unique_ptr<Structure>
ResidentGraphs::newStructure(const plan::Program &Program, Indexer &Ops) {
  return std::make_unique<Batch>(*this, Program, Ops);
}

void ResidentGraphs::report(MemoryReport &Report) {
  for (auto [Program, Id] : std::views::values(Sliced))
    Inputs.report(*Program, Id, /*Offloaded=*/false, Report);
}

void ResidentGraphs::load() {
  for (auto [Program, Id] : std::views::values(Sliced)) {
    Inputs.addressOf(*Program, Id);
    Inputs.keep(Program->Buffers[Id]);
  }
  Inputs.finishLoading();
  IsLoaded = true;
}

} // namespace gnnc
