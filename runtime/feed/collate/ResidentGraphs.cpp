#include "runtime/feed/collate/ResidentGraphs.h"

#include <bit>

namespace gnnc {

using plan::BufferKind;
using plan::MapKind;

bool isByGraph(const plan::Plan &Plan, const PackedGraphs &Packed, SetId Set) {
  return Set && rootTable(Plan, Set) != plan::None &&
         Packed.holds(rootTable(Plan, Set));
}

bool staysInGraph(const plan::Plan &Plan, const PackedGraphs &Packed,
                  MapId Map) {
  const plan::Map &Described = Plan.Maps[Map];
  if (Described.Kind == MapKind::Compose)
    return staysInGraph(Plan, Packed, Described.First) &&
           staysInGraph(Plan, Packed, Described.Second);
  return isByGraph(Plan, Packed, Described.From) &&
         isByGraph(Plan, Packed, Described.To) &&
         Described.Kind != MapKind::GlobalId;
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
    selectLinks({});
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
      cut(std::next(Slices.begin(), static_cast<int64_t>(I))->second);
    });
  }

  Count rows(SetId Set) override {
    return Sets.contains(Set) ? Sets.at(Set).Size : Structure::rows(Set);
  }

  std::optional<const void *> find(const plan::Buffer &Input, void *) override {
    auto Found = Slices.find(Input.Content);
    return Found == Slices.end()
               ? std::nullopt
               : std::optional<const void *>(Found->second.To);
  }

  int64_t longestGroup(MapId Map) override {
    return Whole.Longest.contains(Map) ? Whole.Longest.at(Map) : INT64_MAX;
  }

private:
  struct SetRows {
    CopySlices::Starts Starts;
    Count Size;
  };
  struct Slice {
    BufferId Id;
    SliceKind Kind;
    /// The set whose rows its values are, if any.
    SetId Values;
    void *To = nullptr;
  };

  // This structure selects the whole dataset, where positions are global ids.
  RowColumn findPositions(SetId Set) override {
    auto [Entry, New] = Whole.Ids.try_emplace(Set);
    if (New)
      std::ranges::copy(spanOf(Whole.Inputs.structure().globalIds(Set)),
                        std::back_inserter(Entry->second));
    const auto &[Starts, Size] = Sets.at(Set);
    Column<int32_t> Ids = Ops.make<int32_t>(Size);
    Ops.forEach(Graphs.Size, JoinGroups{Starts.Packed, Starts.Batch,
                                        Ops.table(Entry->second).Data,
                                        Graphs.Data, Ids.Data});
    return Ids;
  }

  bool stays(MapId Map) const { return staysInGraph(Plan, Whole.Packed, Map); }

  /// Whether it also sends every row somewhere.
  bool groupsWithinGraphs(MapId Map) const {
    const plan::Map &Described = Plan.Maps[Map];
    if (Described.Kind == MapKind::Compose)
      return groupsWithinGraphs(Described.First) &&
             groupsWithinGraphs(Described.Second);
    return stays(Map) &&
           (Described.Kind != MapKind::Origin ||
            Plan.Sets[Described.From].Kind != plan::SetKind::SelfLoops);
  }

  bool ignoresBatch(MapId Map) const {
    const plan::Map &Described = Plan.Maps[Map];
    if (Described.Kind == MapKind::Compose)
      return stays(Described.First) && ignoresBatch(Described.Second);
    return Described.Kind == MapKind::Field ||
           Described.Kind == MapKind::GlobalId;
  }

  /// Nothing for an input that mixes graphs, such as rows sorted by category.
  std::optional<Slice> sliceOf(BufferId Id) const {
    const plan::Buffer &Input = Program.Buffers[Id];
    if (!isByGraph(Plan, Whole.Packed, rowSetOf(Plan, Input)) ||
        (Input.Order && !groupsWithinGraphs(Input.Order)))
      return std::nullopt;
    if (Input.Kind == BufferKind::Offsets)
      return groupsWithinGraphs(Input.Map)
                 ? std::optional(
                       Slice{Id, SliceKind::Offsets, Plan.Maps[Input.Map].From})
                 : std::nullopt;
    if (Input.Kind == BufferKind::Index && stays(Input.Map))
      return Slice{Id, SliceKind::Indices, Plan.Maps[Input.Map].To};
    if (Input.Map && !(Input.Kind == BufferKind::Index ? ignoresBatch(Input.Map)
                                                       : stays(Input.Map)))
      return std::nullopt;
    return Slice{Id, elementBytes(Input) == 2 ? SliceKind::Halves
                                              : SliceKind::Words};
  }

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
    if (std::optional<Slice> Found = sliceOf(Id)) {
      Slices.emplace(Input.Content, *Found);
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

  void cut(Slice &Out) {
    constexpr uint64_t LeastLanes = 8, MostLanes = 1 << 14, NumbersOfALane = 8;
    const plan::Buffer &Input = Program.Buffers[Out.Id];
    const SetRows &Rows = Sets.at(rowSetOf(Plan, Input));
    int64_t Numbers = (Rows.Size.Most + 1) * Input.Width;
    auto Lanes = static_cast<int64_t>(std::clamp(
        std::bit_floor(Numbers / NumbersOfALane / (Graphs.Size.Most + 1)),
        LeastLanes, MostLanes));
    Out.To =
        Ops.make<char>({Numbers * static_cast<int64_t>(elementBytes(Input))})
            .Data;
    const void *From = pointerTo<void>(
        Whole.IsLoaded ? Whole.Inputs.addressOf(Program, Out.Id) : 0);
    Ops.forEach(Graphs.Size.times(Lanes),
                CopySlices{Graphs, Rows.Starts,
                           Out.Values ? Sets.at(Out.Values).Starts
                                      : CopySlices::Starts(),
                           Out.Kind, Input.Width, Lanes, From, Out.To});
  }

  ResidentGraphs &Whole;
  const plan::Program &Program;
  RowColumn Graphs;
  std::map<SetId, SetRows> Sets;
  /// By content.
  std::map<int, Slice> Slices;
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
